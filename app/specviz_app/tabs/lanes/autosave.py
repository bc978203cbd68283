"""Keeps the comparison on show among the recent runs, a round at a time."""

from collections.abc import Callable, Sequence
from pathlib import Path

from specviz.errors import SpecvizError
from specviz.trace.claims import Claim
from specviz.trace.comparisons import Failure, write_comparison
from specviz.trace.growing import GrowingComparison
from specviz.trace.header import RawTrace
from specviz_app.ui.storage import Storage
from specviz_app.worker.feed import Feed


def save_feeds(path: Path, feeds: Sequence[Feed | Failure]) -> None:
    lanes = [RawTrace(f.replay.header, tuple(f.replay.events)) if isinstance(f, Feed) else f for f in feeds]
    write_comparison(path, lanes)


class Autosave:
    """After a failure it warns once, and writes no more."""

    def __init__(
        self, feeds: Sequence[Feed | Failure], storage: Storage, warn: Callable[[str], None]
    ) -> None:
        self._feeds, self._storage, self._warn = feeds, storage, warn
        self.path: Path | None = None
        """Set once there is a file."""
        self._place: tuple[Path, Claim] | None = None
        self._growing: GrowingComparison | None = None

    def catch_up(self) -> None:
        if self._place is None:
            self._place = self._storage.new_run()
            lanes = [(f.replay.header, f.replay.events) if isinstance(f, Feed) else f for f in self._feeds]
            self._growing = GrowingComparison(self._place[0], lanes)
        if growing := self._growing:
            self._attempt(lambda _: growing.catch_up())

    def finish(self) -> None:
        """Writes it once more, without the room to grow."""
        if self._growing:
            self._growing.close()
            self._growing = None
            self._attempt(lambda path: save_feeds(path, self._feeds))

    def _attempt(self, write: Callable[[Path], None]) -> None:
        assert self._place
        try:
            write(self._place[0])
            self.path = self._place[0]
        except SpecvizError as error:
            self._growing = None
            self._warn(f"This comparison is not being autosaved; keep it with File ▸ Save. {error}")
