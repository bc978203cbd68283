"""The hidden states that a drafter has asked for, and has yet to take."""

from collections.abc import Sequence

import numpy as np
import torch

from specviz.decoding.interfaces import Floats


class PendingStates:
    """They belong to the last positions of a cache, and are moved and cut with it."""

    def __init__(self, layers: Sequence[int]) -> None:
        self.layers = tuple(layers)
        self._passes: list[Floats] = []
        self._start = 0

    def add(self, states: torch.Tensor) -> None:
        """[position, layer, size]"""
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
