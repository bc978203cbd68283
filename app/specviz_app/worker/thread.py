"""The one thread that owns the models. It computes on demand, and never waits for an animation."""

import gc
import logging
import queue
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QObject, QThread, Signal

from specviz.decoding.fork import start_fork
from specviz.decoding.run import Run, start_run
from specviz.engines.servers.targets import is_served
from specviz.errors import Cancelled, SpecvizError, first_line
from specviz.progress import Progress
from specviz.trace.events import Committed, Event, Stopped
from specviz.trace.writer import TraceWriter
from specviz_app.ui.storage import Storage
from specviz_app.worker.collector import Collector
from specviz_app.worker.messages import (
    Begun,
    Demand,
    NeedsDownload,
    Produced,
    Settled,
    Start,
    Warnings,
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
        from specviz.engine import find_lanes, for_each, missing_downloads, warnings_of

        if any(map(is_served, start.lanes)) and not (start.work or start.fork):
            self._serve(start)
            return
        loaded: Sequence[LoadedLane | SpecvizError] = []
        if start.lanes:
            found = find_lanes(start.lanes, start.cancel)
            if (sizes := missing_downloads(found)) and not start.may_download:
                self.replied.emit(NeedsDownload(start.request, sizes))
                return
            loaded = self._load(start, found)
        else:
            # The work starts servers of its own, which need the room and the processor.
            self._displace_jobs()
            self._own_engine().release()
        if start.work:
            for item in start.work(loaded, partial(self._report, start), start.cancel):
                self.replied.emit(Yielded(start.request, item))
            self.replied.emit(Settled(start.request))
            return

        numbered = [
            ready if isinstance(ready, SpecvizError) else (lane, ready) for lane, ready in enumerate(loaded)
        ]
        self._settle(start, for_each(numbered, lambda pair: self._begin(start, *pair)), warnings_of(loaded))

    def _serve(self, start: Start) -> None:
        from specviz.engine import check_served_lanes, succeeded

        lanes, engine, report = (
            check_served_lanes(start.lanes),
            self._own_engine(),
            partial(self._report, start),
        )
        if len(lanes) > 1 or not engine.servers.holds(succeeded(lanes)):
            self._displace_jobs()
        stops, warnings = [threading.Event() for _ in lanes], list[str]()
        runs: Sequence[Run | SpecvizError]
        if len(lanes) == 1:
            run, warnings = engine.serve(succeeded(lanes)[0], report, start.cancel, stops[0])
            runs = [run]
        else:
            runs = engine.serve_in_turn(lanes, report, start.cancel)
        jobs = [
            run
            if isinstance(run, SpecvizError)
            else _Job(start.request, lane, Begun(run.header, stop), run.events)
            for lane, (run, stop) in enumerate(zip(runs, stops, strict=True))
        ]
        self._settle(start, jobs, warnings)

    def _settle(self, start: Start, jobs: Sequence[_Job | SpecvizError], warnings: Sequence[str]) -> None:
        from specviz.engine import succeeded

        self._jobs |= {(job.request, job.lane): job for job in succeeded(jobs)}
        # A comparison is autosaved as a whole, by its page.
        path, claim = self._storage.new_run() if len(jobs) == 1 else (None, None)
        begun = [job.begun if isinstance(job, _Job) else str(job) for job in jobs]
        self.replied.emit(Settled(start.request, begun, autosave=path))
        if warnings:
            self.replied.emit(Warnings(start.request, " ".join(warnings)))
        if path:
            (job,) = succeeded(jobs)
            try:
                job.autosave = TraceWriter(path, job.begun.header, claim)
            except SpecvizError as error:
                self._autosave_failed(job, error)

    def _load(
        self, start: Start, found: Sequence["Found | SpecvizError"]
    ) -> Sequence["LoadedLane | SpecvizError"]:
        engine, report = self._own_engine(), partial(self._report, start)
        self._collector.importing = not self._imported
        try:
            plans = engine.plan(found, report, start.cancel, prompts=start.work is None)
        finally:
            if not self._imported:
                # The libraries' objects live for good. Setting them aside keeps every collection short.
                gc.freeze()
            self._collector.importing = False
        self._imported = True
        # Only now that the new runs have passed their checks do the old ones give up their models.
        if not engine.holds(plans):
            self._displace_jobs()
        return engine.load(plans, report, start.cancel, release=not self._jobs)

    def _own_engine(self) -> "Engine":
        from specviz.engine import Engine

        self._engine = self._engine or Engine(quiet=True, collect_garbage=self._collector.collect_and_wait)
        return self._engine

    def _displace_jobs(self) -> None:
        for job in self._jobs.values():
            job.displaced = not job.begun.cancel.is_set()
        self._finish_jobs()

    def _begin(self, start: Start, lane: int, ready: "LoadedLane") -> _Job:
        settings, cancel = ready.settings, threading.Event()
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
        self.replied.emit(Warnings(job.request, message))

    def _finish_jobs(self) -> None:
        for job in self._jobs.values():
            job.begun.cancel.set()
        while self._take_turn():
            pass
