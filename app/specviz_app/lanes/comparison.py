"""The lanes on show, the moment that they are at, and every way of moving it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter

from PySide6.QtCore import QObject, QTimer, Signal

from specviz.errors import SpecvizError
from specviz.replay.lanes.moments import (
    Lane,
    Moment,
    following,
    lagging,
    lanes_at,
    latest,
    preceding,
    realigned,
)
from specviz.replay.replay import Replay
from specviz.trace.claims import Claim
from specviz.trace.comparisons import Failure, write_comparison
from specviz.trace.header import Trace
from specviz.trace.settings import Settings
from specviz_app.shell.storage import Storage
from specviz_app.worker.dispatcher import Dispatcher
from specviz_app.worker.feed import Feed
from specviz_app.worker.messages import UNPACED

Goal = Callable[[Moment], bool]
_RUNNING_REPAINT_MS, _AUTOSAVE_MS = 200, 2000
_TOKENS_A_BEAT = 3


class Comparison(QObject):
    changed = Signal()
    started = Signal()

    def __init__(self, dispatcher: Dispatcher, storage: Storage, parent: QObject) -> None:
        super().__init__(parent)
        self.feeds: list[Feed | Failure] = []
        self.moment = Moment()
        self.path: Path | None = None
        self.running = False
        self._dispatcher, self._storage = dispatcher, storage
        self._goal: Goal | None = None
        self._pace = QTimer(self, interval=1000 // _TOKENS_A_BEAT)
        self._pace.timeout.connect(self._tick)
        self._throttle = QTimer(self, interval=_RUNNING_REPAINT_MS, singleShot=True)
        self._throttle.timeout.connect(self.changed)
        self._autosave_to: tuple[Path, Claim] | None = None
        self._autosave = QTimer(self, interval=_AUTOSAVE_MS, singleShot=True)
        self._autosave.timeout.connect(self._keep)
        self._autosaving = True

    @property
    def replays(self) -> list[Replay]:
        return [feed.replay for feed in self._running_feeds]

    @property
    def _running_feeds(self) -> list[Feed]:
        return [feed for feed in self.feeds if isinstance(feed, Feed)]

    @property
    def live(self) -> bool:
        return any(feed.live for feed in self._running_feeds)

    @property
    def playing(self) -> bool:
        return self._pace.isActive()

    @property
    def waiting(self) -> bool:
        return self._goal is not None

    @property
    def can_advance(self) -> bool:
        return self.live or following(self.replays, self.moment) is not None

    def lanes(self, moment: Moment | None = None) -> list[Lane]:
        return lanes_at([f.replay if isinstance(f, Feed) else f for f in self.feeds], moment or self.moment)

    def start(self, lanes: Sequence[Settings]) -> None:
        def begun(feeds: list[Feed | Failure]) -> None:
            self.show(feeds)
            self.started.emit()

        self.pause()
        self._dispatcher.start(lanes, begun)

    def open(self, path: Path, lanes: Sequence[Trace | Failure]) -> None:
        self.show([Feed(Replay(n.header, n.events)) if isinstance(n, Trace) else n for n in lanes], path)
        self.to_end()

    def show(self, feeds: Sequence[Feed | Failure], path: Path | None = None) -> None:
        self._halt()
        self._flush()
        before, self.feeds = self._running_feeds, list(feeds)
        for feed in self._running_feeds:
            feed.follow(self, self._grew)
        for feed in before:
            if feed not in self.feeds:
                feed.leave(self)
        self.path, self._autosave_to, self._autosaving = path, None, True
        self.jump(Moment(self.moment.racing))

    def save(self, path: Path) -> None:
        lanes = [
            Trace(f.replay.header, tuple(f.replay.events)) if isinstance(f, Feed) else f for f in self.feeds
        ]
        write_comparison(path, lanes)

    def shut_down(self) -> None:
        self.pause()
        self._flush()
        self._autosaving, self._autosave_to = False, None

    def set_pace(self, seconds: float) -> None:
        self._pace.setInterval(round(seconds * 1000 / _TOKENS_A_BEAT))

    def set_racing(self, racing: bool) -> None:
        if racing != self.moment.racing:
            self.jump(realigned(self.replays, self.moment))

    def jump(self, moment: Moment) -> None:
        self._halt()
        self.moment = moment
        self.changed.emit()

    def to_start(self) -> None:
        self.jump(Moment(self.moment.racing))

    def to_end(self) -> None:
        self.jump(latest(self.replays, self.moment.racing))

    def back(self, steps: int = 1) -> None:
        moment = self.moment
        for _ in range(steps):
            moment = preceding(self.replays, moment)
        self.jump(moment)

    def step(self, steps: int = 1) -> None:
        # Presses made while a pass is being computed all count.
        earlier, left = None if self.playing or self.running else self._goal, iter(range(steps, 0, -1))

        def reached(moment: Moment) -> bool:
            nonlocal earlier
            if earlier:
                earlier = None if earlier(moment) else earlier
                return False
            return next(left) == 1

        self.seek(reached)

    def seek(self, goal: Goal) -> None:
        self._halt()
        self._goal = goal
        self._pursue()

    def run(self) -> None:
        self._halt()
        self.running, self._goal = True, lambda _: False
        self._pursue()
        self.changed.emit()

    def toggle_play(self) -> None:
        if self.playing or self.running:
            self.pause()
            return
        if not self.can_advance:
            self.to_start()
        self._halt()
        self._pace.start()
        self._tick()

    def pause(self) -> None:
        self._halt()
        self.changed.emit()

    def stop(self) -> None:
        if not self.live:
            self.pause()
            return
        for feed in self._running_feeds:
            feed.stop()
        self.run()

    def _tick(self) -> None:
        if not self.waiting:
            self._goal = lambda _: True
            self._pursue()

    def _halt(self) -> None:
        self._pace.stop()
        self._goal, self.running = None, False
        for feed in self._running_feeds:
            feed.demand(self, 0)

    def _grew(self) -> None:
        if not self._autosave.isActive():
            self._autosave.start()
        if self._goal:
            self._pursue()
        elif not self._throttle.isActive():
            self._throttle.start()
        if not self.live:
            self._flush()

    def _pursue(self) -> None:
        replays, before = self.replays, self.moment
        while self._goal and not (behind := lagging(replays, self.moment)):
            moment = following(replays, self.moment)
            if moment is None:
                self._halt()
                self.changed.emit()
                return
            self.moment = moment
            if self._goal(moment):
                self._goal = None
        for feed in self._running_feeds:
            if self.running or (self._goal and feed.replay in behind):
                feed.demand(self, UNPACED if self.running else len(feed.replay.events) + 1)
        if not self.running and self.moment != before:
            self.changed.emit()
        elif not self._throttle.isActive():
            self._throttle.start()

    def _flush(self) -> None:
        if self._autosave.isActive():
            self._autosave.stop()
            self._keep()

    def _keep(self) -> None:
        """The whole file is written again, so a long comparison is saved less often."""
        if not self._autosaving:
            return
        started = perf_counter()
        try:
            self._autosave_to = self._autosave_to or self._storage.new_run()
            self.save(self._autosave_to[0])
        except SpecvizError as error:
            self._autosaving = False
            self._dispatcher.warned.emit(
                f"This comparison is not being autosaved; keep it with File ▸ Save. {error}"
            )
        self._autosave.setInterval(max(_AUTOSAVE_MS, round(100_000 * (perf_counter() - started))))
