"""At one position: the target's p, and under it each draft's q."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget

from specviz.replay.lanes.differences import SharedText
from specviz.replay.lanes.moments import Lane
from specviz.replay.lanes.scores import ChartRow, Share, position_chart
from specviz.scene.core.colours import MARKS
from specviz_app.ui.views.ink import LEFT, RIGHT, Ink, inset, painting
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Line, Panel

_TOKENS, _NAMES, _HEAD = 4, 68, 24


class LaneChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("p against each draft's q")
        self.labels: list[str] = []
        self.rows: list[ChartRow] = []
        self._theme = Theme()

    def show_rows(self, labels: list[str], rows: list[ChartRow], theme: Theme) -> None:
        if (labels, rows, theme) != (self.labels, self.rows, self._theme):
            self.labels, self.rows, self._theme = labels, rows, theme
            self.setMinimumHeight(theme.px(_HEAD + 18 * len(rows)))
            told = [
                f"{row.name}: {row.note or ', '.join(share.text for share in row.shares)}" for row in rows
            ]
            self.setAccessibleDescription(". ".join([", ".join(labels), *told]))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.rows:
            return
        px = self._theme.px
        width = (self.width() - px(_NAMES)) / max(2, len(self.labels))
        height = min(px(30), (self.height() - px(_HEAD)) / len(self.rows))
        with painting(self, self._theme) as ink:
            for index, label in enumerate(self.labels):
                head = QRectF(px(_NAMES) + index * width, 0, width - px(4), px(_HEAD))
                ink.text(head, label, "text", 14, LEFT, mono=True, smallest=10)
            for number, row in enumerate(self.rows):
                line = QRectF(0, px(_HEAD) + number * height, self.width(), height)
                ink.text(line, row.name, row.role, 13, LEFT, bold=True)
                ink.text(line.adjusted(px(_NAMES), 0, 0, 0), row.note, "muted", 12, LEFT)
                for index, share in enumerate(row.shares):
                    cell = QRectF(px(_NAMES) + index * width, line.top() + 1, width - px(5), height - 2)
                    self._paint_share(ink, cell, share, row.role)

    def _paint_share(self, ink: Ink, cell: QRectF, share: Share, role: str) -> None:
        ink.fill(cell, self._theme.tint(role, 0.07))
        bar = QRectF(cell.left(), cell.top(), cell.width() * (share.probability or 0), cell.height())
        ink.fill(bar, self._theme.tint(role, 0.5))
        ink.text(
            inset(cell, 3), share.text, "text" if (share.probability or 0) >= 0.005 else "muted", 13, RIGHT
        )
        if share.fate:
            ink.box(cell, None, self._theme.colour(share.fate), width=2, radius=2)
            ink.text(inset(cell, 4), MARKS[share.fate], "text", 13, LEFT, bold=True)


class LaneChartPanel(Panel):
    def __init__(self) -> None:
        super().__init__("Probabilities in each lane")
        self.chart = LaneChart()
        self._note = Line(size=12, role="muted", stretches=True)
        self.header.addWidget(self.title)
        self.header.addWidget(self._note, 1)
        self.body.addWidget(self.chart, 1)

    def show_position(self, lanes: Sequence[Lane], text: SharedText, position: int, theme: Theme) -> None:
        labels, rows = position_chart(lanes, text, position, _TOKENS)
        greedy = any(lane.replay and lane.replay.header.settings.temperature == 0 for lane in lanes)
        self.title.show_text(f"TOKEN {position + 1}" if rows else "PROBABILITIES", theme)
        note = "softmax of the raw logits; " * greedy + "each guess is boxed"
        self._note.show_text(note if labels else "", theme)
        self.chart.show_rows(labels, rows, theme)
