"""Line charts with intervals, and ranked bars."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from specviz.scene.core.canvas import LEFT, RIGHT, Canvas, Rect
from specviz.sweep.intervals import Ratio

PICK = "pick/"
"""Begins the key of what a click can choose. A number follows."""


@dataclass(frozen=True)
class Series:
    name: str
    role: str
    mark: str
    points: dict[int, Ratio]


def key(canvas: Canvas, rect: Rect, series: Sequence[Series], size: float) -> float:
    """Each one's mark and name, on as many lines as that takes. Returns where they end."""
    x, y = rect.x, rect.y
    for number, one in enumerate(series):
        text = f"{one.mark} {one.name}"
        width = min(rect.w, canvas.measure(text, size, True))
        if x > rect.x and x + width > rect.right:
            x, y = rect.x, y + size + 6
        canvas.text(
            f"key/{number}", Rect(x, y, width, size + 6), text, f"{one.role}/ink", size, LEFT, bold=True
        )
        x += width + 18
    return y + size + 6


def lines(
    canvas: Canvas,
    rect: Rect,
    series: Sequence[Series],
    xs: Sequence[int],
    *,
    unit: str = "",
    par: str = "",
    marked: int | None = None,
    x_name: str = "",
) -> None:
    """`par` names the level 1, if that is worth a line. `x_name` is short, and stands before the numbers."""
    area = Rect(rect.x + 46, rect.y + 4, rect.w - 48, rect.h - 24)
    ratios = [ratio for one in series for ratio in one.points.values() if ratio.value]
    # Two prompts can give an interval so wide that it would flatten the lines.
    top = max((min(r.interval[1], 1.5 * v) if r.interval else v for r in ratios if (v := r.value)), default=1)
    top = 1.04 if unit == "%" else max(top, 1.2) * 1.06
    step = 0.25 if unit == "%" else 0.5 if top <= 2.7 else ceil(top / 7)
    step *= 2 if area.h * step / top < 17 else 1
    slot = area.w / (xs[-1] - xs[0] + 1)

    def at(x: float, y: float) -> tuple[float, float]:
        return area.x + (x - xs[0] + 0.5) * slot, area.bottom - min(y, top) / top * area.h

    for x in xs:
        left = at(x - 0.5, 0)[0]
        canvas.box(f"{PICK}{x}", Rect(left, area.y, slot, area.h + 20), "muted/11" if x == marked else "")
    for x in xs[:: ceil(24 / slot)]:
        canvas.text(f"x/{x}", Rect(at(x, 0)[0] - 15, area.bottom + 2, 30, 18), str(x), "muted", 13)
    canvas.text(
        "x/name", Rect(rect.x, area.bottom + 2, 44, 18), x_name, "muted", 13, LEFT, bold=True, smallest=9
    )
    for level in (step * n for n in range(int(top / step) + 1)):
        y, strong = at(0, level)[1], not level or (par and level == 1)
        canvas.box(f"y/{level}", Rect(area.x, y, area.w, 1), "muted" if strong else "line")
        label = f"{level:.0%}" if unit == "%" else f"{level:g}{unit}"
        # Zero stands on its line, clear of the axis's name.
        place = Rect(rect.x, y - (9 if level else 13), 41, 18)
        canvas.text(f"y/{level}/label", place, label, "muted", 13, RIGHT)
    canvas.text("par", Rect(area.x + 6, area.bottom - 18, area.w - 6, 16), par, "muted", 12, LEFT)

    for number, one in enumerate(series):
        # Side by side, so that one draft's interval does not hide another's.
        shift = (number - (len(series) - 1) / 2) * min(0.14, 0.6 / len(series))
        known = {x: (at(x + shift, r.value), r) for x, r in one.points.items() if r.value is not None}
        for (x, (start, _)), (_, (end, _)) in pairwise(known.items()):
            canvas.link(f"line/{number}/{x}", start, end, one.role, "--", weight=2)
        for x, ((left, y), ratio) in known.items():
            name = f"point/{number}/{x}"
            if ratio.interval:
                low, high = (at(x, end)[1] for end in ratio.interval)
                canvas.box(f"{name}/whisker", Rect(left - 0.5, high, 1, low - high), one.role)
                for side, level in enumerate((low, high)):
                    canvas.box(f"{name}/{side}", Rect(left - 2.5, level - 0.5, 5, 1), one.role)
            tip = f"{one.name}: {ratio.text('.0%') if unit == '%' else ratio.text('.2f', unit)}"
            canvas.text(name, Rect(left - 10, y - 10.5, 20, 20), one.mark, one.role, 13, tip=tip)


def ranked(canvas: Canvas, rect: Rect, bars: Sequence[tuple[str, int]], marked: int | None = None) -> None:
    """As many as fit, each with its label and its count."""
    height = max(20.0, min(28, rect.h / max(1, len(bars))))
    bars = bars[: int((rect.h + 1) / height)]
    labels = min(0.62 * rect.w, max((canvas.measure(label, 14, False) for label, _ in bars), default=0) + 4)
    for number, (label, count) in enumerate(bars):
        row = rect.row(number * height, height)
        canvas.box(f"{PICK}{number}", row, "muted/11" if number == marked else "")
        canvas.text(f"bar/{number}/label", row._replace(w=labels), label, "text", 14, RIGHT, smallest=11)
        bar = Rect(row.x + labels + 8, row.y + 4, (row.w - labels - 56) * count / bars[0][1], height - 8)
        canvas.box(f"bar/{number}", bar, "rejected")
        canvas.text(
            f"bar/{number}/count", Rect(bar.right + 5, row.y, 44, height), f"{count:,}", "text", 13, LEFT
        )
