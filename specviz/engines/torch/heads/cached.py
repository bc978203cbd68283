"""A head's cache, and the target's states that it has yet to read."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from specviz.decoding.interfaces import CHUNK, Branches, Floats, HeadModel
from specviz.engines.torch.running.cached import used_layers
from specviz.engines.torch.running.devices import passing, to_host


class StepHead(Protocol):
    """A head that reads the state at one position and the token after it."""

    def new_cache(self) -> DynamicCache: ...

    def merged(self, states: Tensor) -> Tensor:
        """Turn the target's [position, layer, size] into the head's [position, size]."""

    def step(
        self, ids: Tensor, states: Tensor, positions: Tensor, tree: Branches | None, cache: Any
    ) -> Tensor:
        """Return the head's own state for each token. The cache has no entry for the text's first token."""

    def logits(self, states: Tensor) -> Tensor: ...


class Blocker(Protocol):
    block_size: int

    def read(self, states: Tensor, start: int, cache: DynamicCache) -> None: ...

    def block(self, token: int, start: int, count: int, cache: DynamicCache) -> Tensor: ...


class _Reading(HeadModel):
    def __init__(self, width: int, device: torch.device, dtype: torch.dtype) -> None:
        self.width = width
        self.context = None
        self._device = device
        self._dtype = dtype
        self._length = 0
        self._given: list[Floats] = []
        self._first = 0
        """The position of the first state in `_given`."""

    @property
    def length(self) -> int:
        return self._length

    def give(self, states: Floats | None) -> None:
        if states is not None:
            self._given.extend(states)

    def _take(self, count: int) -> Tensor:
        taken = self._given[:count]
        self._given = self._given[count:]
        self._first = self._first + count
        return torch.from_numpy(np.stack(taken)).to(self._device, self._dtype)


class SteppingHead(_Reading):
    """Slot i holds token i, and reads the state at slot i − 1: the target's, or its own beyond the text."""

    def __init__(self, network: StepHead, width: int, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(width, device, dtype)
        self._network = network
        self._cache = network.new_cache()
        self._own: dict[int, Tensor] = {}

    def extend(self, tokens: Sequence[int], keep: int) -> Floats:
        slots = range(self._length, self._length + len(tokens))
        return self._pass(tokens, keep, list(slots), [slot - 1 for slot in slots], None)

    def extend_tree(self, tokens: Sequence[int], keep: int, branches: Branches) -> Floats:
        parents = [*range(-1, branches.trunk - 1), *(branches.trunk + node for node in branches.parents)]
        start = self._length
        return self._pass(tokens, keep, branches.positions()[start:].tolist(), parents[start:], branches)

    def _pass(
        self,
        tokens: Sequence[int],
        keep: int,
        positions: list[int],
        parents: list[int],
        tree: Branches | None,
    ) -> Floats:
        end = self._length + len(tokens)
        if self._length == 0:
            # The text's first token has no state before it to read.
            tokens = tokens[1:]
            positions = positions[1:]
            parents = parents[1:]
        if not tokens:
            self._length = end
            return np.zeros((1, self.width), np.float32)
        with passing(self._device):
            from_target = sum(self._first <= parent < self._first + len(self._given) for parent in parents)
            states = list(self._network.merged(self._take(from_target))) if from_target else []
            states += [self._own[parent] for parent in parents[from_target:]]
            ids = torch.tensor([tokens], device=self._device)
            places = torch.tensor([positions], device=self._device)
            own = self._network.step(ids, torch.stack(states)[None], places, tree, self._cache)[0, -keep:]
            self._own.update(zip(range(end - keep, end), own, strict=True))
            self._length = end
            return to_host(self._network.logits(own))

    def move(self, slots: Sequence[int], to: int) -> None:
        """Nothing is ever read from a round's entries once it is drafted."""

    def rewind(self, length: int) -> None:
        with torch.inference_mode():
            for layer in used_layers(self._cache):
                layer.crop(max(1, length) - max(1, self._length))
        self._length = length
        self._own = {}


class BlockHead(_Reading):
    def __init__(self, network: Blocker, width: int, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(width, device, dtype)
        self._network = network
        self._cache = DynamicCache()
        self.block_size = network.block_size

    def block(self, text: Sequence[int], count: int) -> Floats:
        with passing(self._device):
            while unread := min(CHUNK, len(self._given), len(text) - self._length):
                self._network.read(self._take(unread), self._length, self._cache)
                self._length += unread
            if not count:
                return np.zeros((0, self.width), np.float32)
            return to_host(self._network.block(text[-1], self._length, count, self._cache))
