"""What each part of a round costs here, timed while the sweep goes.

A machine's speed drifts, so each time is divided by that of the plain steps beside it. How far plain steps
stray from their own neighbours shows how noisy any one timing is.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import accumulate
from statistics import fmean, median

from msgspec.structs import replace

from specviz.decoding.interfaces import CachedModel
from specviz.replay.noise import student
from specviz.sweep.costs import Costs, DraftCost
from specviz.sweep.running.pass_costs import time_pass
from specviz.sweep.updates import Timed
from specviz.trace.settings import MAX_K

_KEPT = 64
_SHARE, _SHARE_ONCE_KNOWN, _KNOWN = 0.2, 0.04, 9
"""Timing gets this share of plain decoding's time; less once each pass has been timed `_KNOWN` times."""
_AT_ONCE = 3
# Far-apart sizes come first, so that a short sweep can interpolate the rest.
_SIZES = (2, 5, 9, 3, 7, 4, 6, 8, 17, 13, 33, 25, 49)
_NEIGHBOURS = 3
_MEDIAN = 1.25
"""A median's standard error over a mean's."""
_BIAS = 0.03
"""What no number of timings removes: they are made beside plain steps, and not inside real rounds."""
_UNKNOWN_NOISE = 0.25
_TARGET = ""
_Key = tuple[str, str | int]
"""Whose cost it is, and which: a name; or the size of a target's pass, or the k of a draft's live round."""

DraftProbe = Callable[[], Sequence[tuple[str, float]]]
"""Makes a few draft passes. Returns the seconds of each: `per_guess` feeds one token, and `catch_up` two."""


