"""The sweep that the tab shows, its file, and the work on it."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from specviz.errors import SpecvizError
from specviz.progress import Progress, Report
from specviz.sweep.costs import Costs
from specviz.sweep.files.saved import SweepFile, is_saved_sweep, read_sweep, write_sweep
from specviz.sweep.results import Results
from specviz.sweep.running.agenda import Agenda
from specviz.sweep.updates import Failed, Planned, Priced, Skipped, Swept, Update
from specviz.sweeping import lanes_to_run, resumed, to_load, work
from specviz_app.ui.page import Host, Work
from specviz_app.ui.storage import Storage
from specviz_resources import FIRST_SWEEP

_REFRESH_MS, _PROGRESS_SECONDS, _UNREAD = 400, 0.05, 2


def _paced(
    sweep: Work, room: threading.Semaphore, loaded: Any, report: Report, cancel: threading.Event
) -> Iterator[Update]:
    """Quick prompts would otherwise bury the window in replies, and hold up Cancel."""
    last = 0.0

    def sparingly(progress: Progress) -> None:
        nonlocal last
        if monotonic() - last > _PROGRESS_SECONDS:
            last = monotonic()
            report(progress)

    for update in sweep(loaded, sparingly, cancel):
        while not (room.acquire(timeout=0.1) or cancel.is_set()):
            pass
        yield update


class SweepWork(QObject):
    changed = Signal()

    def __init__(self, host: Host, storage: Storage, parent: QObject) -> None:
        super().__init__(parent)
        self.results: Results | None = None
        """Those on show. They give way only when a new sweep has finished a prompt."""
        self.path: Path | None = None
        self.running: Results | None = None
        self._host, self._storage = host, storage
        self._file: SweepFile | None = None
        self._problems: list[Failed | Skipped] = []
        self._unsaved = ""
        # Quick prompts would otherwise spend all the time on drawing.
        self._throttle = QTimer(self, singleShot=True, interval=_REFRESH_MS)
        self._throttle.timeout.connect(self.changed)

    def open_first(self) -> None:
        """The latest sweep, if it is unfinished; or else the bundled one."""
        for path in self._storage.recent_sweeps()[:1]:
            with contextlib.suppress(SpecvizError):
                if not (results := read_sweep(path)).complete:
                    self._show(results, path)
                    return
        with contextlib.suppress(SpecvizError):
            self.open(FIRST_SWEEP)

    def open(self, path: Path) -> None:
        if self.running:
            raise SpecvizError(
                "A sweep is under way here. Cancel it, which keeps its prompts, and try again."
            )
        self._show(read_sweep(path), path.absolute())

    def start(self, plan: Planned) -> None:
        results = Results(plan)
        self._run(results, SweepFile(*self._storage.new_sweep(), results, up_to_date=False))

    def resume(self, drafts: Sequence[str] = ()) -> None:
        assert self.results
        plan = resumed(self.results, drafts)
        self._host.settings()
        file = self._take_file() or SweepFile(*self._storage.new_sweep(), self.results, up_to_date=False)
        self.results.add(plan)
        self._run(self.results, file)

    def price(self, costs: Costs | None) -> None:
        assert self.results
        self.results.add(Priced(costs))
        self.changed.emit()

    def save(self, path: Path) -> None:
        if path.absolute() == self.path and (file := self._take_file()):
            with contextlib.closing(file):
                file.save()
            return
        assert self.results
        write_sweep(path, self.results)
        self.path = path.absolute()
        if self._file and self.running is self.results:
            old, self._file = (
                self._file,
                SweepFile(self.path, self._storage.claim(path), self.results, up_to_date=True),
            )
            old.close()
        self.changed.emit()

    def _take_file(self) -> SweepFile | None:
        """It is read again, since another process may have added to it."""
        if not (self.results and self.path and self.path != FIRST_SWEEP and is_saved_sweep(self.path)):
            return None
        claim, results, costs = (
            self._storage.claim(self.path),
            read_sweep(self.path),
            self.results.other_costs,
        )
        if len(results.swept) < len(self.results.swept):
            # It could not be written to.
            return SweepFile(self.path, claim, self.results, up_to_date=False)
        file = SweepFile(self.path, claim, results, up_to_date=True)
        if costs != results.other_costs and results.lanes.keys() == self.results.lanes.keys():
            results.add(Priced(costs))
        self._show(results, self.path)
        return file

    def _show(self, results: Results, path: Path) -> None:
        self.results, self.path = results, path
        self.changed.emit()

    def _run(self, results: Results, file: SweepFile) -> None:
        agenda = Agenda.of(results)
        if not (lanes := lanes_to_run(results, agenda, self._host.settings())):
            file.close()
            raise SpecvizError("The sweep has that draft already, on every prompt.")
        self.running, self._file, self._problems, self._unsaved = results, file, [], ""
        self.changed.emit()
        room = threading.Semaphore(_UNREAD)
        paced = partial(_paced, partial(work, lanes, agenda), room)
        self._host.perform(to_load(lanes), paced, partial(self._receive, room), self._finished)

    def _receive(self, room: threading.Semaphore, update: Update) -> None:
        room.release()
        assert self.running
        assert self._file
        self.running.add(update)
        if isinstance(update, Failed | Skipped):
            self._problems.append(update)
        try:
            self._file.save()
            self._unsaved = ""
        except SpecvizError as error:
            self._unsaved = f"The sweep is not being saved; keep it with File ▸ Save. {error}"
        if isinstance(update, Swept) and self.running is not self.results:
            self._show(self.running, self._file.path)
        elif self.running is self.results and not self._throttle.isActive():
            self.path = self._file.path
            self._throttle.start()

    def _finished(self) -> None:
        assert self.running
        assert self._file
        results, problems = self.running, self._problems
        self._file.close()
        self._throttle.stop()
        self.running = self._file = None
        self.changed.emit()
        more = f" ({len(problems) - 1} more: see the verdict's notes and the Prompts table.)" * (
            len(problems) > 1
        )
        if message := self._unsaved or (results.problem(problems[0]) + more if problems else ""):
            self._host.show_error(message)
