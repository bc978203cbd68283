"""Opening and saving runs."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from specviz.errors import SpecvizError
from specviz.trace.files import SUFFIX
from specviz_app.controls.transport import add_action
from specviz_app.session import Session
from specviz_app.storage import Storage
from specviz_resources import FIRST_RECORDING

_FILTER = f"specviz runs (*{SUFFIX});;All files (*)"


class FileMenu(QObject):
    opened = Signal()
    failed = Signal(str)
    window_needed = Signal(object)
    """The path of a trace that should open in a window of its own."""

    def __init__(self, session: Session, storage: Storage, menu: QMenu, window: QWidget) -> None:
        super().__init__(window)
        self.folder = ""
        self._session, self._storage, self._window = session, storage, window
        add_action(menu, "&Open run…", self._ask_to_open, "Ctrl+O")
        self.recent = menu.addMenu("&Recent runs")
        self.recent.aboutToShow.connect(self._list_recent)
        add_action(menu, "Open the &example", partial(self.open, [FIRST_RECORDING]))
        add_action(menu, "&Save run…", self._ask_to_save, "Ctrl+S")

    def open(self, paths: Sequence[Path]) -> None:
        try:
            self._session.open(paths[0])
            self.opened.emit()
        except SpecvizError as error:
            self.failed.emit(str(error))
        for path in paths[1:]:
            self.window_needed.emit(path)

    def _ask_to_open(self) -> None:
        names, _ = QFileDialog.getOpenFileNames(self._window, "Open a run", self.folder, _FILTER)
        if names:
            self.folder = str(Path(names[0]).parent)
            self.open([Path(name) for name in names])

    def _ask_to_save(self) -> None:
        suggestion = str(Path(self.folder, f"run{SUFFIX}"))
        name, _ = QFileDialog.getSaveFileName(self._window, "Save the run", suggestion, _FILTER)
        if not name:
            return
        path = Path(name)
        # The dialog asked about overwriting this name, and no other.
        if not path.suffix and not path.with_suffix(SUFFIX).exists():
            path = path.with_suffix(SUFFIX)
        self.folder = str(path.parent)
        try:
            self._session.save(path)
        except SpecvizError as error:
            self.failed.emit(str(error))

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in self._storage.recent_runs():
            day, time, _ = path.stem.split(" ", 2)
            add_action(self.recent, f"{day}  {time[:8].replace('.', ':')}", partial(self.open, [path]))
        if self.recent.isEmpty():
            self.recent.addAction("Every live run is saved here").setEnabled(False)
