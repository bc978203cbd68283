"""A transformers model with a KV cache that is really extended and really cut."""

import copy
import inspect
from collections.abc import Sequence
from typing import Any, Self

import torch
from transformers import DynamicCache

from specviz.decoding.interfaces import Floats
from specviz.models.devices import memory_guard


def cache_argument(module: Any) -> str:
    """transformers is renaming this argument, one model at a time."""
    return "cache" if "cache" in inspect.signature(module.forward).parameters else "past_key_values"


def used_layers(cache: DynamicCache) -> list[Any]:
    """A model that stops early leaves the last layers of its cache unwritten."""
    return [layer for layer in cache.layers if getattr(layer, "is_initialized", True)]


class TransformersModel:
    """Implements `CachedModel`. Several of these can share one module's weights."""

    def __init__(self, module: Any, context: int | None) -> None:
        self.context = context
        self.width: int = module.config.get_text_config(decoder=True).vocab_size
        self._module = module
        self._device = module.device
        self._batch = 1
        self._trims_logits = "logits_to_keep" in inspect.signature(module.forward).parameters
        self._cache_argument = cache_argument(module)
        self._cache = DynamicCache(config=module.config)
        # Without this, sliding-window and convolution layers forget what a rewind needs.
        self._cache.activate_past_recording()  # type: ignore[no-untyped-call]

    @property
    def length(self) -> int:
        return int(self._cache.get_seq_length())

    def extend(self, tokens: Sequence[int], keep: int) -> Floats:
        with torch.inference_mode(), memory_guard():
            output = self._module(
                input_ids=torch.tensor([tokens] * self._batch, device=self._device),
                use_cache=True,
                **{self._cache_argument: self._cache},
                **({"logits_to_keep": keep} if self._trims_logits else {}),
            )
            # The one copy to the host also waits for the device, so the pass is timed to its end.
            logits: Floats = output.logits[0, -keep:].float().cpu().numpy()
        return logits

    def rewind(self, length: int) -> None:
        # Cropping nothing still matters: it lets sliding layers drop what has left their window.
        if self.length:
            with torch.inference_mode():
                surplus = self.length - length
                for layer in used_layers(self._cache):
                    layer.crop(-surplus)

    def batched(self, size: int, room: int) -> Self:
        wide = copy.copy(self)
        with torch.inference_mode(), memory_guard():
            wide._batch, wide._cache = size, copy.deepcopy(self._cache)
            wide._cache.reorder_cache(torch.zeros(size, dtype=torch.long, device=self._device))  # type: ignore[arg-type]
        return wide
