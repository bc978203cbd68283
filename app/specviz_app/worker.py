"""The one thread that owns the models. It computes on demand, and never waits for an animation."""

import gc
import logging
import queue
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QThread, Signal

from specviz.errors import Cancelled, SpecvizError, first_line
from specviz.models.progress import Progress
from specviz.trace.events import Event, Stopped
from specviz.trace.files import TraceWriter
from specviz_app.collector import Collector
from specviz_app.messages import (
    Demand,
    Failed,
    Measured,
    NeedsDownload,
    Produced,
    Start,
    Started,
    Warned,
    Working,
)
from specviz_app.storage import Storage

if TYPE_CHECKING:
    from specviz.engine import Engine

_log = logging.getLogger(__name__)


@dataclass
class _Job:
    request: Start
    events: Iterator[Event]
    autosave: TraceWriter | None = None
    produced: int = 0
    wanted: int = 0

    @property
    def due(self) -> bool:
        return self.produced < self.wanted or self.request.cancel.is_set()


class Worker(QThread):
    replied = Signal(object)
    """Carries a `Reply`. Any narrower type would have Qt convert dicts and cut integers to 32 bits."""

    def __init__(self, storage: Storage, collector: Collector, parent: QObject) -> None:
        super().__init__(parent)
        self._storage = storage
        self._collector = collector
        self._requests: queue.SimpleQueue[Start | Demand | None] = queue.SimpleQueue()
        self._engine: Engine | None = None
        self._imported = False
        self._job: _Job | None = None

    def send(self, request: Start | Demand | None) -> None:
        """None ends the thread."""
        self._requests.put(request)

    def run(self) -> None:
        while True:
            if self._job and self._job.due and self._requests.empty():
                self._produce(self._job)
                continue
            request = self._requests.get()
            if request is None:
                self._finish_job()
                self._engine = None
                return
            if isinstance(request, Start):
                self._try_to_start(request)
            elif self._job and self._job.request.run == request.run:
                self._job.wanted = request.events

    def _try_to_start(self, request: Start) -> None:
        try:
            if not request.cancel.is_set():
                self._start(request)
        except Cancelled:
            pass
        except SpecvizError as error:
            self.replied.emit(Failed(request.run, str(error)))
        except Exception as error:
            _log.exception("The run could not start")
            message = f"The run could not start ({type(error).__name__}: {first_line(error)})."
            self.replied.emit(Failed(request.run, message))

    def _start(self, request: Start) -> None:
        from specviz.engine import Engine, find_models
        from specviz.models.hub import download_sizes

        def report(progress: Progress) -> None:
            self.replied.emit(Working(request.run, progress))

        sources = find_models(request.settings, request.cancel)
        sizes = download_sizes(sources)
        if sizes and not request.may_download:
            self.replied.emit(NeedsDownload(request.run, sizes))
            return

        self._engine = self._engine or Engine(quiet=True, collect_garbage=self._collector.collect_and_wait)
        self._collector.importing = not self._imported
        try:
            plan = self._engine.prepare(request.settings, sources, report, request.cancel)
        finally:
            if not self._imported:
                # The libraries' objects live for good. Setting them aside keeps every collection short.
                gc.freeze()
            self._collector.importing = False
        self._imported = True

        if request.measure:
            if not self._engine.holds([plan]):
                self._finish_job()
            self.replied.emit(
                Measured(
                    request.run,
                    self._engine.load([plan], report, request.cancel)[0].measure_pass_costs(
                        report, request.cancel
                    ),
                )
            )
            return

        # Only now that the new run has passed its checks does the old one give way.
        self._finish_job()
        run = self._engine.start(plan, report, request.cancel)
        self._job = job = _Job(request, run.events)
        self.replied.emit(Started(request.run, run.header))
        if plan.warning:
            self.replied.emit(Warned(request.run, plan.warning))
        try:
            job.autosave = TraceWriter(self._storage.new_run_path(), run.header)
        except SpecvizError as error:
            self._autosave_failed(job, error)

    def _produce(self, job: _Job) -> None:
        event = next(job.events)
        job.produced += 1
        try:
            if job.autosave:
                job.autosave.append(event)
        except SpecvizError as error:
            self._autosave_failed(job, error)
        if isinstance(event, Stopped):
            self._job = None
        self.replied.emit(Produced(job.request.run, event))

    def _autosave_failed(self, job: _Job, error: SpecvizError) -> None:
        job.autosave = None
        message = f"This run is not being autosaved; keep it with File ▸ Save run. {error}"
        self.replied.emit(Warned(job.request.run, message))

    def _finish_job(self) -> None:
        while self._job:
            self._job.request.cancel.set()
            self._produce(self._job)
