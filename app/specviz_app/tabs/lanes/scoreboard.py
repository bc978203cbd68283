"""One row of figures for each lane."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QAbstractItemView, QFrame, QHeaderView, QTableWidget, QTableWidgetItem

from specviz.replay.lanes.differences import SharedText
from specviz.replay.lanes.moments import Lane
from specviz.replay.lanes.scores import LaneScore, score
from specviz.replay.metrics import Metrics
from specviz.replay.noise import TOO_CLOSE
from specviz.replay.speed import range_text
from specviz_app.ui.views.markup import literal
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Line, Panel


class _Column(NamedTuple):
    heading: str
    width: int | None
    """The column without a width takes the room that is left."""
    meaning: str


_HEADER, _ROW, _FOOT = 32, 21, 6
_TOKENS_PER_PASS, _ACCEPTED, _ALPHA = Metrics().figures()
_COLUMNS = (
    _Column("", 50, "The lane"),
    _Column("draft, k, rule", None, "Click a lane, or press Enter on it, to open its round in the stepper."),
    _Column("tokens per\ntarget pass", 84, _TOKENS_PER_PASS.meaning),
    _Column("accepted/\ndrafted", 76, _ACCEPTED.meaning),
    _Column("α, accepted/\njudged", 90, _ALPHA.meaning),
    _Column("draft\ncost", 54, "The time to draft one token, as a share of one plain target pass."),
    _Column("extra\nmemory", 68, "The draft's own weights. Its cache comes on top."),
    _Column(
        "speed-up",
        92,
        "Plain decoding's time for a token over this lane's. Reading the prompt is left out of both.",
    ),
)
_NAME, _TITLE, _SPEEDUP = 0, 1, len(_COLUMNS) - 1


def _lossy(lane: Lane) -> bool:
    return lane.replay is not None and not lane.replay.header.rule.lossless


def _too_close(lane: Lane, figures: LaneScore) -> bool:
    return figures.pace is not None and figures.pace.too_close and not lane.plain


def _title(lane: Lane, text: SharedText) -> str:
    marks = []
    if lane.failure:
        marks.append("✕ failed:")
    if _lossy(lane):
        marks.append("LOSSY")
    if lane.name in text.differences:
        marks.append("≠")
    return " ".join([*marks, lane.title])


def _cost(share: float | None) -> str:
    if share is None:
        return "–"
    return "<1%" if share < 0.005 else f"{share:.0%}"


def _size(weight_bytes: int | None) -> str:
    if weight_bytes is None:
        return "–"
    if weight_bytes == 0:
        return "none"
    return f"{weight_bytes / 1e9:.1f} GB" if weight_bytes >= 1e9 else f"{weight_bytes / 1e6:.3g} MB"


def _speedup(lane: Lane, figures: LaneScore) -> str:
    if figures.pace is None:
        return "–"
    text = range_text(figures.pace) if figures.estimated else f"{figures.pace.ratio:.2f}×"
    return f"? {text}" if _too_close(lane, figures) else text


def _cells(lane: Lane, figures: LaneScore, text: SharedText) -> list[str]:
    return [
        lane.name,
        _title(lane, text),
        *(figure.value for figure in lane.metrics.figures()),
        _cost(figures.draft_cost),
        _size(figures.weight_bytes),
        _speedup(lane, figures),
    ]


def _tips(lane: Lane, figures: LaneScore, text: SharedText) -> list[str]:
    about = [lane.title]
    if lane.failure:
        about.append(lane.failure)
    if difference := text.differences.get(lane.name):
        about.append(difference.why)
    tips = [column.meaning for column in _COLUMNS]
    tips[_NAME] = tips[_TITLE] = "\n".join(about)
    tips[_SPEEDUP] = _speedup_tip(lane, figures)
    return tips


def _speedup_tip(lane: Lane, figures: LaneScore) -> str:
    meaning = _COLUMNS[_SPEEDUP].meaning
    if figures.pace is None or lane.plain:
        return meaning
    source = "Estimated from a few plain passes" if figures.estimated else "Measured against the plain lane"
    verdict = f"{TOO_CLOSE}. " if figures.pace.too_close else ""
    return f"{verdict}{source}, with a 95% interval of {range_text(figures.pace)}. {meaning}"


def _hint(lanes: Sequence[Lane], scores: Sequence[LaneScore]) -> str:
    parts = ["Click a lane to step through its round"]
    if any(_too_close(lane, figures) for lane, figures in zip(lanes, scores, strict=True)):
        parts.append(f"? is {TOO_CLOSE.lower()} from plain decoding")
    if any(figures.estimated for figures in scores):
        parts.append("With no plain lane, speed-ups are estimates")
    if not all(lane.reports.plain_passes for lane in lanes):
        parts.append("A dash is a figure that does not apply, or is not reported")
    return ". ".join(parts)


def _item(column: int, text: str, tip: str) -> QTableWidgetItem:
    item = QTableWidgetItem(text)
    side = Qt.AlignmentFlag.AlignLeft if column in (_NAME, _TITLE) else Qt.AlignmentFlag.AlignRight
    item.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
    item.setToolTip(literal(tip))
    return item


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
        table.horizontalHeader().setSectionResizeMode(_TITLE, QHeaderView.ResizeMode.Stretch)
        for index, column in enumerate(_COLUMNS):
            table.setHorizontalHeaderItem(index, _item(index, column.heading, column.meaning))
        table.clicked.connect(self._pick)
        table.activated.connect(self._pick)
        self._hint = Line(size=12, role="muted", stretches=True)
        self._rows: list[list[str]] = []
        self._theme: Theme | None = None
        self.header.addWidget(self.title)
        self.header.addWidget(self._hint, 1)
        self.body.addWidget(table)

    def show_lanes(self, lanes: Sequence[Lane], text: SharedText, theme: Theme) -> None:
        scores = [score(lane, lanes) for lane in lanes]
        rows = [_cells(lane, figures, text) for lane, figures in zip(lanes, scores, strict=True)]
        if rows == self._rows and theme == self._theme:
            return
        if theme != self._theme or len(rows) != len(self._rows):
            self._style(len(rows), theme)
        self._rows = rows
        self._theme = theme
        self._hint.show_text(_hint(lanes, scores), theme)
        for row, lane in enumerate(lanes):
            tips = _tips(lane, scores[row], text)
            for column, cell in enumerate(rows[row]):
                warns = column in (_NAME, _TITLE) and (lane.failure or _lossy(lane))
                item = _item(column, cell, tips[column])
                item.setFont(theme.font(13 if column == _TITLE else 14, bold=column in (_NAME, _SPEEDUP)))
                item.setForeground(theme.ink("rejected" if warns else "text"))
                self.table.setItem(row, column, item)

    def _style(self, rows: int, theme: Theme) -> None:
        table = self.table
        self.title.show_text("SCOREBOARD", theme)
        table.setRowCount(rows)
        table.verticalHeader().setDefaultSectionSize(theme.px(_ROW))
        table.horizontalHeader().setStyleSheet(
            f"QHeaderView::section {{ background: {theme.colour('panel').name()}; border: none;"
            f"border-bottom: 1px solid {theme.colour('line').name()}; color: {theme.colour('muted').name()};"
            f"padding: 0 3px; font-size: {theme.px(12)}px; }}"
        )
        table.horizontalHeader().setFixedHeight(theme.px(_HEADER))
        for index, column in enumerate(_COLUMNS):
            if column.width:
                table.setColumnWidth(index, theme.px(column.width))
        table.setFixedHeight(theme.px(_HEADER) + rows * theme.px(_ROW) + theme.px(_FOOT))

    def _pick(self, index: QModelIndex) -> None:
        self.lane_picked.emit(index.row())
