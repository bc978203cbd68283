"""Connects the playback to its source: a trace file, or a live run on the worker."""

from itertools import count
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from specviz.models.progress import Progress
from specviz.replay.replay import Replay
from specviz.trace.events import Stopped
from specviz.trace.files import read_trace, write_trace
from specviz.trace.settings import Settings, checked
from specviz_app.collector import Collector
from specviz_app.messages import (
    Demand,
    Failed,
    Measured,
    NeedsDownload,
    Produced,
    Reply,
    Start,
    Started,
    Warned,
    Working,
)
from specviz_app.playback import Playback
from specviz_app.storage import Storage
from specviz_app.worker import Worker


class Session(QObject):
    working = Signal(object)
    """A `Progress`, while a run is starting."""
    download_needed = Signal(object)
    """Bytes by model name. Answer with `allow_download` or `cancel_start`."""
    settled = Signal()
    """A start is over, one way or another."""
    started = Signal()
    measured = Signal(object)
    """A `PassCosts`."""
    failed = Signal(str)
    warned = Signal(str)

    def __init__(self, storage: Storage, collector: Collector, parent: QObject) -> None:
        super().__init__(parent)
        self.playback = Playback(self)
        self.playback.demanded.connect(self._demand)
        self.path: Path | None = None
        """The file on show; None for a run made in this window."""
        self._worker = Worker(storage, collector, self)
        self._worker.replied.connect(self._receive)
        self._run_ids = count(1)
        self._starting: Start | None = None
        self._live: Start | None = None
        self._demanded = 0

    @property
    def starting(self) -> bool:
        return self._starting is not None

    def open(self, path: Path) -> None:
        trace = read_trace(path)
        self.cancel_start()
        self._cancel_live()
        self._live, self.path = None, path
        self.playback.load(Replay(trace.header, trace.events), live=False)

    def save(self, path: Path) -> None:
        if replay := self.playback.replay:
            write_trace(path, replay.header, replay.events)

    def start(self, settings: Settings, *, may_download: bool = False, measure: bool = False) -> None:
        """The run on show stays there, and can go on, until the new one is known to be sound."""
        request = Start(next(self._run_ids), checked(settings), may_download, measure)
        self.cancel_start()
        self.playback.pause()
        self._starting = request
        self.working.emit(Progress("Finding the models…"))
        self._worker.start()
        self._worker.send(request)

    def allow_download(self) -> None:
        if self._starting:
            self.start(self._starting.settings, may_download=True, measure=self._starting.measure)

    def cancel_start(self) -> None:
        if self._starting:
            self._starting.cancel.set()
            self._starting = None
            self.settled.emit()

    def stop(self) -> None:
        if self.starting:
            self.cancel_start()
        elif self._live:
            self._cancel_live()
            self.playback.run()
        else:
            self.playback.pause()

    def shut_down(self) -> None:
        """Ask the worker to end. It may be in a call that cannot be interrupted: see `wait`."""
        self.playback.pause()
        self.cancel_start()
        self._cancel_live()
        self._worker.send(None)

    def wait(self, milliseconds: int) -> bool:
        return self._worker.wait(milliseconds)

    def _cancel_live(self) -> None:
        if self._live:
            self._live.cancel.set()
            # Any request wakes the worker, which then sees the cancel.
            self._worker.send(Demand(self._live.run, 0))

    def _demand(self, events: int) -> None:
        if self._live and events != self._demanded:
            self._demanded = events
            self._worker.send(Demand(self._live.run, events))

    def _receive(self, reply: Reply) -> None:
        if self._live and reply.run == self._live.run:
            self._about_live_run(reply)
        elif self._starting and reply.run == self._starting.run:
            self._about_start(reply)

    def _about_live_run(self, reply: Reply) -> None:
        if isinstance(reply, Warned):
            self.warned.emit(reply.message)
        elif isinstance(reply, Produced):
            if isinstance(reply.event, Stopped):
                self._live = None
                if reply.event.reason == "error":
                    self.failed.emit(reply.event.message)
            self.playback.append(reply.event)

    def _about_start(self, reply: Reply) -> None:
        match reply:
            case Working():
                self.working.emit(reply.progress)
            case NeedsDownload():
                self.download_needed.emit(reply.sizes)
            case Failed():
                self.cancel_start()
                self.failed.emit(reply.message)
            case Measured():
                self.cancel_start()
                self.measured.emit(reply.costs)
            case Started():
                self._live, self._starting, self._demanded, self.path = self._starting, None, 0, None
                self.playback.load(Replay(reply.header), live=True)
                self.settled.emit()
                self.started.emit()
