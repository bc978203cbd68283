"""Charts of what a target pass costs: against new positions, and against batch size."""

from dataclasses import dataclass
from math import floor, log10

from specviz.replay.costs import FREE, PassCosts
from specviz.replay.prose.wording import counted, duration_text
from specviz.scene.core.canvas import LEFT, Canvas, Rect
from specviz.scene.core.charts import Axes, Series, curve, grid_line, key, x_ticks
from specviz.scene.core.text import words
from specviz.sweep.intervals import Ratio

_VERDICT = 46
_KEY_SIZE, _KEY_LINE = 13, 20
_KEY_GAP = 12
_Y_LABELS = 72
_X_LABELS, _X_NAME = 22, 20
_X_TICKS = (1, 4, 8, 12, 16, 24, 32)
_HEADROOM = 1.1
_MOST_LEVELS = 7
_FREE_OVERHANG = 0.4
"""The shading goes this far past the last size that was nearly free."""


@dataclass(frozen=True)
class CostChart:
    verdict: str
    x_name: str
    series: list[Series]
    """Each point is a pass's time, in milliseconds."""
    free: int
    """Sizes up to this one are nearly free. It is 0 if none is."""


def by_positions(costs: PassCosts) -> CostChart:
    times = costs.by_positions
    free = costs.free_positions
    most = max(times)
    verdict = f"A pass over one position takes {duration_text(times[1])}. "
    verdict += f"Up to {free} cost little more" if free > 1 else "Even a second position is not free"
    if free < most:
        verdict += f"; {most} cost {times[most] / times[1]:.1f}× as much"
    series = [Series("target pass", "target", "●", _milliseconds(times))]
    return CostChart(f"{verdict}.", "new positions in the pass", series, free)


def by_batch(costs: PassCosts) -> CostChart:
    ratios = costs.verify_cost_by_batch
    largest = max(ratios)
    checking = f"checking {counted(costs.verified - 1, 'guess')}"
    verdict = (
        f"For one sequence, {checking} costs {ratios[1]:.1f} plain passes. "
        f"For a batch of {largest}, it costs {ratios[largest]:.1f}."
    )
    series = [
        Series(f"{checking} each", "target", "●", _milliseconds(costs.verify_by_batch)),
        Series("plain: one position each", "muted", "■", _milliseconds(costs.plain_by_batch)),
    ]
    return CostChart(verdict, "sequences in the batch", series, costs.free_batch)


def _milliseconds(times: dict[int, float]) -> dict[int, Ratio]:
    return {size: Ratio(1000 * seconds, None) for size, seconds in times.items()}


def cost_scene(canvas: Canvas, rect: Rect, chart: CostChart) -> None:
    words(canvas, "verdict", rect.row(0, _VERDICT), chart.verdict, 16)
    key_bottom = key(canvas, rect.below(rect.y + _VERDICT), chart.series, _KEY_SIZE)
    if chart.free:
        note = f"✓ shaded: nearly free (within {FREE:g}×)"
        line = Rect(rect.x, key_bottom, rect.w, _KEY_LINE)
        canvas.text("key/free", line, note, "accepted/ink", _KEY_SIZE, LEFT, bold=True)

    area = rect.below(key_bottom + _KEY_LINE + _KEY_GAP).without_left(_Y_LABELS)
    area = area.row(0, area.h - _X_LABELS - _X_NAME)
    slowest = max(point.value or 0 for one in chart.series for point in one.points.values())
    axes = Axes(area, 0, _X_TICKS[-1] + 1, slowest * _HEADROOM)
    if chart.free:
        canvas.box("free", area.left_part(axes.x(chart.free + _FREE_OVERHANG) - area.x), "accepted/18")
    step = _round_step(axes.top)
    for count in range(int(axes.top / step) + 1):
        grid_line(canvas, axes, count * step, f"{count * step:g} ms", _Y_LABELS)
    x_ticks(canvas, axes, _X_TICKS)
    canvas.text("x/name", area.row(area.h + _X_LABELS, _X_NAME), chart.x_name, "muted", 13)
    for number, one in enumerate(chart.series):
        curve(canvas, axes, number, one, " ms")


def _round_step(top: float) -> float:
    """Returns the step between levels: 1, 2 or 5 times a power of ten."""
    least = top / _MOST_LEVELS
    power = 10.0 ** floor(log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
