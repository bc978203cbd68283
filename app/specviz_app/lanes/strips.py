"""The shared text, with a strip under it for each lane."""

from bisect import bisect_right
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from specviz.replay.lanes.differences import SharedText
from specviz.replay.lanes.moments import Lane
from specviz.replay.prose.wording import visible
from specviz.scene.colours import MARKS
from specviz_app.views.ink import LEFT, Ink, inset, painting, text_width
from specviz_app.views.theme import Theme

_GUTTER, _TEXT, _GAP, _NARROWEST = 156, 27, 8, 20
_LOWEST, _TALLEST = 16, 24
_TEXT_SIZE, _OWN_SIZE = 19, 14


def _label(lane: Lane, position: int) -> str:
    token = lane.token(position)
    return visible(lane.replay.label(token.id), spaces=False).strip() or "·" if lane.replay and token else ""


def _brief(title: str) -> str:
    return ",".join(title.partition(": ")[0].split(",")[:2])


class Strips(QAbstractScrollArea):
    position_picked = Signal(int)
    lane_picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("The text, and where each lane's draft guessed it")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.selected = -1
        self._lanes: Sequence[Lane] = ()
        self._text, self._theme = SharedText((), {}), Theme()
        self._columns: list[tuple[float, float]] = []
        """The left edge and the width of each position."""
        self._starts = [0]
        """The first position of each band: a line of text and the strips under it."""

    def show_lanes(self, lanes: Sequence[Lane], text: SharedText, selected: int, theme: Theme) -> None:
        moved = selected != self.selected
        self._lanes, self._text, self.selected, self._theme = lanes, text, selected, theme
        self._lay_out(follow=moved)

    @property
    def _row(self) -> int:
        """As many bands as stay legible, and then rows as tall as those allow."""
        px, count = self._theme.px, max(1, len(self._lanes))
        room, fixed = self.viewport().height() + px(_GAP), px(_TEXT) + px(_GAP)
        bands = max(1, room // (fixed + count * px(_LOWEST)))
        return max(px(_LOWEST), min(px(_TALLEST), (room // bands - fixed) // count))

    @property
    def _band_height(self) -> int:
        return self._theme.px(_TEXT) + self._row * len(self._lanes) + self._theme.px(_GAP)

    def _shared(self, position: int) -> str:
        return _label(self._text.writers[position], position) if position < len(self._text.writers) else ""

    def _lay_out(self, *, follow: bool) -> None:
        theme, right = self._theme, self.viewport().width() - 2
        gutter = theme.px(_GUTTER)
        differing = [
            (lane, self._text.differences[lane.name].position)
            for lane in self._lanes
            if lane.name in self._text.differences
        ]
        self._columns, self._starts, x = [], [0], float(gutter)
        for position in range(max((lane.length for lane in self._lanes), default=0)):
            widths = [
                text_width(self._shared(position), theme, _TEXT_SIZE) + theme.px(8),
                theme.px(_NARROWEST),
            ]
            for lane, since in differing:
                if position >= since:
                    widths.append(text_width(_label(lane, position), theme, _OWN_SIZE) + theme.px(22))
            width = min(max(widths), theme.px(260))
            if x + width > right and position > self._starts[-1]:
                self._starts.append(position)
                x = gutter
            self._columns.append((x, width))
            x += width
        # Scrolling goes by whole bands, so that the text is never cut off from its strips.
        bar, fitting = self.verticalScrollBar(), self._fitting
        bar.setRange(0, max(0, len(self._starts) - fitting))
        bar.setPageStep(fitting)
        if follow:
            band = max(0, bisect_right(self._starts, self.selected) - 1)
            bar.setValue(min(band, max(bar.value(), band - fitting + 1)))
        self.viewport().update()

    @property
    def _fitting(self) -> int:
        return max(1, (self.viewport().height() + self._theme.px(_GAP)) // self._band_height)

    def _positions(self, band: int) -> range:
        return range(
            self._starts[band], self._starts[band + 1] if band + 1 < len(self._starts) else len(self._columns)
        )

    def cell(self, position: int, lane: int | None = None) -> QRectF:
        """Of one lane, or of the text."""
        (x, width), px = self._columns[position], self._theme.px
        top = (
            bisect_right(self._starts, position) - 1 - self.verticalScrollBar().value()
        ) * self._band_height + 1
        if lane is None:
            return QRectF(x, top, width, px(_TEXT))
        return QRectF(x, top + px(_TEXT) + lane * self._row, width, self._row)

    def paintEvent(self, event: QPaintEvent) -> None:
        first, px = self.verticalScrollBar().value(), self._theme.px
        with painting(self.viewport(), self._theme) as ink:
            for row, band in enumerate(range(first, min(len(self._starts), first + self._fitting))):
                for index, lane in enumerate(self._lanes):
                    top = row * self._band_height + 1 + px(_TEXT) + index * self._row
                    role = "rejected" if lane.failure else "muted" if lane.plain else "text"
                    ink.text(QRectF(0, top, px(_GUTTER), self._row), lane.name, role, 13, LEFT, bold=True)
                    indent = ink.width(lane.name, 13, bold=True) + px(7)
                    beside = QRectF(indent, top, px(_GUTTER - 6) - indent, self._row)
                    ink.text(beside, _brief(lane.title), "muted", 12, LEFT, smallest=11)
                    if lane.replay is None:
                        rest = QRectF(px(_GUTTER), top, self.viewport().width() - px(_GUTTER), self._row)
                        ink.text(rest, f"✕ {lane.failure}", "rejected", 12, LEFT)
                for position in self._positions(band):
                    self._paint_position(ink, position)

    def _paint_position(self, ink: Ink, position: int) -> None:
        head = self.cell(position)
        ink.text(inset(head, 2), self._shared(position), "text", _TEXT_SIZE)
        for index, lane in enumerate(self._lanes):
            if token := lane.token(position):
                cell, difference = self.cell(position, index), self._text.differences.get(lane.name)
                # A round is one unbroken bar, which ends with the target's own token.
                ends = token.fate != "accepted"
                strength = 0.12 if token.fate == "plain" else 0.3
                ink.fill(
                    cell.adjusted(0, 1, -self._theme.px(3) * ends, -1), self._theme.tint(token.fate, strength)
                )
                if difference is None or position < difference.position:
                    ink.text(cell, MARKS[token.fate], token.fate, 14, bold=True)
                    continue
                first = position == difference.position
                mark, role = ("≠", "rejected") if first else (MARKS[token.fate], token.fate)
                ink.text(inset(cell, 2), mark, role, 14 if first else 11, LEFT, bold=True)
                ink.text(
                    cell.adjusted(self._theme.px(14), 0, 0, 0),
                    _label(lane, position),
                    "text",
                    _OWN_SIZE,
                    LEFT,
                )
                if first:
                    ink.box(cell, None, self._theme.colour("rejected"), width=2, radius=2)
        if position == self.selected:
            whole = head.united(self.cell(position, len(self._lanes) - 1))
            ink.box(whole, None, self._theme.colour("text"), width=1.5, radius=3)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point: QPointF = event.position()
        row, y = divmod(int(point.y()), self._band_height)
        band, lane = (
            row + self.verticalScrollBar().value(),
            (y - self._theme.px(_TEXT)) // self._row,
        )
        if not (0 <= row < self._fitting and band < len(self._starts)):
            return
        if point.x() < self._theme.px(_GUTTER):
            if 0 <= lane < len(self._lanes):
                self.lane_picked.emit(lane)
        elif hits := [
            p for p in self._positions(band) if 0 <= point.x() - self._columns[p][0] < self._columns[p][1]
        ]:
            self.position_picked.emit(hits[0])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out(follow=True)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.viewport().update()