class Timing:
    def __init__(self, most_guesses: int, earlier: Sequence[Timed] = ()) -> None:
        self._sizes: list[int] = []
        self.widen(most_guesses + 1)
        self._samples: defaultdict[_Key, deque[float]] = defaultdict(lambda: deque(maxlen=_KEPT))
        self._new: list[tuple[str, str | int, float]] = []
        self._steps: list[float] = []
        self._outside: list[float] = []
        self._probes: list[tuple[int, _Key, float]] = []
        self._probed, self._credit = 0, 0.0
        self._draft_probes: defaultdict[str, int] = defaultdict(int)
        self._step = 1.0
        for timed in earlier:
            for owner, part, value in timed.samples:
                self._samples[owner, part].append(value)
                self._probed += owner == _TARGET and isinstance(part, int)

    def twin(self, draft: str) -> None:
        """Note a draft of the target's own size, whose pass cannot be cheaper than its."""
        if (draft, "twin") not in self._samples:
            self._note((draft, "twin"), 1)

    def _note(self, key: _Key, value: float) -> None:
        self._new.append((*key, float(f"{value:.5g}")))
        self._samples[key].append(self._new[-1][2])

    def widen(self, positions: int) -> None:
        """Time passes of up to this size too."""
        if positions > max(self._sizes, default=1):
            self._sizes = [positions, *(size for size in _SIZES if size < positions)]

    def plain_step(
        self, target: CachedModel, drafts: Mapping[str, DraftProbe], seconds: float, outside_pass: float
    ) -> None:
        """Note one token of plain decoding, and time another kind of pass if there is time to spare."""
        self._steps.append(seconds)
        self._outside.append(outside_pass / seconds)
        if not self._sizes:
            return
        self._credit += seconds * (_SHARE if self._probed < _KNOWN * len(self._sizes) else _SHARE_ONCE_KNOWN)
        size = self._sizes[self._probed % len(self._sizes)]
        size = min(size, target.context - target.length) if target.context else size
        if size > 1 and (self._credit > 0 or self._probed < min(_AT_ONCE, len(self._sizes))):
            self._probe((_TARGET, size), time_pass(target, size))
            self._probed += 1
        # A round has many draft passes, so each draft is timed as often as any one size, and twice more.
        for name, probe in drafts.items():
            done = self._draft_probes[name]
            if not done or (self._credit > 0 and done < 2 + self._probed // len(self._sizes)):
                self._draft_probes[name] += 1
                for part, taken in probe():
                    self._probe((name, part), taken)

    def _probe(self, key: _Key, seconds: float) -> None:
        self._probes.append((len(self._steps), key, seconds))
        self._credit -= seconds

    def settle(self) -> float:
        """After a stretch of plain steps: compare each pass with those beside it. Returns a step's time."""
        steps = self._steps
        for at, key, seconds in self._probes:
            self._note(key, seconds / median(steps[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]))
        strays = [
            math.log(seconds / median(beside))
            for at, seconds in enumerate(steps)
            if (beside := steps[max(0, at - _NEIGHBOURS) : at] + steps[at + 1 : at + 1 + _NEIGHBOURS])
        ]
        self._note((_TARGET, "strays"), len(strays))
        self._note((_TARGET, "squared_strays"), sum(x * x for x in strays))
        self._note((_TARGET, "token"), median(self._outside))
        self._note((_TARGET, "plain"), median(steps))
        self._step = median(steps[-16:])
        self._steps, self._probes, self._outside = [], [], []
        return median(steps)

    def draft(self, draft: str, part: str | int, seconds: float) -> None:
        """Note a part of a `DraftCost`, or a live round's mean drafting at a k. The target has written."""
        self._note((draft, part), seconds / self._step)

    def update(self, drafts: Sequence[str]) -> Timed:
        """It has no costs until a verifying pass has been timed."""
        new, self._new = tuple(self._new), []
        if not any(owner == _TARGET and isinstance(part, int) for owner, part in self._samples):
            return Timed(None, new)
        likeliest, least, most = (self._costs(drafts, side) for side in (0, -1, 1))
        return Timed(replace(likeliest, least=least, most=most), new)

    def _costs(self, drafts: Sequence[str], side: int) -> Costs:
        """`side` is 0 for the likeliest costs, and ±1 for the ends of their 95% intervals."""
        strays, plain = int(sum(self._samples[_TARGET, "strays"])), self._samples[_TARGET, "plain"]
        squares = sum(self._samples[_TARGET, "squared_strays"])
        noise = (math.sqrt(squares / strays) if strays > 2 else _UNKNOWN_NOISE) * student(max(2, strays - 1))
        typical = {
            key: median(samples) * math.exp(side * _margin(samples, noise))
            for key, samples in self._samples.items()
        }
        token = median(self._samples[_TARGET, "token"])
        passes = {
            size: max(1 - token, cost)
            for (owner, size), cost in typical.items()
            if owner == _TARGET and isinstance(size, int)
        }

        def draft_cost(draft: str) -> DraftCost:
            guess, two = (typical.get((draft, part), 0.0) for part in ("per_guess", "catch_up"))
            live = {k: typical[draft, k] for k in range(1, MAX_K + 1) if (draft, k) in typical}
            return DraftCost(
                per_guess=max(guess, float((draft, "twin") in typical)),
                live_rounds=live,
                per_round=typical.get((draft, "per_round"), 0.0),
                catch_up=max(0.0, two - guess),
            )

        return Costs(
            measured=True,
            batch_size=1,
            plain_seconds=median(plain),
            target_passes={1: 1 - token, **_rising(passes)},
            per_token=token,
            drafts={draft: draft_cost(draft) for draft in drafts},
            timed_passes=self._probed,
            prefill_scale=math.exp(side * _margin([1.0] * len(plain), noise)),
        )


def _margin(samples: Collection[float], noise: float) -> float:
    """Half of a 95% interval for their median, as a logarithm. `noise` is the same for one plain step."""
    logs = [math.log(sample) for sample in samples if sample > 0]
    count = max(1, len(logs))
    if count > 1:
        centre = fmean(logs)
        # A few timings may agree or differ by luck, so they only ever widen what the plain steps show.
        own = math.sqrt(sum((x - centre) ** 2 for x in logs) / (count - 1))
        noise = max(noise, own * student(max(count - 1, 4)))
    return math.hypot(_MEDIAN * noise / math.sqrt(count), _BIAS)


def _rising(passes: dict[int, float]) -> dict[int, float]:
    """Level out each dip in cost against size. It is mostly noise, and would win the verdict by luck."""
    sizes, costs = zip(*sorted(passes.items()), strict=True)
    above, below = accumulate(costs, max), reversed([*accumulate(reversed(costs), min)])
    return {size: (high + low) / 2 for size, high, low in zip(sizes, above, below, strict=True)}
