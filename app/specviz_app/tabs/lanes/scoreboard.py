"""One row of figures for each lane."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QAbstractItemView, QFrame, QHeaderView, QTableWidget, QTableWidgetItem

from specviz.replay.lanes.differences import SharedText
from specviz.replay.lanes.moments import Lane
from specviz.replay.lanes.scores import LaneScore, score
from specviz.replay.metrics import Metrics
from specviz.replay.noise import TOO_CLOSE
from specviz.replay.speed import range_text
from specviz_app.ui.views.ink import literal
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Line, Panel

_ROW = 21
_FIGURES = Metrics().figures()
_COLUMNS = (
    ("", 46, "The lane"),
    ("draft, k, rule", 0, "Click a lane, or press Enter on it, to open its round in the stepper."),
    ("tokens per\ntarget pass", 84, _FIGURES[0].meaning),
    ("accepted/\ndrafted", 76, _FIGURES[1].meaning),
    ("α, accepted/\njudged", 90, _FIGURES[2].meaning),
    ("draft\ncost", 54, "The time to draft one token, as a share of one plain target pass."),
    ("extra\nmemory", 68, "The draft's own weights. Its cache comes on top."),
    (
        "speed-up",
        92,
        "Plain decoding's time for a token over this lane's. Reading the prompt is left out of both.",
    ),
)


def _size(weights: int | None) -> str:
    if not weights:
        return "–" if weights is None else "none"
    return f"{weights / 1e9:.1f} GB" if weights >= 1e9 else f"{weights / 1e6:.3g} MB"


def _speedup(lane: Lane, figures: LaneScore) -> str:
    if figures.pace is None:
        return "–"
    text = range_text(figures.pace) if figures.estimated else f"{figures.pace.ratio:.2f}×"
    return f"? {text}" if figures.pace.too_close and not lane.plain else text


def _speedup_tip(lane: Lane, figures: LaneScore) -> str:
    meaning = _COLUMNS[-1][2]
    if figures.pace is None or lane.plain:
        return meaning
    source = "Estimated from a few plain passes" if figures.estimated else "Measured against the plain lane"
    verdict = f"{TOO_CLOSE}. " if figures.pace.too_close else ""
    return f"{verdict}{source}, with a 95% interval of {range_text(figures.pace)}. {meaning}"


def _hint(lanes: Sequence[Lane], scores: Sequence[LaneScore]) -> str:
    parts = ["Click a lane to step through its round"]
    if any(_speedup(lane, figures).startswith("?") for lane, figures in zip(lanes, scores, strict=True)):
        parts.append(f"? is {TOO_CLOSE.lower()} from plain decoding")
    if any(figures.estimated for figures in scores):
        parts.append("With no plain lane, speed-ups are estimates")
    if any(lane.served for lane in lanes):
        parts.append("A dash is a figure that does not apply, or is not reported")
    return ". ".join(parts)


def _cells(lane: Lane, figures: LaneScore, text: SharedText) -> list[str]:
    lossy = lane.replay and not lane.replay.header.rule.lossless
    marks = (
        "✕ failed: " * bool(lane.failure) + "LOSSY " * bool(lossy) + "≠ " * (lane.name in text.differences)
    )
    cost = figures.draft_cost
    return [
        lane.name,
        marks + lane.title,
        *(figure.value for figure in lane.metrics.figures()),
        "–" if cost is None else "<1%" if cost < 0.005 else f"{cost:.0%}",
        _size(figures.weight_bytes),
        _speedup(lane, figures),
    ]


class ScoreboardPanel(Panel):
    lane_picked = Signal(int)

    def __init__(self) -> None:
        super().__init__("Scoreboard")
        self.table = table = QTableWidget(0, len(_COLUMNS))
        table.setShowGrid(False)
        table.setWordWrap(False)
        table.setTabKeyNavigation(False)
        table.setAccessibleName("Scoreboard. Enter opens a lane in the stepper.")
        table.setFrameShape(QFrame.Shape.NoFrame)
        table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        table.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        table.verticalHeader().hide()
        table.verticalHeader().setMinimumSectionSize(1)
        table.horizontalHeader().setHighlightSections(False)
        table.horizontalHeader().setSectionsClickable(False)
        table.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        for column, (name, _, meaning) in enumerate(_COLUMNS):
            table.setHorizontalHeaderItem(column, self._item(column, name, meaning))
        table.clicked.connect(self._pick)
        table.activated.connect(self._pick)
        self._hint = Line(size=12, role="muted", stretches=True)
        self._shown: tuple[object, ...] = ()
        self.header.addWidget(self.title)
        self.header.addWidget(self._hint, 1)
        self.body.addWidget(table)

    def show_lanes(self, lanes: Sequence[Lane], text: SharedText, theme: Theme) -> None:
        scores = [score(lane, lanes) for lane in lanes]
        rows = [_cells(lane, figures, text) for lane, figures in zip(lanes, scores, strict=True)]
        if (rows, theme) == self._shown:
            return
        if self._shown[1:] != (theme,) or len(rows) != self.table.rowCount():
            self._style(len(rows), theme)
        self._shown = rows, theme
        self._hint.show_text(_hint(lanes, scores), theme)
        for row, (lane, cells) in enumerate(zip(lanes, rows, strict=True)):
            difference = text.differences.get(lane.name)
            tip = "\n".join(filter(None, [lane.title, lane.failure, difference.why if difference else None]))
            warned = cells[1].startswith(("✕", "LOSSY"))
            meanings = [meaning for _, _, meaning in _COLUMNS[2:-1]]
            tips = [tip, tip, *meanings, _speedup_tip(lane, scores[row])]
            for column, cell in enumerate(cells):
                item = self._item(column, cell, tips[column])
                item.setFont(theme.font(13 if column == 1 else 14, bold=column in (0, len(cells) - 1)))
                item.setForeground(theme.ink("rejected" if warned and column < 2 else "text"))
                self.table.setItem(row, column, item)

    def _style(self, rows: int, theme: Theme) -> None:
        table, header = self.table, self.table.horizontalHeader()
        self.title.show_text("SCOREBOARD", theme)
        table.setRowCount(rows)
        table.verticalHeader().setDefaultSectionSize(theme.px(_ROW))
        header.setStyleSheet(
            f"QHeaderView::section {{ background: {theme.colour('panel').name()}; border: none;"
            f"border-bottom: 1px solid {theme.colour('line').name()}; color: {theme.colour('muted').name()};"
            f"padding: 0 3px; font-size: {theme.px(12)}px; }}"
        )
        header.setFixedHeight(theme.px(32))
        for column, (_, width, _) in enumerate(_COLUMNS):
            if width:
                table.setColumnWidth(column, theme.px(width))
        table.setFixedHeight(theme.px(32) + rows * theme.px(_ROW) + theme.px(6))

    def _item(self, column: int, text: str, tip: str) -> QTableWidgetItem:
        item = QTableWidgetItem(text)
        side = Qt.AlignmentFlag.AlignLeft if column < 2 else Qt.AlignmentFlag.AlignRight
        item.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
        item.setToolTip(literal(tip))
        return item

    def _pick(self, index: QModelIndex) -> None:
        self.lane_picked.emit(index.row())
