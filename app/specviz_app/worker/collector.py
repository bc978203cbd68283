"""Runs the cyclic garbage collector on the GUI thread, and nowhere else.

Left alone, Python collects on whichever thread happens to allocate, and a Qt object that dies on the
worker crashes the process.
"""

import gc
import threading

from PySide6.QtCore import QObject, Qt, QTimer, Signal

_NEW_OBJECTS = 10_000


class Collector(QObject):
    _requested = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.importing = False
        """Set while torch is imported: walking its objects would stall the window, and free nothing."""
        self._requested.connect(self._collect, Qt.ConnectionType.QueuedConnection)
        self._timer = QTimer(self, interval=1000)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        gc.disable()

    def collect_and_wait(self) -> None:
        """For the worker, when it has let go of a model."""
        done = threading.Event()
        self._requested.emit(done)
        done.wait(2)

    def close(self) -> None:
        self._timer.stop()
        gc.enable()

    def _tick(self) -> None:
        if not self.importing and gc.get_count()[0] > _NEW_OBJECTS:
            gc.collect()

    def _collect(self, done: threading.Event) -> None:
        gc.collect()
        done.set()
