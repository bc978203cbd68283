"""A ratio of totals, with a 95% interval over prompts."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from specviz.replay.noise import student


@dataclass(frozen=True)
class Ratio:
    value: float | None
    """None if its denominator is 0."""
    interval: tuple[float, float] | None = None
    """None unless it rests on timings, or two prompts have a part in it and differ."""

    def text(self, spec: str, unit: str = "") -> str:
        return "–" if self.value is None else format(self.value, spec) + unit

    def range_text(self, spec: str) -> str:
        return "–".join(format(end, spec) for end in self.interval or ())


def ratio(parts: Any, wholes: Any, least: float = 0, most: float = np.inf) -> Ratio:
    """Each array has an entry for each prompt.

    A text's tokens are not independent, so the prompt is the unit: this is the standard error of a ratio
    estimator over clusters.
    """
    total, count = float(wholes.sum()), int(np.count_nonzero(wholes))
    if not total:
        return Ratio(None)
    value = float(parts.sum()) / total
    if count < 2:
        return Ratio(value)
    error = float(np.sqrt(((parts - value * wholes) ** 2).sum() * count / (count - 1))) / total
    if error < 1e-9:
        # Prompts that happen to agree exactly say nothing of the spread.
        return Ratio(value)
    margin = student(count - 1) * error
    return Ratio(value, (max(least, value - margin), min(most, value + margin)))


def widened(found: Ratio, low: float, high: float) -> Ratio:
    """With a second, independent source of doubt, which alone would put the value from `low` to `high`."""
    if (value := found.value) is None:
        return found
    ends = found.interval or (value, value)
    below, above = math.hypot(value - ends[0], value - low), math.hypot(ends[1] - value, high - value)
    return Ratio(value, (max(0.0, value - below), value + above))
