"""A model's own forward pass, given our cache and our attention."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from specviz.engines.torch.running import rope
from specviz.engines.torch.running.cached import cache_argument, used_layers
from specviz.engines.torch.running.fixed.network import Inputs, Unsuited, additive, attend
from specviz.engines.torch.running.masks import why_no_tree, windows
from specviz.engines.torch.running.states import pass_with_states

_ATTENTION = "specviz_fixed"


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, **options: Any
) -> tuple[Tensor, None]:
    rows = mask[0, 0].repeat(query.shape[1] // key.shape[1], 1)
    return attend(query, key, value, rows, options.get("scaling")).contiguous(), None


AttentionInterface.register(_ATTENTION, _attention)


class _StoreCache(DynamicCache):
    """Writes keys and values into their slots."""

    def __init__(self, store: Tensor, slots: Tensor) -> None:
        super().__init__()
        self._entries = store.unbind(0)
        self._slots = slots

    def update(self, key_states: Tensor, value_states: Tensor, layer_idx: int, *_: Any, **__: Any) -> Any:
        keys, values = self._entries[2 * layer_idx : 2 * layer_idx + 2]
        return keys.index_copy_(2, self._slots, key_states), values.index_copy_(2, self._slots, value_states)


class GeneralNetwork:
    title = "fixed-shape pass"

    @torch.inference_mode()
    def __init__(self, model: Any) -> None:
        self._model = model
        self._config = model.config.get_text_config(decoder=True)
        self._argument = cache_argument(model)
        self._windows = windows(model.config)
        if reason := why_no_tree(model):
            raise Unsuited(reason.partition(",")[0])
        if rope.depends_on_length(model.config):
            raise Unsuited("its rotary factors depend on the text's length")
        if self._config._attn_implementation != "sdpa":
            raise Unsuited("it has an attention of its own")
        cache = DynamicCache(config=model.config)
        model(input_ids=torch.tensor([[0]], device=model.device), use_cache=True, **{self._argument: cache})
        layers = used_layers(cache)
        shapes = {tensor.shape for layer in layers for tensor in (layer.keys, layer.values)}
        if len(shapes) != 1 or {type(layer) for layer in layers} - {DynamicLayer, DynamicSlidingWindowLayer}:
            raise Unsuited("its layers cache different shapes")
        _, heads, _, size = shapes.pop()
        self.empty_store = layers[0].keys.new_empty(2 * len(layers), 1, heads, 0, size)
        self.width: int = self._config.vocab_size

    @property
    def windows(self) -> Sequence[int | None]:
        return list(windows(self._model.config).values())

    def __call__(self, inputs: Inputs, store: Tensor, layers: Sequence[int]) -> tuple[Tensor, ...]:
        masks = dict(zip(self._windows, additive(inputs.hidden, store.dtype)[:, None, None], strict=True))
        self._config._attn_implementation = _ATTENTION
        try:
            output, states = pass_with_states(
                self._model,
                layers,
                input_ids=inputs.ids.expand(store.shape[1], -1),
                position_ids=inputs.positions[None],
                attention_mask=masks if len(masks) > 1 else masks.popitem()[1],
                use_cache=True,
                logits_to_keep=inputs.keep,
                **{self._argument: _StoreCache(store, inputs.slots)},
            )
        finally:
            self._config._attn_implementation = "sdpa"
        logits = output.logits[0].float()
        return (logits,) if states is None else (logits, states)
