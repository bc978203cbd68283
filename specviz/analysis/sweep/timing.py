"""What each part of a round costs here, timed while the sweep goes.

A machine's speed drifts, so each time is divided by that of the plain steps beside it.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import accumulate
from statistics import median

from specviz.analysis.pass_costs import time_pass
from specviz.analysis.sweep.costs import Costs, DraftCost
from specviz.decoding.interfaces import CachedModel

_KEPT = 64
_SHARE, _SHARE_ONCE_KNOWN, _KNOWN = 0.15, 0.03, 9
"""Timing gets this share of plain decoding's time; less once each pass has been timed `_KNOWN` times."""
_AT_ONCE = 3
# Far-apart sizes come first, so that a short sweep can interpolate the rest.
_SIZES = (2, 5, 9, 3, 7, 4, 6, 8, 17, 13, 33, 25, 49)


class Timing:
    def __init__(self, most_guesses: int) -> None:
        widest = most_guesses + 1
        self._sizes = [widest, *(size for size in _SIZES if size < widest)] if most_guesses else []
        self._samples: defaultdict[object, deque[float]] = defaultdict(lambda: deque(maxlen=_KEPT))
        self._steps: list[float] = []
        self._probes: list[tuple[int, int, float]] = []
        self._probed, self._credit = 0, 0.0
        self._step = 1.0

    def plain_step(self, target: CachedModel, seconds: float, outside_pass: float) -> None:
        """Note one token of plain decoding, and time a verifying pass if there is time to spare."""
        self._steps.append(seconds)
        self._samples["token"].append(outside_pass / seconds)
        if not self._sizes:
            return
        self._credit += seconds * (_SHARE if self._probed < _KNOWN * len(self._sizes) else _SHARE_ONCE_KNOWN)
        size = self._sizes[self._probed % len(self._sizes)]
        size = min(size, target.context - target.length) if target.context else size
        if size > 1 and (self._credit > 0 or self._probed < min(_AT_ONCE, len(self._sizes))):
            self._probes.append((len(self._steps), size, time_pass(target, size)))
            self._credit -= self._probes[-1][2]
            self._probed += 1

    def settle(self) -> None:
        """After a stretch of plain steps: compare each pass with the steps on both sides of it."""
        for at, size, seconds in self._probes:
            self._samples[size].append(seconds / median(self._steps[max(0, at - 3) : at + 3]))
        self._step = median(self._steps[-16:])
        self._samples["plain"].append(median(self._steps))
        self._steps, self._probes = [], []

    def knows(self, draft: str) -> bool:
        return any((draft, part) in self._samples for part in DraftCost.__struct_fields__)

    def draft(self, draft: str, **seconds: float) -> None:
        """Note the times of some of a `DraftCost`'s parts."""
        for part, taken in seconds.items():
            self._samples[draft, part].append(taken / self._step)

    def costs(self, drafts: Sequence[str]) -> Costs | None:
        """None until a verifying pass has been timed."""
        typical = {key: median(samples) for key, samples in self._samples.items()}
        passes = {key: cost for key, cost in typical.items() if isinstance(key, int)}
        if not passes:
            return None
        parts = DraftCost.__struct_fields__
        return Costs(
            measured=True,
            batch_size=1,
            plain_seconds=typical["plain"],
            target_passes={1: 1 - typical["token"], **_rising(passes)},
            per_token=typical["token"],
            drafts={
                draft: DraftCost(**{part: max(0, typical.get((draft, part), 0.0)) for part in parts})
                for draft in drafts
            },
            timed_passes=self._probed,
        )


def _rising(passes: dict[int, float]) -> dict[int, float]:
    """Level out each dip in cost against size. It is mostly noise, and would win the verdict by luck."""
    sizes, costs = zip(*sorted(passes.items()), strict=True)
    above, below = accumulate(costs, max), reversed([*accumulate(reversed(costs), min)])
    return {size: (high + low) / 2 for size, high, low in zip(sizes, above, below, strict=True)}
