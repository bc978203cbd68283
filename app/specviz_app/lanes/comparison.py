"""The lanes on show, the moment that they are at, and every way of moving it."""

from collections.abc import Sequence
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
from specviz_app.shell.pacer import Appetite, Pacer, slowdown
from specviz_app.shell.storage import Storage
from specviz_app.worker.dispatcher import Dispatcher
from specviz_app.worker.feed import Feed
from specviz_app.worker.messages import UNPACED

_AUTOSAVE_MS = 2000
_TOKEN_SECONDS, _SHORTEST_ROUND = 1 / 3, 0.1
"""A beat of Play by position; and how long a race's first round should last at least."""


class Comparison(Pacer[Moment]):
    started = Signal()

    def __init__(self, dispatcher: Dispatcher, storage: Storage, parent: QObject) -> None:
        super().__init__(Moment(racing=True), parent)
        self.feeds: list[Feed | Failure] = []
        self.path: Path | None = None
        self._dispatcher, self._storage = dispatcher, storage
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
    def file(self) -> Path | None:
        """Where it can be opened again."""
        return self.path or (self._autosave_to and self._autosave_to[0])

    @property
    def slowed(self) -> float | None:
        """How many times slower than it ran Play shows the race. None if steps are evenly paced."""
        firsts = [
            after.seconds
            for r in self.replays
            if r.timed and r.rounds and (after := r.rounds[0].metrics_after)
        ]
        racing = self.true_time and self.at.racing and firsts
        return slowdown(min(firsts), _SHORTEST_ROUND) * self.pace if racing else None

    def lanes(self, moment: Moment | None = None) -> list[Lane]:
        return lanes_at([f.replay if isinstance(f, Feed) else f for f in self.feeds], moment or self.at)

    def start(self, lanes: Sequence[Settings]) -> None:
        def begun(feeds: list[Feed | Failure]) -> None:
            self.show(feeds)
            self.started.emit()

        self.pause()
        self._dispatcher.start(lanes, begun)

    def open(self, path: Path, lanes: Sequence[Trace | Failure]) -> None:
        self.show([Feed(Replay(n.header, n.events)) if isinstance(n, Trace) else n for n in lanes], path)
        self._note_file()
        self.to_end()

    def _note_file(self) -> None:
        for number, feed in enumerate(self.feeds):
            if isinstance(feed, Feed) and self.file:
                feed.file = self.file.absolute(), number

    def show(self, feeds: Sequence[Feed | Failure], path: Path | None = None) -> None:
        self._halt()
        self._flush()
        before, self.feeds = self._running_feeds, list(feeds)
        for feed in self._running_feeds:
            feed.follow(self, self.grew)
        for feed in before:
            if feed not in self.feeds:
                feed.leave(self)
        self.path, self._autosave_to, self._autosaving = path, None, True
        self.jump(Moment(self.at.racing))

    def save(self, path: Path) -> None:
        lanes = [
            Trace(f.replay.header, tuple(f.replay.events)) if isinstance(f, Feed) else f for f in self.feeds
        ]
        write_comparison(path, lanes)

    def shut_down(self) -> None:
        self.pause()
        self._flush()
        self._autosaving, self._autosave_to = False, None

    def set_racing(self, racing: bool) -> None:
        if racing != self.at.racing:
            self.jump(realigned(self.replays, self.at))

    def to_start(self) -> None:
        self.jump(Moment(self.at.racing))

    def to_end(self) -> None:
        self.jump(latest(self.replays, self.at.racing))

    def back(self, steps: int = 1) -> None:
        moment = self.at
        for _ in range(steps):
            moment = preceding(self.replays, moment)
        self.jump(moment)

    def stop(self) -> None:
        if not self.live:
            self.pause()
            return
        for feed in self._running_feeds:
            feed.stop()
        self.run()

    def _following(self) -> Moment | None:
        return None if lagging(self.replays, self.at) else following(self.replays, self.at)

    def _seconds(self, before: Moment) -> float:
        slowed = self.slowed
        return _TOKEN_SECONDS if slowed is None else (self.at.at - before.at) * slowed / self.pace

    def _demand(self, appetite: Appetite) -> None:
        behind = lagging(self.replays, self.at)
        for feed in self._running_feeds:
            if appetite in ("nothing", "all"):
                feed.demand(self, UNPACED if appetite == "all" else 0)
            elif self.waiting and feed.replay in behind:
                feed.demand(self, len(feed.replay.events) + 1)

    def grew(self) -> None:
        if not self._autosave.isActive():
            self._autosave.start()
        super().grew()
        if not self.live:
            self._flush()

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
            self._note_file()
        except SpecvizError as error:
            self._autosaving = False
            self._dispatcher.warned.emit(
                f"This comparison is not being autosaved; keep it with File ▸ Save. {error}"
            )
        self._autosave.setInterval(max(_AUTOSAVE_MS, round(100_000 * (perf_counter() - started))))
