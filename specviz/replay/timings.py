"""How far a run's own timings can be trusted, and so the interval that `pace` judges."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

from specviz.replay.noise import Pace, pace, student

_USUAL_SPREAD = 0.18
_USUAL_WEIGHT = 4
"""A few timings can agree by luck. So every run starts as if four of them had been 18% apart."""
_DRIFT = 0.04
"""The margin that no number of timings removes: a machine's speed wanders while it works."""
_MOST_CORRELATION = 0.8
_LEAST_PLAIN_SPREAD = 0.15
"""A plain pass is timed out of the run's rhythm, so it varies this much even if the rounds are steady."""
_STALLED = 1.25
"""A plain pass that exceeds its ceiling by this factor was held up."""
_STALLED_SPREAD = 0.45
"""The true time of a pass that was held up is far less sure."""
SHORTEST = 1e-9
"""No clock gives a shorter time, and the arithmetic here would break on one."""
_LONGER = (2, 3, 5, 10, 20)
"""The factors by which a user may be advised to lengthen a run."""


class _Group(NamedTuple):
    """The running mean and sum of squared deviations of rounds with one number of guesses."""

    guesses: int
    rounds: int = 0
    mean: float = 0
    squares: float = 0
    latest: float = 0
    jumps: float = 0
    """The sum of squared differences from each round to the next."""


@dataclass(frozen=True)
class Scatter:
    """How much rounds that do the same work differ in time."""

    groups: tuple[_Group, ...] = ()

    def with_round(self, guesses: int, seconds: float) -> "Scatter":
        if seconds < SHORTEST:
            return self
        others = [group for group in self.groups if group.guesses != guesses]
        old = next((group for group in self.groups if group.guesses == guesses), _Group(guesses))
        mean = old.mean + (seconds - old.mean) / (old.rounds + 1)
        squares = old.squares + (seconds - old.mean) * (seconds - mean)
        jumps = old.jumps + (seconds - old.latest) ** 2 if old.rounds else 0
        return Scatter((*others, _Group(guesses, old.rounds + 1, mean, squares, seconds, jumps)))

    @property
    def rounds(self) -> int:
        return sum(group.rounds for group in self.groups)

    @property
    def freedom(self) -> int:
        return _USUAL_WEIGHT + self.rounds - len(self.groups)

    @property
    def spread(self) -> float:
        """The standard deviation of one timing, as a share of it."""
        blended = (self._squares + _USUAL_WEIGHT * _USUAL_SPREAD**2) / self.freedom
        return math.sqrt(max(blended, self._own_variance))

    @property
    def independence(self) -> float:
        """What share of a sample each round is worth. It is under 1 where neighbours are slow together."""
        if not self._squares:
            return 1
        # Von Neumann's ratio gives the correlation of each round with the next.
        jumps = sum(group.jumps / group.mean**2 for group in self.groups)
        correlation = min(max(0, 1 - jumps / (2 * self._squares)), _MOST_CORRELATION)
        share = (1 - correlation) / (1 + correlation)
        # That share holds for the variance that was seen, which may be far less than the one assumed.
        return min(1, share * self.spread**2 / self._own_variance)

    @property
    def _own_variance(self) -> float:
        return self._squares / max(1, self.rounds - len(self.groups))

    @property
    def _squares(self) -> float:
        return sum(group.squares / group.mean**2 for group in self.groups)


@dataclass(frozen=True)
class NoisyTime:
    """A time that rests on some samples, each of which is off by about `spread` of itself."""

    seconds: float
    samples: float
    spread: float
    freedom: int
    ceiling: float = math.inf
    """What the true time is known not to exceed."""

    @property
    def margin(self) -> float:
        """Half of its 95% interval, on a logarithmic scale."""
        return math.hypot(student(self.freedom) * self.spread / math.sqrt(self.samples), _DRIFT)

    def times(self, factor: float) -> "NoisyTime":
        return replace(self, seconds=self.seconds * factor, ceiling=self.ceiling * factor)

    def repeated(self, factor: int) -> "NoisyTime":
        """The same time, as if it rested on `factor` times as many samples."""
        return replace(self, samples=self.samples * factor, freedom=self.freedom * factor)


def timing(seconds: float, samples: int, scatter: Scatter) -> NoisyTime:
    """Attaches the run's noise to a time that was averaged over `samples` of its rounds or passes."""
    independent = max(1, samples * scatter.independence)
    return NoisyTime(max(seconds, SHORTEST), independent, scatter.spread, scatter.freedom)


def plain_timing(passes: Sequence[float], checking: NoisyTime) -> NoisyTime:
    """An estimate of one plain pass, from the few that a run timed between its rounds.

    `checking` is the target's part in a round. A plain pass does less, so it cannot really take longer.
    """
    seconds = median(passes)
    ceiling = checking.seconds * math.exp(checking.margin)
    if seconds > _STALLED * ceiling:
        spread = max(checking.spread, _STALLED_SPREAD)
        return NoisyTime(checking.seconds, 1, spread, checking.freedom, ceiling)
    squares = sum(math.log(each / seconds) ** 2 for each in passes)
    own_spread = math.sqrt(squares / max(1, len(passes) - 1))
    spread = max(own_spread, checking.spread, _LEAST_PLAIN_SPREAD)
    return NoisyTime(min(seconds, ceiling), len(passes), spread, checking.freedom, ceiling)


def against(ours: NoisyTime, theirs: NoisyTime, most: float = math.inf) -> Pace:
    """How many times as fast ours is. `most` is a ratio that the truth is known not to exceed."""
    ratio = theirs.seconds / ours.seconds
    upward = min(theirs.margin, math.log(theirs.ceiling / theirs.seconds))
    high = min(ratio * math.exp(math.hypot(ours.margin, upward)), most)
    low = min(ratio, most) / math.exp(math.hypot(ours.margin, theirs.margin))
    return pace(ratio, (low, high))


def longer_to_settle(ours: NoisyTime, theirs: NoisyTime) -> int | None:
    """How many times as long both runs must be for this lead to stand out. None if none would do."""
    for factor in _LONGER:
        if not against(ours.repeated(factor), theirs.repeated(factor)).too_close:
            return factor
    return None
