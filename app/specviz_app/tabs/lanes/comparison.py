"""The lanes on show, the moment that they are at, and every way of moving it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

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
from specviz.trace.comparisons import Failure
from specviz.trace.events import Committed, Stopped
from specviz.trace.header import RawTrace
from specviz.trace.settings import Settings
from specviz_app.tabs.lanes.autosave import Autosave, save_feeds
from specviz_app.ui.pacer import Appetite, Pacer, slowdown
from specviz_app.ui.storage import Storage
from specviz_app.worker.dispatcher import Dispatcher
from specviz_app.worker.feed import Feed
from specviz_app.worker.messages import UNPACED

_TOKEN_SECONDS, _SHORTEST_ROUND = 1 / 3, 0.1
"""A beat of Play by position; and how long a race's first round should last at least."""


class Comparison(Pacer[Moment]):
    started = Signal()

    def __init__(self, dispatcher: Dispatcher, storage: Storage, parent: QObject) -> None:
        super().__init__(Moment(racing=True), parent)
        self.feeds: list[Feed | Failure] = []
        self.path: Path | None = None
        self._dispatcher, self._storage = dispatcher, storage
        self._autosave: Autosave | None = None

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
        return self.path or (self._autosave.path if self._autosave else None)

    @property
    def slowed(self) -> float | None:
        """How many times slower than it ran Play shows the race. None if steps are evenly paced."""
        # A server's first round takes no time.
        firsts = [
            after.seconds
            for r in self.replays
            for span in r.rounds[: 1 + bool(r.header.server)]
            if r.timed and (after := span.metrics_after) and after.seconds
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

    def open(self, path: Path, lanes: Sequence[RawTrace | Failure]) -> None:
        self.show([Feed(Replay(n.header, n.events)) if isinstance(n, RawTrace) else n for n in lanes], path)
        self._note_file()
        self.to_end()

    def _note_file(self) -> None:
        for number, feed in enumerate(self.feeds):
            if isinstance(feed, Feed) and self.file:
                feed.file = self.file.absolute(), number

    def show(self, feeds: Sequence[Feed | Failure], path: Path | None = None) -> None:
        self._halt()
        self._end_autosave()
        before, self.feeds = self._running_feeds, list(feeds)
        for feed in self._running_feeds:
            feed.follow(self, partial(self._heard, feed))
        for feed in before:
            if feed not in self.feeds:
                feed.leave(self)
        self.path, self._autosave = path, Autosave(self.feeds, self._storage, self._dispatcher.warned.emit)
        self.jump(Moment(self.at.racing))

    def save(self, path: Path) -> None:
        save_feeds(path, self.feeds)

    def shut_down(self) -> None:
        self.pause()
        self._end_autosave()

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

    def _heard(self, feed: Feed) -> None:
        if self._autosave and isinstance(feed.replay.events[-1], Committed | Stopped):
            self._autosave.catch_up()
            if not self.live:
                self._autosave.finish()
            self._note_file()
        self.grew()

    def _end_autosave(self) -> None:
        if self._autosave:
            self._autosave.finish()
        self._autosave = None
