"""Runs the cyclic garbage collector on the GUI thread, and nowhere else.

Left alone, Python collects on whichever thread happens to allocate, and a Qt object that dies on the
worker crashes the process.
"""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QObject, Qt, QTimer, Signal

_NEW_OBJECTS = 10_000
"""A collection is due once this many objects have been made since the last."""
_CHECK_EVERY_MS = 1000
_LONGEST_WAIT_SECONDS = 2


class Collector(QObject):
    _requested = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._importing = False
        self._requested.connect(self._collect, Qt.ConnectionType.QueuedConnection)
        self._timer = QTimer(self, interval=_CHECK_EVERY_MS)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        gc.disable()

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Collect nothing while a large library is imported. It would stall the window, and free nothing."""
        self._importing = True
        try:
            yield
        finally:
            # The library's objects live for good. Setting them aside keeps every collection short.
            gc.freeze()
            self._importing = False

    def collect_and_wait(self) -> None:
        """Have the GUI thread collect now. The worker calls this when it has let go of a model."""
        done = threading.Event()
        self._requested.emit(done)
        done.wait(_LONGEST_WAIT_SECONDS)

    def close(self) -> None:
        self._timer.stop()
        gc.enable()

    def _tick(self) -> None:
        if not self._importing and gc.get_count()[0] > _NEW_OBJECTS:
            gc.collect()

    def _collect(self, done: threading.Event) -> None:
        gc.collect()
        done.set()
