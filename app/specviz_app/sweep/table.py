"""A sortable table whose rows are worked out only when they are seen or sorted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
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

from specviz.analysis.sweep.columns import MEANINGS, Cell
from specviz_app.views.ink import literal
from specviz_app.views.theme import Theme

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


@dataclass
class Entry:
    make: Callable[[], Sequence[Cell]]
    role: str
    """The colour of its draft's cell."""
    subject: object = None
    """What choosing it stands for."""
    marked: bool = False

    @cached_property
    def cells(self) -> Sequence[Cell]:
        return self.make()


class _Model(QAbstractTableModel):
    def __init__(self, headings: Sequence[str], parent: QObject) -> None:
        super().__init__(parent)
        self.headings = headings
        self.entries: list[Entry] = []
        self.theme = Theme()
        self._given: Sequence[Entry] = ()
        self._column, self._order = -1, Qt.SortOrder.AscendingOrder

    def fill(self, entries: Sequence[Entry]) -> None:
        self._given = entries
        self.sort(self._column, self._order)

    def sort(self, column: int, /, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._column, self._order = column, order
        entries = list(self._given)
        if column >= 0:
            entries.sort(key=lambda e: e.cells[column].order, reverse=order == Qt.SortOrder.DescendingOrder)
        # A reset would lose the scroll position and the current row, so rows come and go at the end.
        had, has = len(self.entries), len(entries)
        if has > had:
            self.beginInsertRows(QModelIndex(), had, has - 1)
            self.entries = entries
            self.endInsertRows()
        elif has < had:
            self.beginRemoveRows(QModelIndex(), has, had - 1)
            self.entries = entries
            self.endRemoveRows()
        self.entries = entries
        if entries:
            self.dataChanged.emit(self.index(0, 0), self.index(has - 1, len(self.headings) - 1))

    def rowCount(self, /, parent: _Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.entries)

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
        entry, heading = self.entries[index.row()], self.headings[index.column()]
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

    def show_entries(self, entries: Sequence[Entry], theme: Theme) -> None:
        if theme != self._theme:
            self._theme = self.rows.theme = theme
            self.setFont(theme.font(13))
            self.rows.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(self._widths) - 1)
            self.verticalHeader().setMinimumSectionSize(1)
            self.verticalHeader().setDefaultSectionSize(theme.px(21))
            for column, width in enumerate(self._widths.values()):
                if width:
                    self.setColumnWidth(column, theme.px(width))
                else:
                    self.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        self.rows.fill(entries)

    def _clicked(self, index: QModelIndex) -> None:
        if LINK not in self._widths or self.rows.headings[index.column()] == LINK:
            self._choose(index)

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid() and (subject := self.rows.entries[index.row()].subject) is not None:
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
