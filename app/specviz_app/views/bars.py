"""The bar chart of p, q and the residual at one position."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF
from PySide6.QtGui import QHelpEvent, QResizeEvent
from PySide6.QtWidgets import QToolTip

from specviz.replay.chart import Row, chart_rows, logit_lengths
from specviz.replay.frame import Frame
from specviz.replay.prose.wording import probability_text
from specviz_app.views.ink import LEFT, RIGHT, Ink, literal
from specviz_app.views.theme import MARKS, Theme
from specviz_app.views.widgets import Plot

_ROW, _MOST_ROWS, _BAR = 29, 10, 0.38


@dataclass(frozen=True)
class Bar:
    """In plot units: x is a probability, and row i spans y = i to i + 1."""

    role: str
    x: float
    y: float
    length: float
    text: str


class BarChart(Plot):
    _frame: Frame | None = None

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Probability bars")
        self.getPlotItem().hideAxis("bottom")
        self.getPlotItem().layout.setContentsMargins(0, 0, 0, 0)
        self.box.setMouseEnabled(False, False)
        self.box.invertY(True)
        self.rows: Sequence[Row] = ()
        self.bars: Sequence[Bar] = ()
        self._logits = False
        self._items = {
            role: pg.BarGraphItem(x0=[0], y=[0], width=[0], height=_BAR, pen=pg.mkPen(None))
            for role in ("target", "draft", "residual")
        }
        for item in self._items.values():
            self.addItem(item, ignoreBounds=True)
        self.add_layer(self._paint_highlights, -1000)
        self.add_layer(self._paint_labels, 1000)

    def show_frame(self, frame: Frame, theme: Theme, *, logits: bool) -> None:
        shown = self._frame and (self._frame.column, self._frame.replay, self._logits, self.theme)
        self._frame, self._logits = frame, logits
        if shown != (frame.column, frame.replay, logits, theme):
            self.set_theme(theme)
            self._arrange()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._arrange()

    def _arrange(self) -> None:
        if self._frame is None:
            return
        px = self.theme.px
        slots = max(4, min(_MOST_ROWS, self.height() // px(_ROW)))
        if self._logits:
            # Logits do not add up, so there is no "other".
            self.rows = chart_rows(self._frame.replay, self._frame.column, slots)[:-1]
        else:
            self.rows = chart_rows(self._frame.replay, self._frame.column, slots - 1)
        residual = not self._logits and any(_third(row) is not None for row in self.rows)

        # Names and numbers take fixed room. The rest is bars, with the residual on a scale of its own.
        names, number = min(px(132), self.width() * 0.36), px(52 if self._logits else 36)
        free = max(20.0, self.width() - names - number * (2 if residual else 1) - 2)
        unit = free * (0.72 if residual else 1)
        if residual and self.rows[0].emitted is not None:
            # What a lossy rule emits is there to be compared with p, so it shares p's scale.
            unit = free / 2
        view = [[-names / unit, (self.width() - names) / unit], [0, slots]]
        if view != self.box.targetRange():
            self.box.setRange(xRange=view[0], yRange=view[1], padding=0)
        self.bars = (
            self._logit_bars() if self._logits else self._probability_bars(1 + number / unit, free / unit - 1)
        )
        for role, item in self._items.items():
            bars = [bar for bar in self.bars if bar.role == role]
            item.setVisible(bool(bars))
            if bars:
                item.setOpts(
                    x0=[bar.x for bar in bars],
                    y=[bar.y for bar in bars],
                    width=[bar.length for bar in bars],
                    brush=self.theme.colour(role),
                )
        self.viewport().update()

    def _probability_bars(self, residual_x: float, residual_unit: float) -> list[Bar]:
        bars = []
        for index, row in enumerate(self.rows):
            for role, value, y in _paired(row.target, row.draft, index):
                bars.append(Bar(role, 0, y, value, probability_text(value)))
            if third := _third(row):
                text = probability_text(third)
                bars.append(Bar("residual", residual_x, index + 0.5, third * residual_unit, text))
        return bars

    def _logit_bars(self) -> list[Bar]:
        bars = []
        for index, (row, lengths) in enumerate(zip(self.rows, logit_lengths(self.rows), strict=True)):
            for role, length, y in _paired(*lengths, index):
                logit = row.target_logit if role == "target" else row.draft_logit
                bars.append(
                    Bar(role, 0, y, length, "−∞" if logit is None else f"{logit:.2f}".replace("-", "−"))
                )
        return bars

    def _row_rect(self, index: int) -> QRectF:
        return QRectF(
            QPointF(0, self.pixel(0, index).y()), QPointF(self.width(), self.pixel(0, index + 1).y())
        )

    def _paint_highlights(self, ink: Ink) -> None:
        for index, row in enumerate(self.rows):
            if row.fate:
                ink.fill(self._row_rect(index).adjusted(0, 0.5, 0, -0.5), self.theme.tint(row.fate, 0.14))
        for x in {bar.x for bar in self.bars}:
            top, bottom = self.pixel(x, 0), self.pixel(x, len(self.rows))
            ink.line(top.x(), top.y(), bottom.x(), bottom.y(), "line", 1)

    def _paint_labels(self, ink: Ink) -> None:
        px = self.theme.px
        if not self.rows:
            ink.text(QRectF(self.rect()), "Each pass will show its probabilities here.", "muted", 13)
        for index, row in enumerate(self.rows):
            rect = self._row_rect(index)
            rect.setRight(self.pixel(0, 0).x() - px(6))
            if row.fate:
                ink.text(rect.adjusted(px(4), 0, 0, 0), MARKS[row.fate], row.fate, 14, LEFT, bold=True)
                rect.setLeft(px(18))
            other = row.token is None
            role = "muted" if other else "text"
            ink.text(rect, row.label, role, 14, RIGHT, bold=bool(row.fate), mono=not other, smallest=11)
        for bar in self.bars:
            end = self.pixel(bar.x + bar.length, bar.y)
            ink.text(QRectF(end.x() + px(3), end.y() - 10, px(70), 20), bar.text, bar.role, 12, LEFT)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            rows = (r for i, r in enumerate(self.rows) if self._row_rect(i).contains(QPointF(event.pos())))
            QToolTip.showText(event.globalPos(), next((literal(_describe(row)) for row in rows), ""), self)
            return True
        return bool(super().viewportEvent(event))


def _third(row: Row) -> float | None:
    """The column beside p and q holds the residual, or under a lossy rule, what it emits."""
    return row.residual if row.emitted is None else row.emitted


def _paired(target: float | None, draft: float | None, index: int) -> list[tuple[str, float, float]]:
    """The target's bar above the draft's; a bar that is alone takes the middle of its row."""
    offset = 0.21 if target is not None and draft is not None else 0
    bars = (("target", target, index + 0.5 - offset), ("draft", draft, index + 0.5 + offset))
    return [(role, value, y) for role, value, y in bars if value is not None]


def _describe(row: Row) -> str:
    values = {
        "target p": row.target,
        "draft q": row.draft,
        "residual": row.residual,
        "emitted": row.emitted,
        "target logit": row.target_logit,
        "draft logit": row.draft_logit,
    }
    name = "every other token" if row.token is None else f"{row.label}  (id {row.token})"
    return "\n".join([name, *(f"{key} = {value:.5g}" for key, value in values.items() if value is not None)])
