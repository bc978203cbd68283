"""DFlash (arXiv 2602.06036): a block of mask tokens attends to the target's states, and to itself."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import DynamicCache, Qwen3Config

from specviz.engines.torch.heads.config import FULL, SLIDING, layer_types, window_size
from specviz.engines.torch.heads.parts import OwnHead


class DFlashHead(OwnHead):
    def __init__(self, config: Mapping[str, Any], reads: int, tensors: Collection[str]) -> None:
        super().__init__("qwen3", config, tensors)
        options = self.options
        self.fc = nn.Linear(reads * self.target_size, self.config.hidden_size, bias=False)
        self.hidden_norm = self.new_norm()
        self.block_size = int(options.get("block_size", 16))
        self._mask = options.get("mask_token_id")
        has_mask = isinstance(self._mask, int) and 0 <= self._mask < self.config.vocab_size
        if not has_mask or self.block_size < 2:
            raise ValueError("its config has no mask_token_id in its vocabulary, or a block_size under 2")
        self._scale_in = float(options.get("input_embedding_scale", 1))
        self._scale_out = float(options.get("output_multiplier", 1))
        self._cap = options.get("final_logit_softcapping")
        self._views = _views(options, len(self.layers))

    def read(self, states: Tensor, start: int, cache: DynamicCache) -> None:
        """Every layer makes its keys and values from the same merged states."""
        merged = self.hidden_norm(self.fc(states.flatten(1)))[None]
        rotation = self._rotation(merged, start)
        for number, layer in enumerate(self.layers):
            cache.update(*_keys_and_values(layer.self_attn, merged, rotation), number)

    def block(self, token: int, start: int, count: int, cache: DynamicCache) -> Tensor:
        """Return the logits at each of `count` mask tokens after the text's last token."""
        device = self.borrowed["embedding"].weight.device
        hidden = self.embedded(torch.tensor([[token, *[self._mask] * count]], device=device)) * self._scale_in
        rotation = self._rotation(hidden, start)
        places = torch.arange(start + count + 1, device=device)
        behind = places[start:, None] - places
        for number, (layer, view) in enumerate(zip(self.layers, self._views, strict=True)):
            attention = layer.self_attn
            normed = layer.input_layernorm(hidden)
            query = _rotated(attention.q_norm(_heads(attention.q_proj(normed), attention)), rotation)
            keys, values = _keys_and_values(attention, normed, rotation)
            if start:
                past: Any = cache.layers[number]
                keys, values = torch.cat([past.keys, keys], 2), torch.cat([past.values, values], 2)
            sees = behind.abs() < (view.window or len(places))
            if view.causal:
                sees &= behind >= 0
            attended = scaled_dot_product_attention(query, keys, values, sees, enable_gqa=True)
            hidden = hidden + attention.o_proj(attended.transpose(1, 2).flatten(2))
            hidden = hidden + layer.mlp(layer.post_attention_layernorm(hidden))
        logits = self.own_logits(self.norm(hidden[0, 1:])) * self._scale_out
        if self._cap:
            logits = torch.tanh(logits / self._cap) * float(self._cap)
        return self.over_target_vocabulary(logits)

    def _rotation(self, hidden: Tensor, start: int) -> Any:
        return self.borrowed["rotary"](
            hidden, torch.arange(start, start + hidden.shape[1], device=hidden.device)[None]
        )


class _View(NamedTuple):
    """Which positions a layer attends to."""

    window: int | None
    causal: bool


def _views(options: Mapping[str, Any], count: int) -> list[_View]:
    """Return each layer's view, as vLLM does. A sliding layer is causal, unless a key says otherwise."""
    kinds = layer_types(options, count)
    if not kinds and options.get("use_sliding_window") and options.get("sliding_window"):
        # Qwen3's config lists the layers itself in this case.
        first = options.get("max_window_layers", Qwen3Config.max_window_layers)
        kinds = [SLIDING if at >= first else FULL for at in range(count)]
    all_slide = options.get("use_swa") and SLIDING not in kinds
    # Qwen3's config drops a window that is not switched on, and then both engines refuse sliding layers.
    usual_size = options.get("sliding_window") if options.get("use_sliding_window") else None
    size = options.get("swa_window_size", usual_size)
    causal = options.get("is_causal", options.get("causal"))
    views = []
    for kind in kinds or [FULL] * count:
        window = window_size(size) if kind == SLIDING or all_slide else None
        is_causal = kind == SLIDING if causal is None else bool(causal)
        views.append(_View(window, is_causal))
    return views


def _heads(projected: Tensor, attention: Any) -> Tensor:
    return projected.reshape(*projected.shape[:2], -1, attention.head_dim).transpose(1, 2)


def _rotated(heads: Tensor, rotation: tuple[Tensor, Tensor]) -> Tensor:
    first, second = heads.chunk(2, -1)
    return heads * rotation[0] + torch.cat([-second, first], -1) * rotation[1]


def _keys_and_values(attention: Any, hidden: Tensor, rotation: Any) -> tuple[Tensor, Tensor]:
    keys, values = (_heads(project(hidden), attention) for project in (attention.k_proj, attention.v_proj))
    return _rotated(attention.k_norm(keys), rotation), values
