"""Connects the stepper's playback to its source: a recording, or a live run on the worker."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from specviz.engines.base import LoadedLane, succeeded
from specviz.engines.registry import require_logits
from specviz.errors import SpecvizError
from specviz.progress import Report
from specviz.replay.costs import PassCosts
from specviz.replay.replay import Replay
from specviz.trace.comparisons import Failure
from specviz.trace.files import read_trace, write_trace
from specviz.trace.header import RawTrace
from specviz.trace.settings import Settings, checked
from specviz_app.tabs.step.playback import Playback
from specviz_app.ui.page import Goal
from specviz_app.worker.dispatcher import Dispatcher
from specviz_app.worker.feed import Feed
from specviz_app.worker.messages import Start
from specviz_resources import FIRST_RECORDING


def _pass_costs(
    loaded: Sequence[LoadedLane | SpecvizError], report: Report, cancel: threading.Event
) -> Iterator[PassCosts]:
    yield succeeded(loaded)[0].measure_pass_costs(report, cancel)


class RunSource(QObject):
    started = Signal()
    shown = Signal()
    failed = Signal(str, str)
    """Carries why the run failed, and the traceback if it has one."""
    measured = Signal(object)
    """Carries a `PassCosts`."""

    def __init__(self, dispatcher: Dispatcher, parent: QObject) -> None:
        super().__init__(parent)
        self.playback = Playback(self)
        self.playback.demanded.connect(self._demand)
        self.path: Path | None = None
        """The file on show; None for a run made in this window, or a lane."""
        self.feed: Feed | None = None
        self._dispatcher = dispatcher
        self._start: Start | None = None

    def open(self, path: Path, trace: RawTrace | None = None, lane: int | None = None) -> None:
        """Show a recording. If the file is a comparison, `lane` says which of its runs `trace` is."""
        trace = trace or read_trace(path)
        feed = Feed(Replay(trace.header, trace.events))
        feed.file = path.absolute(), lane or 0
        self.show(feed, path if lane is None else None)

    def open_example(self) -> None:
        self.open(FIRST_RECORDING)

    def show(self, feed: Feed, path: Path | None = None) -> None:
        if self._start:
            self._dispatcher.cancel_start(self._start)
        if self.feed and self.feed is not feed:
            self.feed.leave(self)
        self.feed = feed
        self.path = path
        feed.follow(self, self._grew)
        self.playback.load(feed.replay)
        self.shown.emit()

    def save(self, path: Path) -> None:
        if replay := self.playback.replay:
            write_trace(path, replay.header, replay.events)

    def start(
        self,
        settings: Settings,
        *,
        may_download: bool = False,
        caveat: str | None = None,
        goal: Goal | None = None,
    ) -> None:
        """Begin a run. The one on show stays, and can go on, until the new one has passed its checks."""
        lanes = [checked(settings)]
        self.playback.pause()
        begun = partial(self._begun, caveat, goal)
        self._start = self._dispatcher.start(lanes, begun, may_download=may_download)

    def measure(self, settings: Settings) -> None:
        require_logits(settings, "Timing single passes")
        self.playback.pause()
        self._dispatcher.perform([settings], _pass_costs, self.measured.emit, lambda: None)

    def stop(self) -> None:
        if self.feed and self.feed.live:
            self.feed.stop()
            self.playback.run()
        else:
            self.playback.pause()

    def _begun(self, caveat: str | None, goal: Goal | None, lanes: list[Feed | Failure]) -> None:
        assert isinstance(lanes[0], Feed)
        self.show(lanes[0])
        self.started.emit()
        if goal:
            self.playback.seek(partial(goal, lanes[0].replay))
        if caveat:
            self._dispatcher.warned.emit(caveat)

    def _demand(self, events: int) -> None:
        if self.feed:
            self.feed.demand(self, events)

    def _grew(self) -> None:
        stopped = self.feed and self.feed.replay.stopped
        if stopped and stopped.reason == "error":
            self.failed.emit(stopped.message, stopped.details)
        self.playback.grew()
