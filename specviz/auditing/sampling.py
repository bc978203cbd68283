"""Sampling, for the histogram and for rules whose branches cannot be listed."""

import math
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from specviz.auditing.case import Case
from specviz.auditing.findings import (
    CONFIDENCE,
    Findings,
    distance,
    marginal,
    sequence_index,
    target_sequences,
)
from specviz.auditing.rounds import RoundPlayer, Tokens, blaming
from specviz.decoding.interfaces import Floats
from specviz.decoding.randomness import Draws, Noise, race, race_order

_TOKENS_AT_FIRST = 24_000
_FEWER_AT_AN_EDGE = 10
_MORE = 4
"""How many times as many runs follow, if the first ones do not all equal plain decoding."""
_RISK = (1 - CONFIDENCE) / 4
"""For each of four bounds: one after the first runs, and one lower and two upper ones after the rest."""
_Z = 3.29
"""Standard errors in a two-sided 99.9% interval."""


class _QuickNoise:
    """Stands in for a `Noise`. Seeding a generator for each key would take most of the time."""

    def __init__(self, generator: np.random.Generator) -> None:
        self._generator = generator
        self._start: Mapping[str, Any] | None = None
        self._uniform: float | None = None
        self._exponentials: dict[int, Floats] = {}

    def uniform(self) -> float:
        if self._uniform is None:
            self._uniform = self._stream().random()
        return self._uniform

    def choose(self, weights: Floats) -> int:
        return race(weights, self._exponential(len(weights)))

    def choose_several(self, weights: Floats, count: int) -> list[int]:
        return race_order(weights, self._exponential(len(weights)), count)

    def _exponential(self, size: int) -> Floats:
        if size not in self._exponentials:
            self._exponentials[size] = self._stream().standard_exponential(size)
        return self._exponentials[size]

    def _stream(self) -> np.random.Generator:
        """A real `Noise` starts each kind of draw from the same bits, so they are not independent."""
        if self._start is None:
            self._start = self._generator.bit_generator.state
            return self._generator
        again = np.random.default_rng(0)
        again.bit_generator.state = self._start
        return again


@dataclass(frozen=True)
class _QuickDraws(Draws):
    generator: np.random.Generator = field(kw_only=True)
    sources: dict[tuple[str, tuple[int, ...]], _QuickNoise] = field(kw_only=True)
    """Shared by the rounds of one run."""

    def _noise(self, purpose: str, key: tuple[int, ...], forced: float | None = None) -> Noise:
        if (purpose, key) not in self.sources:
            self.sources[purpose, key] = _QuickNoise(self.generator)
        return cast(Noise, self.sources[purpose, key])


def _runs(rounds: RoundPlayer, count: int) -> Iterator[tuple[Tokens, int, Draws]]:
    """Fresh runs without end: the first `count` tokens, the length of the first round, and its draws."""
    generator = np.random.default_rng(rounds.case.settings.seed)
    seed = rounds.case.settings.seed
    while True:
        rule, first = rounds.new_rule(), _QuickDraws(seed, 0, 0, generator=generator, sources={})
        tokens = rounds.play(rule, first)
        length, number = len(tokens), 0
        while len(tokens) < count:
            number += 1
            draws = _QuickDraws(seed, number, len(tokens), generator=generator, sources=first.sources)
            tokens += rounds.play(rule, draws, rounds.case.row_after(tokens[-1]))
        yield tokens[:count], length, first
        seed += 1


def sample_tokens(case: Case, position: int = 0, cancel: threading.Event | None = None) -> Iterator[int]:
    """The token that the rule writes at `position`, in one fresh run after another, without end."""
    with blaming(case):
        for tokens, _, _ in _runs(RoundPlayer(case, cancel or threading.Event()), position + 1):
            yield tokens[position]


def sampled(rounds: RoundPlayer, reason: str) -> Findings:
    case, count = rounds.case, rounds.case.k + 1
    source, written, lengths, differing = _runs(rounds, count), [], [], 0
    batch = _TOKENS_AT_FIRST // count
    if case.edge:
        batch //= _FEWER_AT_AN_EDGE
    for size in (batch, _MORE * batch):
        for tokens, length, draws in islice(source, size):
            written.append(sequence_index(tokens, case.width))
            lengths.append(length)
            differing += tokens != rounds.plain(draws, count)
        if not differing:
            break

    runs, target, indices = len(written), target_sequences(case), np.array(written)
    emitted = _frequencies(indices, len(target))
    seen, share, reach = distance(emitted, target), differing / runs, math.log(1 / _RISK) / runs
    # Two distributions are no further apart than the chance that paired samples of them differ.
    paired = share + math.sqrt(2 * share * reach) + 2 * reach if differing else reach
    # On average a sample's distance overstates the true one, and it stays near its average (McDiarmid).
    high = min(1.0, paired, seen + math.sqrt(reach / 2))
    low = min(high, _lower_bound(case, indices, target)) if differing else 0.0
    return Findings(
        case=case,
        emitted=emitted,
        total_variation=max(low, min(seen, share)),
        interval=(low, high),
        tokens_per_round=float(np.mean(lengths)),
        runs=runs,
        sampled_because=reason,
        same_as_plain=not differing,
        tokens_margin=_Z * float(np.std(lengths)) / math.sqrt(runs),
    )


def _frequencies(indices: NDArray[np.int64], size: int) -> Floats:
    return np.bincount(indices, minlength=size) / len(indices)


def _lower_bound(case: Case, indices: NDArray[np.int64], target: Floats) -> float:
    """Half the runs pick what seems to be written too often, and the other half test it (Hoeffding)."""
    views = [(indices, target)]
    for place in range(case.k + 1):
        tokens = indices // case.width**place % case.width
        views.append((tokens, marginal(target, case.width, case.k - place)))
    half, surplus = len(indices) // 2, 0.0
    for seen, expected in views:
        suspects = _frequencies(seen[:half], len(expected)) > expected
        surplus = max(surplus, float((_frequencies(seen[half:], len(expected)) - expected)[suspects].sum()))
    risk = _RISK / (len(views) + 1)
    margin = math.sqrt(math.log(1 / risk) / (2 * half))
    return max(surplus - margin, _impossible_share(indices, target, risk))


def _impossible_share(indices: NDArray[np.int64], target: Floats, risk: float) -> float:
    """A lower bound on the chance of what the target never writes. One such run proves a loss (Chernoff)."""
    count = int(np.count_nonzero(target[indices] == 0))
    if not count:
        return 0.0
    return count / len(indices) * math.pow(risk, 1 / count) / math.e
