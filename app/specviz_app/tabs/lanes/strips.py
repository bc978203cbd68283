"""The shared text, with a strip under it for each lane."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from operator import lt

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from specviz.replay.lanes.differences import SharedText
from specviz.replay.lanes.moments import Lane
from specviz.replay.lanes.ranking import finished
from specviz.replay.prose.wording import visible
from specviz.scene.core.colours import MARKS
from specviz_app.ui.views.ink import LEFT, Ink, inset, painting, text_width
from specviz_app.ui.views.theme import Theme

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
        self._widths: list[float] = []
        self._basis: object = None
        self._measured: list[int] = []
        """How much of the shared text, and of each lane that differs, has been measured on that basis."""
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

    def _measure(self) -> int:
        """Widens the columns for the tokens that are new on show, and returns the first such position."""
        theme, text, px = self._theme, self._text, self._theme.px
        own = [(n, text.differences[n.name].position) for n in self._lanes if n.name in text.differences]
        lengths = [len(text.writers), *(lane.length for lane, _ in own)]
        runs = [lane.replay for lane in self._lanes]
        basis = theme, self.viewport().width(), runs, [(lane.name, since) for lane, since in own]
        if basis != self._basis or any(map(lt, lengths, self._measured)):
            self._basis, self._widths, self._measured = basis, [], [0, *(since for _, since in own)]
        first = len(self._widths)
        self._widths += [px(_NARROWEST)] * (max(lengths) - first)
        rows: list[tuple[Callable[[int], str], int, int]] = [(self._shared, _TEXT_SIZE, 8)]
        rows += [(partial(_label, lane), _OWN_SIZE, 22) for lane, _ in own]
        for (label, size, margin), done, length in zip(rows, self._measured, lengths, strict=True):
            for position in range(done, length):
                width = min(text_width(label(position), theme, size) + px(margin), px(260))
                self._widths[position], first = max(self._widths[position], width), min(first, position)
        self._measured = lengths
        return first

    def _lay_out(self, *, follow: bool) -> None:
        gutter, right = float(self._theme.px(_GUTTER)), self.viewport().width() - 2
        # Columns only widen, so the bands before the first that changed stay as they are.
        band = max(0, bisect_right(self._starts, self._measure()) - 1)
        del self._starts[band + 1 :], self._columns[self._starts[band] :]
        x = gutter
        for position in range(self._starts[band], len(self._widths)):
            if x + self._widths[position] > right and position > self._starts[-1]:
                self._starts.append(position)
                x = gutter
            self._columns.append((x, self._widths[position]))
            x += self._widths[position]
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
        start, stop = (*self._starts[band : band + 2], len(self._columns), len(self._columns))[:2]
        return range(start, stop)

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
        going = [bool(lane.replay) and not finished(lane) for lane in self._lanes]
        bands = self._fitting if any(going) else min(self._fitting, len(self._starts) - first)
        with painting(self.viewport(), self._theme) as ink:
            for row, band in enumerate(range(first, first + bands)):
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
                    elif going[index]:
                        self._paint_ahead(ink, lane, band, top)
                for position in self._positions(band):
                    self._paint_position(ink, position)

    def _paint_ahead(self, ink: Ink, lane: Lane, band: int, top: float) -> None:
        """The part of a strip that its lane has yet to write, as the race shows its track."""
        positions, left = self._positions(band), float(self._theme.px(_GUTTER))
        if lane.length >= positions.stop and band + 1 < len(self._starts):
            return
        if lane.length - 1 in positions:
            left = sum(self._columns[lane.length - 1])
        rail = QRectF(left, top + 1, self.viewport().width() - 2 - left, self._row - 2)
        ink.fill(rail, self._theme.tint("muted", 0.06))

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
