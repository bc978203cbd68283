"""A figure against k, or against the position in the round: a line for each draft, with its intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from specviz.analysis.sweep.intervals import Ratio
from specviz_app.views.ink import LEFT, RIGHT, Ink, painting
from specviz_app.views.theme import Theme
from specviz_app.views.widgets import Panel, Plot

STYLES = (
    ("draft", "●"),
    ("target", "■"),
    ("correction", "▲"),
    ("accepted", "◆"),
    ("rejected", "▼"),
    ("muted", "★"),
)
"""A colour and a mark for each draft, by its place in the sweep."""


@dataclass(frozen=True)
class Series:
    role: str
    mark: str
    points: dict[int, Ratio]


class Chart(Panel):
    picked = Signal(int)
    """The whole number nearest to a click."""

    def __init__(self, name: str, x_name: str, *, unit: str = "", par: str = "") -> None:
        """`par` names the level 1, if that is worth a line."""
        super().__init__(name, title_stretches=True)
        self._x_name, self._unit, self._par = x_name, unit, par
        self.series: Sequence[Series] = ()
        self._xs: Sequence[int] = ()
        self._marked: int | None = None
        self._shown: object = None
        self.plot = _Clickable()
        self.plot.clicked.connect(self.picked)
        self.plot.getPlotItem().showAxis("left")
        self.plot.box.setMouseEnabled(False, False)
        self.plot.add_layer(self._paint_ground, -1000)
        self.plot.add_layer(self._paint_series, 1000)
        self.header.addWidget(self.title, 1)
        self.body.addWidget(self.plot, 1)

    def show_series(
        self, title: str, series: Sequence[Series], xs: Sequence[int], marked: int | None, theme: Theme
    ) -> None:
        if (shown := (title, series, xs, marked, theme)) == self._shown:
            return
        self._shown, self.series, self._xs, self._marked = shown, series, xs, marked
        self.title.show_text(title, theme)
        plot = self.plot
        plot.set_theme(theme)
        for side in ("left", "bottom"):
            plot.style_axis(side, 13)
        plot.getAxis("left").setWidth(theme.px(46))
        plot.getAxis("bottom").setHeight(theme.px(20))
        plot.getAxis("bottom").setTicks([[(x, str(x)) for x in xs[:: ceil(len(xs) / 12)]], []])

        ratios = [ratio for one in series for ratio in one.points.values() if ratio.value is not None]
        # Two prompts can give an interval so wide that it would flatten the lines.
        top = max(
            (min(r.interval[1], 1.5 * v) if r.interval else v for r in ratios if (v := r.value)), default=1
        )
        top = 1 if self._unit == "%" else max(top, 1.2)
        step = 0.25 if self._unit == "%" else 0.5 if top <= 2.5 else ceil(top / 5)
        levels = [step * n for n in range(int(top * 1.06 / step) + 1)]
        labels = [f"{y:.0%}" if self._unit == "%" else f"{y:g}{self._unit}" for y in levels]
        plot.getAxis("left").setTicks([list(zip(levels, labels, strict=True)), []])
        plot.box.setRange(xRange=(xs[0] - 0.5, xs[-1] + 0.5), yRange=(-0.03 * top, top * 1.1), padding=0)
        plot.viewport().update()

    def _paint_ground(self, ink: Ink) -> None:
        plot, area, px = self.plot, self.plot.box.sceneBoundingRect(), ink.theme.px
        if self._marked is not None:
            left, right = plot.x_of(self._marked - 0.5), plot.x_of(self._marked + 0.5)
            ink.fill(QRectF(left, area.top(), right - left, area.height()), ink.theme.tint("muted", 0.13))
        under = QRectF(0, area.bottom() + px(2), area.left() - px(4), px(18))
        ink.text(under, self._x_name, "muted", 13, RIGHT, bold=True, smallest=9)
        if self._par:
            y = plot.pixel(0, 1).y()
            ink.line(area.left(), y, area.right(), y, "muted", 1)
            corner = QRectF(area.left() + px(6), area.bottom() - px(17), area.width(), px(16))
            ink.text(corner, self._par, "muted", 12, LEFT)

    def _paint_series(self, ink: Ink) -> None:
        plot, px = self.plot, ink.theme.px
        ink.painter.setClipRect(plot.box.sceneBoundingRect())
        for number, one in enumerate(self.series):
            # Side by side, so that one draft's interval does not hide another's.
            shift = (number - (len(self.series) - 1) / 2) * min(0.14, 0.6 / len(self.series))
            known = {x + shift: ratio for x, ratio in one.points.items() if ratio.value is not None}
            points = [plot.pixel(x, ratio.value or 0) for x, ratio in known.items()]
            for a, b in pairwise(points):
                ink.line(a.x(), a.y(), b.x(), b.y(), one.role, 2 * ink.theme.scale)
            for point, ratio in zip(points, known.values(), strict=True):
                if ratio.interval:
                    x, (low, high) = point.x(), (plot.pixel(0, end).y() for end in ratio.interval)
                    ink.line(x, low, x, high, one.role, 1)
                    for y in (low, high):
                        ink.line(x - px(2), y, x + px(2), y, one.role, 1)
                place = QRectF(point.x() - px(10), point.y() - px(11), px(20), px(20))
                ink.text(place, one.mark, one.role, 13)


class _Clickable(Plot):
    clicked = Signal(int)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        origin, unit, _, _ = self.scale_of()
        if unit and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(round((event.position().x() - origin) / unit))


class Key(QWidget):
    """Each draft's mark and name."""

    def __init__(self) -> None:
        super().__init__()
        self._entries: Sequence[tuple[str, str]] = ()
        self._theme = Theme()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def show_entries(self, entries: Sequence[tuple[str, str]], theme: Theme) -> None:
        """Each is a role and its text."""
        if (entries, theme) != (self._entries, self._theme):
            self._entries, self._theme = entries, theme
            self.setAccessibleName(", ".join(text for _, text in entries))
            self.updateGeometry()
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, self._theme.px(22))

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self, self._theme) as ink:
            x, gap = 0.0, self._theme.px(16)
            widths = [ink.width(text, 14, bold=True) + gap for _, text in self._entries]
            squeeze = min(1, self.width() / max(1, sum(widths)))
            for (role, text), width in zip(self._entries, widths, strict=True):
                place = QRectF(x, 0, width * squeeze - gap / 2, self.height())
                ink.text(place, text, role, 14, LEFT, bold=True, smallest=11)
                x += width * squeeze
