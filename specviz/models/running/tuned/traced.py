"""Records a model's own forward pass once, then replays it without Python.

A small draft spends half of a pass on the interpreter. The recording holds for any number of
positions and any cache length, as long as the model's code never looks at a tensor's values.
"""

import copy
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, DynamicCache
from transformers.cache_utils import DynamicLayer

from specviz.decoding.interfaces import BatchableModel, Branches, Floats
from specviz.models.running import rope
from specviz.models.running.cached import cache_argument, used_layers
from specviz.models.running.devices import memory_guard
from specviz.models.running.masks import tree_mask
from specviz.models.running.tuned.kernels import Packed

_ATTENTION = "specviz_traced"
_FIRST_CAPACITY = 256


class Untraceable(Exception):
    """The message says why, to follow "not traced:"."""


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, **options: Any
) -> tuple[Tensor, None]:
    """transformers' own SDPA call, less its branches on the length and its copies of the cache."""
    scale = options.get("scaling")
    output = scaled_dot_product_attention(query, key, value, attn_mask=mask, scale=scale, enable_gqa=True)
    return output.transpose(1, 2), None


class _StoreCache(DynamicCache):
    """Writes keys and values into their places in a preallocated tensor."""

    def __init__(self, store: Tensor, positions: Tensor) -> None:
        super().__init__()
        self._slots = store.unbind(0)
        self._positions = positions

    def update(self, key_states: Tensor, value_states: Tensor, layer_idx: int, *_: Any, **__: Any) -> Any:
        keys, values = self._slots[2 * layer_idx : 2 * layer_idx + 2]
        return keys.index_copy_(2, self._positions, key_states), values.index_copy_(
            2, self._positions, value_states
        )


class _Pass(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        # The model stays out of the module tree, so that the recording is one flat graph. Packed
        # weights cannot be constants of a graph, so they come in as attributes.
        self.__dict__["model"] = model
        for index, layer in enumerate(m for m in model.modules() if isinstance(m, Packed)):
            if isinstance(layer.packed, Tensor):
                self.register_buffer(f"packed{index}", layer.packed)
            else:
                setattr(self, f"packed{index}", layer.packed)

    def forward(
        self, ids: Tensor, positions: Tensor, slots: Tensor, mask: Tensor, keep: Tensor, store: Tensor
    ) -> Any:
        model = self.__dict__["model"]
        return model(
            input_ids=ids,
            position_ids=positions[None],
            attention_mask=mask,
            use_cache=True,
            logits_to_keep=keep,
            **{cache_argument(model): _StoreCache(store, slots)},
        ).logits


@dataclass(frozen=True)
class TracedPass:
    function: Any
    empty_store: Tensor
    """[2 × layers, batch, heads, 0 positions, head size]"""
    width: int


def _inputs(
    tokens: Sequence[int], keep: int, start: int, store: Tensor, branches: Branches | None = None
) -> tuple[Tensor, ...]:
    end = start + len(tokens)
    mask = torch.full((1, 1, len(tokens), end), -torch.inf, dtype=store.dtype).triu_(start + 1)
    ids = torch.tensor([tokens]).expand(store.shape[1], -1)
    return (
        ids,
        torch.from_numpy(branches.positions()[start:]) if branches else torch.arange(start, end),
        torch.arange(start, end),
        tree_mask(branches, start, None, store.dtype, store.device) if branches else mask,
        torch.arange(len(tokens) - keep, len(tokens)),
        store[..., :end, :],
    )


def _empty_store(model: Any) -> Tensor:
    cache = DynamicCache(config=model.config)
    model(input_ids=torch.tensor([[0]]), use_cache=True, **{cache_argument(model): cache})
    layers = used_layers(cache)
    if any(type(layer) is not DynamicLayer for layer in layers):
        raise Untraceable("it has sliding-window, convolution or recurrent layers")
    if rope.switch(model.config):
        raise Untraceable("its rotary factors depend on the prompt's length")
    if model.config._attn_implementation != "sdpa":
        raise Untraceable("it has an attention of its own")
    shapes = {tensor.shape for layer in layers for tensor in (layer.keys, layer.values)}
    if len(shapes) != 1:
        raise Untraceable("its layers cache different shapes")
    _, heads, _, size = shapes.pop()
    return torch.empty(2 * len(layers), 1, heads, 0, size, dtype=layers[0].keys.dtype)


@contextmanager
def _own_compilation_unit() -> Iterator[None]:
    """torch keeps each graph, with its constants, in one unit that lasts as long as the process."""
    state: Any = torch.jit._state
    shared, state._python_cu = state._python_cu, torch.CompilationUnit()
    try:
        yield
    finally:
        state._python_cu = shared


@torch.no_grad()
def record(model: Any) -> TracedPass:
    empty = _empty_store(model)
    example = _inputs([0, 0, 0], 2, 2, empty.new_zeros(*empty.shape[:3], 8, empty.shape[4]))
    AttentionInterface.register(_ATTENTION, _attention)
    model.config._attn_implementation = _ATTENTION
    try:
        with _own_compilation_unit(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            function = torch.jit.trace(_Pass(model), example, check_trace=False)  # type: ignore[no-untyped-call]
    finally:
        model.config._attn_implementation = "sdpa"
    # The tracer warns wherever it has frozen a decision. torch's own layers only check their arguments.
    frozen = (w for w in caught if w.category.__name__ == "TracerWarning")
    if any(warning.filename != nn.functional.__file__ for warning in frozen):
        raise Untraceable("its pass depends on the values or the length of its input")
    return TracedPass(function, empty, model.config.get_text_config(decoder=True).vocab_size)


class TracedModel(BatchableModel):
    """A rewind moves the cache's end back; the next pass writes over the rest."""

    def __init__(self, recording: TracedPass, context: int | None) -> None:
        self.context = context
        self.width = recording.width
        self._length = 0
        self._function = recording.function
        self._store = recording.empty_store

    @property
    def length(self) -> int:
        return self._length

    def extend(self, tokens: Sequence[int], keep: int) -> Floats:
        return self.extend_tree(tokens, keep, None)

    def extend_tree(self, tokens: Sequence[int], keep: int, branches: Branches | None) -> Floats:
        # The optimising executor would stop to recompile for each new shape.
        with torch.inference_mode(), torch.jit.optimized_execution(False), memory_guard():  # type: ignore[attr-defined]
            needed = self.length + len(tokens)
            if needed > self._store.shape[3]:
                self._move(self._store.shape[1], max(_FIRST_CAPACITY, 2 * needed))
            logits: Floats = (
                self._function(*_inputs(tokens, keep, self.length, self._store, branches))[0].float().numpy()
            )
        self._length = needed
        return logits

    def rewind(self, length: int) -> None:
        self._length = length

    def move(self, slots: Sequence[int], to: int) -> None:
        with torch.inference_mode():
            self._store[..., to : to + len(slots), :] = self._store[..., list(slots), :]

    def batched(self, size: int, room: int) -> Self:
        wide = copy.copy(self)
        with torch.inference_mode(), memory_guard():
            wide._move(size, self.length + room)
        return wide

    def _move(self, batch: int, capacity: int) -> None:
        slots, _, heads, _, size = self._store.shape
        store = self._store.new_empty(slots, batch, heads, capacity, size)
        store[..., : self.length, :] = self._store[..., : self.length, :]
        self._store = store
