"""What the evidence shows of one row: against plain decoding, and against another row."""

import math
from dataclasses import dataclass
from typing import Literal

from specviz.replay.noise import Pace, pace
from specviz.sweep.costs import Costs
from specviz.sweep.intervals import Ratio, ratio
from specviz.sweep.rows import Row

WORTH_IT = 1.05
"""A smaller speed-up is no reason to run a draft."""
_IMPOSSIBLE = 1.1
"""A measured speed-up this far above its tokens per pass can only come from a machine whose speed varied."""
_FEWEST_PROMPTS = 5
"""The spread of fewer prompts than this is itself little more than a guess."""

Outcome = Literal["pays", "too close", "loses"]


@dataclass(frozen=True)
class Standing:
    outcome: Outcome
    why: str = ""
    """A sentence, where the speed-up and its interval do not explain the outcome."""
    prompts_to_settle: int | None = None
    """If it is too close: about how many prompts in all would settle it, if any sensible number would."""


def standing(row: Row, costs: Costs) -> Standing:
    """A row pays if it gains 5% and is surely faster, both with and without its draft's prefill."""
    speedup, gain = row.speedup(costs), row.gain(costs)
    speed, whole = speedup.value or 0, row.speedup_with_prefill(costs)
    if gives_too_few(row) and speed >= WORTH_IT:
        return Standing("loses", "No draft gains more than its tokens a pass, so the machine's speed varied.")
    if gives_too_few(row) or _pace(row, costs, speedup, WORTH_IT).slower:
        too_small = f"A gain under {WORTH_IT - 1:.0%} is too small to count on."
        return Standing("loses", too_small if speed > 1 else "")
    if _pace(row, costs, gain, WORTH_IT).slower or (whole.value and _pace(row, costs, whole).slower):
        return Standing("loses", "The draft's own prefill uses up the gain.")
    if costs.engine and speed > _IMPOSSIBLE * (row.tokens_per_pass.value or 0):
        why = "That is more than its tokens a pass, so the machine's speed varied. Sweep when it is idle."
        return Standing("too close", why)

    def unsettled(doubt: Pace, why: str = "") -> Standing:
        prompts = doubt.samples_to_settle(row.prompts)
        return Standing("too close", why, max(prompts, _FEWEST_PROMPTS) if prompts else None)

    if speed < WORTH_IT:
        return unsettled(_pace(row, costs, speedup, WORTH_IT))
    if not (alone := _pace(row, costs, speedup)).faster:
        return unsettled(alone)
    if (gain.value or 0) < WORTH_IT:
        return unsettled(_pace(row, costs, gain, WORTH_IT), "The draft's own prefill may use up the gain.")
    if whole.value and not (with_prefill := _pace(row, costs, whole)).faster:
        return unsettled(with_prefill, "With the draft's own prefill it may not pay.")
    return Standing("pays")


def gives_too_few(row: Row) -> bool:
    """Whether its tokens a pass rule out a gain, whatever the timings say."""
    gives = row.tokens_per_pass
    value = gives.value or 0
    return pace(value, gives.interval or (value, value), WORTH_IT).slower


def _pace(row: Row, costs: Costs, figure: Ratio, bar: float = 1) -> Pace:
    return pace(figure.value or 0, _interval(row, costs, figure), bar)


def _interval(row: Row, costs: Costs, figure: Ratio) -> tuple[float, float] | None:
    if figure.interval or costs.engine:
        return figure.interval
    # Typed and calculated costs have no noise, so the figure is as sure as the counts are.
    value, gives = figure.value or 0, row.tokens_per_pass
    if not (gives.value and gives.interval):
        return value, value
    low, high = gives.interval
    return value * low / gives.value, value * high / gives.value


def lead(row: Row, rival: Row, costs: Costs) -> Pace:
    """The row's speed over its rival's."""
    own, other = row.speedup(costs), rival.speedup(costs)
    if not (own.value and other.value):
        return pace(1, None)
    value = own.value / other.value
    if row.has_each_prompt:
        margins = _paired_margins(row, rival, costs)
    else:
        margins = [_margin(own, _interval(row, costs, own)), _margin(other, _interval(rival, costs, other))]
    if None in margins:
        return pace(value, None)
    margin = math.hypot(*filter(None, margins))
    return pace(value, (value * (1 - margin), value * (1 + margin)))


def _paired_margins(row: Row, rival: Row, costs: Costs) -> list[float | None]:
    """Both rows answered the same prompts, so a prompt that is easy for both says nothing of the lead."""
    rival_steps = rival.steps(costs) * row.each.tokens / rival.each.tokens
    paired = ratio(rival_steps, row.steps(costs))
    over_prompts = _margin(paired, paired.interval)
    if costs.engine:
        return [over_prompts]
    # Each size of pass was timed apart from the others, so the two rows' errors do not cancel.
    return [over_prompts or 0, *(_timing_margin(each, costs) for each in (row, rival))]


def _timing_margin(row: Row, costs: Costs) -> float:
    if not (costs.least and costs.most):
        return 0
    return float((row.steps(costs.most) - row.steps(costs.least)).sum() / (2 * row.steps(costs).sum()))


def _margin(figure: Ratio, interval: tuple[float, float] | None) -> float | None:
    """The longer half of the interval, as a share of the figure."""
    if not (figure.value and interval):
        return None
    return max(figure.value - interval[0], interval[1] - figure.value) / figure.value
