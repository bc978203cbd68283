"""Counts of sampled tokens, set against the target's p."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

_RARE = math.log(2 / 0.001)


@dataclass(frozen=True)
class Bin:
    label: str
    share: float
    target: float
    low: float
    high: float
    """Samples of the target's own would have a share from `low` to `high` at least 999 times in 1,000."""

    @property
    def astray(self) -> bool:
        return not self.low <= self.share <= self.high


def tally(labels: Sequence[str], p: Sequence[float], tokens: Sequence[int]) -> list[Bin]:
    counts, total, bins = Counter(tokens), len(tokens), []
    for token, (label, target) in enumerate(zip(labels, p, strict=True)):
        # Bernstein's inequality holds for few samples too, where the normal curve does not.
        reach = _RARE / total if total else 1.0
        luck = math.sqrt(2 * target * (1 - target) * reach) + 2 * reach / 3 if 0 < target < 1 else 0.0
        low, high = (max(0.0, target - luck), min(1.0, target + luck)) if total else (0.0, 1.0)
        bins.append(Bin(label, counts[token] / (total or 1), target, low, high))
    return bins
