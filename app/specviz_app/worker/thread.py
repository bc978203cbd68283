"""The one thread that owns the models. It computes on demand, and never waits for an animation."""

import gc
import logging
import queue
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Event as Flag
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QObject, QThread, Signal

from specviz.decoding.fork import start_fork
from specviz.decoding.run import start_run
from specviz.errors import Cancelled, SpecvizError, first_line
from specviz.models.progress import Progress
from specviz.trace.events import Committed, Event, Stopped
from specviz.trace.writer import TraceWriter
from specviz_app.shell.storage import Storage
from specviz_app.worker.collector import Collector
from specviz_app.worker.messages import (
    Begun,
    Demand,
    NeedsDownload,
    Produced,
    Settled,
    Start,
    Warned,
    Working,
    Yielded,
)

if TYPE_CHECKING:
    from specviz.engine import Engine, Found, LoadedLane

_log = logging.getLogger(__name__)


@dataclass
class _Job:
    request: int
    lane: int
    begun: Begun
    events: Iterator[Event]
    autosave: TraceWriter | None = None
    produced: int = 0
    wanted: int = 0
    tokens: int = 0
    displaced: bool = False

    @property
    def due(self) -> bool:
        return self.produced < self.wanted or self.begun.cancel.is_set()


class Worker(QThread):
    replied = Signal(object)
    """Carries a `Reply`. Any narrower type would have Qt convert dicts and cut integers to 32 bits."""
    crashed = Signal(object)
    """An exception that no message of ours explains."""

    def __init__(self, storage: Storage, collector: Collector, parent: QObject) -> None:
        super().__init__(parent)
        self._storage = storage
        self._collector = collector
        self._requests: queue.SimpleQueue[Start | Demand | None] = queue.SimpleQueue()
        self._engine: Engine | None = None
        self._imported = False
        self._jobs: dict[tuple[int, int], _Job] = {}

    def send(self, request: Start | Demand | None) -> None:
        """None ends the thread."""
        self._requests.put(request)

    def run(self) -> None:
        while True:
            if self._requests.empty() and self._take_turn():
                continue
            request = self._requests.get()
            if request is None:
                self._finish_jobs()
                self._engine = None
                return
            if isinstance(request, Start):
                self._try_to_start(request)
            elif (request.request, request.lane) in self._jobs:
                self._jobs[request.request, request.lane].wanted = request.events

    def _take_turn(self) -> bool:
        """The lane with the least text goes next, so that a busy spell on the machine slows all alike."""
        due = [job for job in self._jobs.values() if job.due]
        if due:
            self._produce(min(due, key=lambda job: (not job.begun.cancel.is_set(), job.tokens)))
        return bool(due)

    def _try_to_start(self, start: Start) -> None:
        try:
            if start.cancel.is_set():
                raise Cancelled
            self._start(start)
        except Cancelled:
            self.replied.emit(Settled(start.request))
        except SpecvizError as error:
            self.replied.emit(Settled(start.request, failure=str(error)))
        except Exception as error:
            message = f"The work could not be done ({type(error).__name__}: {first_line(error)})."
            self.replied.emit(Settled(start.request, failure=message))
            self.crashed.emit(error)

    def _report(self, start: Start, progress: Progress) -> None:
        self.replied.emit(Working(start.request, progress))

    def _start(self, start: Start) -> None:
        from specviz.engine import find_lanes, for_each, missing_downloads, succeeded, warnings_of

        found = find_lanes(start.lanes, start.cancel)
        if (sizes := missing_downloads(found)) and not start.may_download:
            self.replied.emit(NeedsDownload(start.request, sizes))
            return
        loaded = self._load(start, found)
        if start.work:
            for item in start.work(loaded, partial(self._report, start), start.cancel):
                self.replied.emit(Yielded(start.request, item))
            self.replied.emit(Settled(start.request))
            return

        numbered = [
            ready if isinstance(ready, SpecvizError) else (lane, ready) for lane, ready in enumerate(loaded)
        ]
        jobs = for_each(numbered, lambda pair: self._begin(start, *pair))
        self._jobs |= {(job.request, job.lane): job for job in succeeded(jobs)}
        # A comparison is autosaved as a whole, by its page.
        path, claim = self._storage.new_run() if len(jobs) == 1 else (None, None)
        begun = [job.begun if isinstance(job, _Job) else str(job) for job in jobs]
        self.replied.emit(Settled(start.request, begun, autosave=path))
        if warnings := warnings_of(loaded):
            self.replied.emit(Warned(start.request, " ".join(warnings)))
        if path:
            (job,) = succeeded(jobs)
            try:
                job.autosave = TraceWriter(path, job.begun.header, claim)
            except SpecvizError as error:
                self._autosave_failed(job, error)

    def _load(
        self, start: Start, found: Sequence["Found | SpecvizError"]
    ) -> Sequence["LoadedLane | SpecvizError"]:
        from specviz.engine import Engine

        report = partial(self._report, start)
        self._engine = self._engine or Engine(quiet=True, collect_garbage=self._collector.collect_and_wait)
        self._collector.importing = not self._imported
        try:
            plans = self._engine.plan(found, report, start.cancel, prompts=start.work is None)
        finally:
            if not self._imported:
                # The libraries' objects live for good. Setting them aside keeps every collection short.
                gc.freeze()
            self._collector.importing = False
        self._imported = True
        # Only now that the new runs have passed their checks do the old ones give up their models.
        if not self._engine.holds(plans):
            for job in self._jobs.values():
                job.displaced = not job.begun.cancel.is_set()
            self._finish_jobs()
        return self._engine.load(plans, report, start.cancel, release=not self._jobs)

    def _begin(self, start: Start, lane: int, ready: "LoadedLane") -> _Job:
        settings, cancel = ready.settings, Flag()
        setup = ready.setup()
        if start.fork:
            self._report(start, Progress("Bringing the caches to that round…"))
            # Catching up takes a while, so the start's Cancel has to reach it.
            cancel = start.cancel
        run = (
            start_fork(start.fork, settings, setup, cancel)
            if start.fork
            else start_run(settings, setup, cancel)
        )
        return _Job(start.request, lane, Begun(run.header, cancel), run.events)

    def _produce(self, job: _Job) -> None:
        event = next(job.events)
        if job.displaced and isinstance(event, Stopped) and event.reason == "cancelled":
            event = replace(event, message="The run was stopped, since other models were loaded.")
        job.produced += 1
        job.tokens += len(event.tokens) if isinstance(event, Committed) else 0
        try:
            if job.autosave:
                job.autosave.append(event)
        except Exception as error:
            self._autosave_failed(job, error)
        if isinstance(event, Stopped):
            del self._jobs[job.request, job.lane]
        self.replied.emit(Produced(job.request, job.lane, event))

    def _autosave_failed(self, job: _Job, error: Exception) -> None:
        _log.debug("Autosave failed", exc_info=True)
        job.autosave = None
        message = f"This run is not being autosaved; keep it with File ▸ Save. {error}"
        self.replied.emit(Warned(job.request, message))

    def _finish_jobs(self) -> None:
        for job in self._jobs.values():
            job.begun.cancel.set()
        while self._take_turn():
            pass
