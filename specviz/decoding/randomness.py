"""Random draws, each keyed by what it is for, so that no draw depends on how many came before."""

import zlib
from dataclasses import dataclass

import numpy as np

from specviz.decoding.interfaces import Floats


@dataclass(frozen=True)
class Noise:
    """One keyed source of randomness. Asking it the same thing twice gives the same answer."""

    seed: int
    purpose: str
    key: tuple[int, ...]

    def uniform(self) -> float:
        return float(self._generator().random())

    def choose(self, weights: Floats) -> int:
        """Sample an index in proportion to its weight: argmax(log weight + Gumbel noise)."""
        # Minus the log of an exponential draw is a Gumbel draw, so dividing spares both logarithms.
        exponential = self._generator().standard_exponential(len(weights))
        return int(np.argmax(weights / np.maximum(exponential, 1e-300)))

    def _generator(self) -> np.random.Generator:
        key = (zlib.crc32(self.purpose.encode()), *self.key)
        return np.random.Generator(np.random.PCG64(np.random.SeedSequence(self.seed, spawn_key=key)))


@dataclass(frozen=True)
class Draws:
    """The randomness of one round, which starts at position `start` of the text."""

    seed: int
    round: int
    start: int

    def by_position(self, purpose: str, node: int) -> Noise:
        """Noise tied to a place in the text: the same whichever round gets there."""
        return Noise(self.seed, purpose, (self.start + node,))

    def by_node(self, purpose: str, node: int) -> Noise:
        """Noise that only this round sees."""
        return Noise(self.seed, purpose, (self.round, node))

    def target(self, node: int) -> Noise:
        """The noise that plain decoding would use at this place."""
        return self.by_position("target", node)
