"""A sortable table whose rows are worked out only when they are seen or sorted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QHeaderView, QTableView

from specviz.sweep.rows import MEANINGS, Cell
from specviz_app.ui.views.ink import literal
from specviz_app.ui.views.theme import Theme

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
_MOVES = (
    Qt.Key.Key_Left,
    Qt.Key.Key_Right,
    Qt.Key.Key_Up,
    Qt.Key.Key_Down,
    Qt.Key.Key_PageUp,
    Qt.Key.Key_PageDown,
    Qt.Key.Key_S,
)
_FALLING = Qt.SortOrder.DescendingOrder
LINK = "Open"


@dataclass(frozen=True)
class Entry:
    cells: Sequence[Cell]
    role: str
    """The colour of its draft's cell."""
    subject: object = None
    """What choosing it stands for."""
    marked: bool = False


@dataclass(frozen=True)
class Listing:
    count: int
    entry: Callable[[int], Entry]
    orders: Callable[[int], Sequence[Any]] | None = None
    """What to sort a column by, where making every entry would take too long."""


class _Model(QAbstractTableModel):
    def __init__(self, headings: Sequence[str], parent: QObject) -> None:
        super().__init__(parent)
        self.headings = headings
        self.theme = Theme()
        self._numbers: Sequence[int] = ()
        self._column, self._order = -1, Qt.SortOrder.AscendingOrder
        self._listing = Listing(0, lambda _: Entry((), ""))
        self._entry = self._listing.entry

    def entry(self, row: int) -> Entry:
        return self._entry(self._numbers[row])

    def fill(self, listing: Listing) -> None:
        self._listing, self._entry = listing, cache(listing.entry)
        self.sort(self._column, self._order)

    def sort(self, column: int, /, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._column, self._order = column, order
        numbers, orders = list(range(self._listing.count)), self._listing.orders
        if column >= 0:
            keys = orders(column) if orders else [self._entry(n).cells[column].order for n in numbers]
            numbers.sort(key=keys.__getitem__, reverse=order == _FALLING)
        # A reset would lose the scroll position and the current row, so rows come and go at the end.
        had, has = len(self._numbers), len(numbers)
        if has > had:
            self.beginInsertRows(QModelIndex(), had, has - 1)
            self._numbers = numbers
            self.endInsertRows()
        elif has < had:
            # Qt may ask for the old rows meanwhile, and the new listing lacks some of their numbers.
            self._numbers = [0] * had
            self.beginRemoveRows(QModelIndex(), has, had - 1)
            self._numbers = numbers
            self.endRemoveRows()
        self._numbers = numbers
        if numbers:
            self.dataChanged.emit(self.index(0, 0), self.index(has - 1, len(self.headings) - 1))

    def rowCount(self, /, parent: _Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self._numbers)

    def columnCount(self, /, parent: _Index | None = None) -> int:
        return len(self.headings)

    def headerData(self, section: int, orientation: Qt.Orientation, /, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return self.headings[section]
        if role == _Role.FontRole:
            return self.theme.font(12, bold=True)
        return (
            MEANINGS.get(self.headings[section % len(self.headings)]) if role == _Role.ToolTipRole else None
        )

    def data(self, index: _Index, /, role: int = _Role.DisplayRole) -> Any:
        entry, heading = self.entry(index.row()), self.headings[index.column()]
        if role == _Role.DisplayRole:
            return " ".join(entry.cells[index.column()].text[:300].split())
        if role == _Role.ToolTipRole:
            return literal(entry.cells[index.column()].text[:1000])
        if role == _Role.ForegroundRole:
            return self.theme.ink({"Draft": entry.role, LINK: "target"}.get(heading, "text"))
        if role == _Role.BackgroundRole and entry.marked:
            return self.theme.tint("muted", 0.13)
        return None


class Table(QTableView):
    chosen = Signal(object)
    """An entry's subject: on Enter, or on a click (in the `LINK` column, if there is one)."""

    def __init__(self, name: str, widths: dict[str, int]) -> None:
        """Columns go by their headings. A width of 0 takes the room that is left."""
        super().__init__()
        self._widths = widths
        self._theme: Theme | None = None
        self.rows = _Model(list(widths), self)
        self.setModel(self.rows)
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.setSortingEnabled(True)
        self.clicked.connect(self._clicked)

    def show_listing(self, listing: Listing, renamed: Mapping[str, str], theme: Theme) -> None:
        headings = [renamed.get(heading, heading) for heading in self._widths]
        if (theme, headings) != (self._theme, self.rows.headings):
            self._theme = self.rows.theme = theme
            self.rows.headings = headings
            self.setFont(theme.font(13))
            self.rows.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(self._widths) - 1)
            self.verticalHeader().setMinimumSectionSize(1)
            self.verticalHeader().setDefaultSectionSize(theme.px(21))
            for column, width in enumerate(self._widths.values()):
                if width:
                    self.setColumnWidth(column, theme.px(width))
                else:
                    self.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        self.rows.fill(listing)

    def _clicked(self, index: QModelIndex) -> None:
        if LINK not in self._widths or self.rows.headings[index.column()] == LINK:
            self._choose(index)

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid() and (subject := self.rows.entry(index.row()).subject) is not None:
            self.chosen.emit(subject)

    def event(self, event: QEvent) -> bool:
        # The window's shortcuts would otherwise take the keys that move through a table.
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            event.setAccepted(event.key() in _MOVES)
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ENTER:
            self._choose(self.currentIndex())
        elif event.key() == Qt.Key.Key_S and self.currentIndex().isValid():
            header, column = self.horizontalHeader(), self.currentIndex().column()
            falling = (header.sortIndicatorSection(), header.sortIndicatorOrder()) == (column, _FALLING)
            self.sortByColumn(column, Qt.SortOrder.AscendingOrder if falling else _FALLING)
        else:
            super().keyPressEvent(event)
