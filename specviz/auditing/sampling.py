"""Sampling, for the histogram and for rules whose branches cannot be listed."""

import math
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, cast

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
_MORE_RUNS = 4
"""How many times as many runs follow, if the first ones do not all equal plain decoding."""
_RISK = (1 - CONFIDENCE) / 4
"""The risk is shared by four bounds: one after the first runs, and a lower and two upper after the rest."""
_STANDARD_ERRORS = 3.29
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
    """The rounds of one run share these."""

    def _noise(self, purpose: str, key: tuple[int, ...], forced: float | None = None) -> Noise:
        if (purpose, key) not in self.sources:
            self.sources[purpose, key] = _QuickNoise(self.generator)
        return cast(Noise, self.sources[purpose, key])


class _SampledRun(NamedTuple):
    tokens: Tokens
    first_round_length: int
    first_draws: Draws


def _runs(rounds: RoundPlayer, count: int) -> Iterator[_SampledRun]:
    """Yields fresh runs of `count` tokens, without end."""
    seed = rounds.case.settings.seed
    generator = np.random.default_rng(seed)
    while True:
        rule = rounds.new_rule()
        first_draws = _QuickDraws(seed, 0, 0, generator=generator, sources={})
        tokens = rounds.play(rule, first_draws)
        first_round_length = len(tokens)
        round_index = 0
        while len(tokens) < count:
            round_index += 1
            draws = _QuickDraws(
                seed, round_index, len(tokens), generator=generator, sources=first_draws.sources
            )
            tokens += rounds.play(rule, draws, rounds.case.row_after(tokens[-1]))
        yield _SampledRun(tokens[:count], first_round_length, first_draws)
        seed += 1


def sample_tokens(case: Case, position: int = 0, cancel: threading.Event | None = None) -> Iterator[int]:
    """Yields the token that the rule writes at `position`, in one fresh run after another, without end."""
    with blaming(case):
        rounds = RoundPlayer(case, cancel or threading.Event())
        for run in _runs(rounds, position + 1):
            yield run.tokens[position]


def sampled(rounds: RoundPlayer, reason: str) -> Findings:
    """Measures the case by sampling. `reason` says why it could not be measured exactly."""
    case = rounds.case
    count = case.k + 1
    batch = _TOKENS_AT_FIRST // count
    if case.is_edge:
        batch //= _FEWER_AT_AN_EDGE
    source = _runs(rounds, count)
    written = []
    lengths = []
    differing = 0  # Runs that did not write what plain decoding writes with the same noise.
    for size in (batch, _MORE_RUNS * batch):
        for run in islice(source, size):
            written.append(sequence_index(run.tokens, case.width))
            lengths.append(run.first_round_length)
            if run.tokens != rounds.plain(run.first_draws, count):
                differing += 1
        if not differing:
            break

    runs = len(written)
    indices = np.array(written)
    target = target_sequences(case)
    emitted = _frequencies(indices, len(target))
    sample_distance = distance(emitted, target)
    share_differing = differing / runs
    high = _upper_bound(sample_distance, share_differing, runs)
    low = min(high, _lower_bound(case, indices, target)) if differing else 0.0
    return Findings(
        case=case,
        emitted=emitted,
        total_variation=max(low, min(sample_distance, share_differing)),
        interval=(low, high),
        tokens_per_round=float(np.mean(lengths)),
        runs=runs,
        sampled_because=reason,
        same_as_plain=not differing,
        tokens_margin=_STANDARD_ERRORS * float(np.std(lengths)) / math.sqrt(runs),
    )


def _frequencies(indices: NDArray[np.int64], size: int) -> Floats:
    return np.bincount(indices, minlength=size) / len(indices)


def _upper_bound(sample_distance: float, share_differing: float, runs: int) -> float:
    slack = math.log(1 / _RISK) / runs
    # Two distributions are no further apart than the chance that paired samples of them differ.
    from_pairs = slack
    if share_differing:
        from_pairs = share_differing + math.sqrt(2 * share_differing * slack) + 2 * slack
    # On average a sample's distance overstates the true one, and it stays near its average (McDiarmid).
    from_distance = sample_distance + math.sqrt(slack / 2)
    return min(1.0, from_pairs, from_distance)


def _lower_bound(case: Case, indices: NDArray[np.int64], target: Floats) -> float:
    """Half the runs pick what seems to be written too often, and the other half test it (Hoeffding)."""
    # It looks at whole sequences, and at each position alone.
    views = [(indices, target)]
    for from_end in range(case.k + 1):
        tokens = indices // case.width**from_end % case.width
        views.append((tokens, marginal(target, case.width, case.k - from_end)))
    half = len(indices) // 2
    surplus = 0.0
    for seen, expected in views:
        suspects = _frequencies(seen[:half], len(expected)) > expected
        excess = _frequencies(seen[half:], len(expected)) - expected
        surplus = max(surplus, float(excess[suspects].sum()))
    risk = _RISK / (len(views) + 1)
    margin = math.sqrt(math.log(1 / risk) / (2 * half))
    return max(surplus - margin, _impossible_share(indices, target, risk))


def _impossible_share(indices: NDArray[np.int64], target: Floats, risk: float) -> float:
    """Bounds from below the chance of what the target never writes. One run proves a loss (Chernoff)."""
    count = int(np.count_nonzero(target[indices] == 0))
    if not count:
        return 0.0
    return count / len(indices) * math.pow(risk, 1 / count) / math.e
