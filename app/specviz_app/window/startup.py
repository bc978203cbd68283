"""Starts the application, and ends it."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from specviz.plugins.loading import load_installed_plugins
from specviz_app.ui.crashes import Crashes
from specviz_app.ui.display import no_abort
from specviz_app.ui.storage import Storage
from specviz_app.window.window import Window
from specviz_app.worker.collector import Collector
from specviz_resources import ICON

if TYPE_CHECKING:
    from specviz_app.window.restart import Retry

_GRACE_MS = 900
_RESTARTED = "SPECVIZ_RESTARTED"


class Desktop:
    """The application and its windows."""

    def __init__(self) -> None:
        # The window needs the interpreter's lock many times a repaint, and by default waits 5 ms for each.
        sys.setswitchinterval(0.0005)
        with no_abort():
            self.app = QApplication(["specviz"])
        self.app.setWindowIcon(QIcon(str(ICON)))
        self.app.setDesktopFileName("specviz")
        self.app.setStyle("Fusion")
        font = self.app.font()
        font.setPixelSize(13)
        self.app.setFont(font)
        self.windows: list[Window] = []
        self._retry: Retry | None = None
        self._storage = Storage()
        self._collector = Collector(self.app)
        self.crashes = Crashes(self._storage.log, self.app)
        gc.freeze()

    def open(self, paths: Sequence[Path]) -> Window:
        problems = load_installed_plugins()
        window = Window(self._storage, self._collector)
        self.windows.append(window)
        window.files.window_needed.connect(lambda path: self.open([path]))
        window.dispatcher.worker.crashed.connect(self.crashes.report)
        window.plain_path.restart_needed.connect(self._restart)
        window.show()
        if problems:
            window.banner.show_warning(" ".join(problems))
        if paths:
            window.files.open(paths)
        if os.environ.pop(_RESTARTED, None):
            from specviz_app.window.restart import read_retry

            window.plain_path.carry_out(read_retry())
        return window

    def _restart(self, retry: "Retry") -> None:
        """The new process starts as this one ends, since only that frees a lost GPU's memory."""
        self._retry = retry
        self.app.closeAllWindows()

    def run(self) -> NoReturn:
        signal.signal(signal.SIGINT, lambda *_: self.app.closeAllWindows())
        self.crashes.install()
        code = self.app.exec()
        for window in self.windows:
            window.shut_down()
        for window in self.windows:
            if not window.dispatcher.worker.wait(_GRACE_MS):
                # One worker is stuck, so waiting for the others would only delay the exit.
                break
        if self._retry:
            from specviz_app.window.restart import start_successor

            start_successor(self._retry, _RESTARTED)
        sys.stdout.flush()
        sys.stderr.flush()
        # Every event is on disk already. The worker may be in a call that cannot be interrupted, and
        # tearing down torch takes seconds, so leave without joining it.
        os._exit(code)
