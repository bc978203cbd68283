"""The hidden states that a drafter has asked for, and has yet to take."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from specviz.decoding.interfaces import BEFORE_FINAL_NORM, Floats
from specviz.engines.torch.running.layers import stack_path

_LAST_LAYERS: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


def picked_states(
    layers: Sequence[int], hidden_states: Sequence[torch.Tensor], before_norm: torch.Tensor | None
) -> torch.Tensor:
    """Stack the states that `layers` names, for the first sequence of a batch: [position, layer, size]."""
    chosen = []
    for layer in layers:
        state = before_norm if layer == BEFORE_FINAL_NORM else hidden_states[layer]
        assert state is not None
        chosen.append(state[0])
    return torch.stack(chosen, 1)


def pass_with_states(model: Any, layers: Sequence[int], **inputs: Any) -> tuple[Any, torch.Tensor | None]:
    """Run a transformers model. Return its output, and its states if `layers` names any."""
    if not layers:
        return model(**inputs), None
    before_norm = None

    def keep(_layer: Any, _inputs: Any, output: Any) -> None:
        nonlocal before_norm
        before_norm = output if isinstance(output, torch.Tensor) else output[0]

    with ExitStack() as hooks:
        if BEFORE_FINAL_NORM in layers:
            hooks.enter_context(_last_layer(model).register_forward_hook(keep))
        output = model(**inputs, output_hidden_states=True)
    return output, picked_states(layers, output.hidden_states, before_norm)


def _last_layer(model: Any) -> Any:
    """Finding it walks all of the model's parameters, which is too slow for every pass."""
    if model not in _LAST_LAYERS:
        _LAST_LAYERS[model] = model.get_submodule(stack_path(model))[-1]
    return _LAST_LAYERS[model]


class PendingStates:
    """The states of the last positions of a cache, which are moved and cut with it."""

    def __init__(self, layers: Sequence[int]) -> None:
        self.layers = tuple(layers)
        self._passes: list[Floats] = []
        self._start = 0

    def add(self, states: torch.Tensor) -> None:
        """Add one pass's states, as [position, layer, size]."""
        self._passes.append(states.float().to("cpu", copy=True).numpy())

    def move(self, slots: Sequence[int], to: int) -> None:
        if self._passes:
            rows = self._joined()
            rows[to - self._start : to - self._start + len(slots)] = rows[np.array(slots) - self._start]

    def cut(self, length: int) -> None:
        if self._passes:
            self._passes = [self._joined()[: max(0, length - self._start)]]
        self._start = min(self._start, length)

    def take(self) -> Floats | None:
        if not self._passes:
            return None
        rows, self._passes = self._joined(), []
        self._start += len(rows)
        return rows

    def _joined(self) -> Floats:
        if len(self._passes) > 1:
            self._passes = [np.concatenate(self._passes)]
        return self._passes[0]
