"""Draws that can be enumerated. A rule is run once for each way that its draws can fall."""

import math
import random
from dataclasses import dataclass, field
from typing import Any, NoReturn, cast

import numpy as np

from specviz.decoding.interfaces import Floats
from specviz.decoding.randomness import Draws, Noise

_MOST_DRAWS = 400
_ROUNDING = 1e-15
"""A branch this unlikely comes from rounding, as when p / q falls just short of 1. It is not followed."""
_SHARED = "shares one noise between different distributions"


class NotEnumerable(BaseException):
    """Says what the rule does that has no finite set of branches. No rule's `except` should catch it."""


class Walk:
    """One walk through the tree of choices. It follows `script`, then always takes the first branch."""

    def __init__(self, script: list[int]) -> None:
        self.script = script
        """The branch to take at each choice."""
        self.widths: list[int] = []
        """How many branches there were at each choice so far."""
        self.chance = 1.0
        self.sources: dict[tuple[str, tuple[int, ...]], UnknownDraw] = {}
        """The draws that the rule has asked for, by their purpose and key."""

    def branch(self, chances: list[float]) -> int:
        """Makes the next choice, among branches with these chances. Returns the index of the one taken."""
        depth = len(self.widths)
        if depth == len(self.script):
            self.script.append(0)
        if depth > _MOST_DRAWS:
            raise NotEnumerable("can make any number of draws")
        if self.script[depth] >= len(chances):
            raise NotEnumerable("does not always answer the same draws in the same way")
        self.widths.append(len(chances))
        self.chance *= chances[self.script[depth]]
        return self.script[depth]

    def next_script(self) -> list[int] | None:
        """Returns the script of the next walk, or None if this was the last."""
        for depth in reversed(range(len(self.widths))):
            if self.script[depth] + 1 < self.widths[depth]:
                return [*self.script[:depth], self.script[depth] + 1]
        return None


class RandomWalk(Walk):
    """A walk that takes each branch equally often, whatever its chance."""

    def __init__(self, generator: random.Random) -> None:
        super().__init__([])
        self._generator = generator

    def branch(self, chances: list[float]) -> int:
        self.script.append(self._generator.randrange(len(chances)))
        return super().branch(chances)


class UnknownDraw:
    """Stands in for a `Noise`, and for its uniform draw, of which it knows only a range.

    Comparing the draw with a number splits the range, and with it the walk.
    """

    __array_ufunc__ = None

    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self._low = 0.0
        self._high = 1.0
        self._weights: list[float] | None = None
        self._choice: int | None = None
        self._later: list[int] | None = None
        """The choices after the first, if several were asked for."""
        self.chance = 1.0
        """The chance of all that is known about the draw so far."""

    def known(self) -> tuple[object, ...]:
        return self._low, self._high, self._choice, tuple(self._weights or ()), tuple(self._later or ())

    def uniform(self) -> "UnknownDraw":
        return self

    def choose(self, weights: Floats) -> int:
        listed = np.asarray(weights).tolist()
        if self._choice is not None and listed == self._weights:
            return self._choice
        if self._choice is not None or self.chance < 1:
            raise NotEnumerable(_SHARED)
        total = sum(listed)
        if not (0 < total < math.inf and min(listed) >= 0):
            raise NotEnumerable("chooses by weights that are not a distribution")
        possible = [index for index, weight in enumerate(listed) if weight]
        taken = self._walk.branch([listed[index] / total for index in possible])
        self._choice = possible[taken]
        self._weights = listed
        self.chance = listed[self._choice] / total
        return self._choice

    def choose_several(self, weights: Floats, count: int) -> list[int]:
        first = self.choose(weights)
        if self._later is None:
            self._later = []
            left = np.array(weights)
            left[first] = 0
            while len(self._later) + 1 < count and left.any():
                token = UnknownDraw(self._walk).choose(left)
                self._later.append(token)
                self.chance *= float(left[token] / left.sum())
                left[token] = 0
        return [first, *self._later[: count - 1]]

    def __lt__(self, other: Any) -> bool:
        bound = float(other)
        if self._choice is not None:
            raise NotEnumerable(_SHARED)
        if math.isnan(bound):
            return False
        if self._low + _ROUNDING < bound < self._high - _ROUNDING:
            below = (bound - self._low) / (self._high - self._low)
            is_above = self._walk.branch([below, 1 - below]) == 1
            if is_above:
                self._low = bound
            else:
                self._high = bound
            self.chance = self._high - self._low
        return self._high - _ROUNDING <= bound

    def __gt__(self, other: Any) -> bool:
        return not (self < other or math.isnan(other))

    # A draw equals a given number with chance 0.
    __le__ = __lt__
    __ge__ = __gt__

    def __format__(self, spec: str) -> str:
        """A rule may quote its draw in a note, which the audit does not read."""
        return "?"

    def _computed(self, *_: object) -> NoReturn:
        raise NotEnumerable("computes with a draw instead of comparing it")

    __float__ = __int__ = __bool__ = __round__ = __neg__ = __abs__ = __array__ = _computed
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _computed
    __truediv__ = __rtruediv__ = __pow__ = __rpow__ = _computed


@dataclass(frozen=True)
class BranchingDraws(Draws):
    walk: Walk = field(kw_only=True)

    def _noise(self, purpose: str, key: tuple[int, ...], forced: float | None = None) -> Noise:
        sources = self.walk.sources
        if (purpose, key) not in sources:
            sources[purpose, key] = UnknownDraw(self.walk)
        return cast(Noise, sources[purpose, key])
