"""Counts of sampled tokens, set against the target's p."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

_RISK = 0.001
"""The chance that luck alone puts a share outside its bounds."""


@dataclass(frozen=True)
class Bin:
    """One token's share of the samples, beside its chance under the target."""

    label: str
    share: float
    target: float
    low: float
    high: float
    """Samples of the target's own would have a share from `low` to `high` at least 999 times in 1,000."""

    @property
    def astray(self) -> bool:
        """Whether the share is further from the target's than luck would explain."""
        return not self.low <= self.share <= self.high


def tally(labels: Sequence[str], p: Sequence[float], tokens: Sequence[int]) -> list[Bin]:
    counts = Counter(tokens)
    samples = len(tokens)
    bins = []
    for token, (label, target) in enumerate(zip(labels, p, strict=True)):
        share = counts[token] / samples if samples else 0.0
        low, high = _bounds(target, samples)
        bins.append(Bin(label, share, target, low, high))
    return bins


def _bounds(chance: float, samples: int) -> tuple[float, float]:
    if not samples:
        return 0.0, 1.0
    margin = 0.0
    if 0 < chance < 1:
        # Bernstein's inequality holds for few samples too, where the normal curve does not.
        slack = math.log(2 / _RISK) / samples
        margin = math.sqrt(2 * chance * (1 - chance) * slack) + 2 * slack / 3
    return max(0.0, chance - margin), min(1.0, chance + margin)
