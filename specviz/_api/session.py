"""Keeps models loaded from one call to the next."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from specviz._api.traces import Trace
from specviz.errors import Cancelled, SpecvizError
from specviz.trace.events import Event, Stopped
from specviz.trace.settings import Settings, checked
from specviz.trace.writer import recorded

if TYPE_CHECKING:
    from specviz._api.sweeps import Sweep


class Session:
    """Holds the models of its latest call, until it is closed. Use it from one thread."""

    def __init__(self) -> None:
        from specviz.engine import Engine

        self._engine = Engine()

    def decode(
        self,
        settings: Settings,
        *,
        out: str | os.PathLike[str] | None = None,
        cancel: threading.Event | None = None,
    ) -> Iterator[Event]:
        """As `specviz.decode`."""
        from specviz.engine import claim_output

        settings = checked(settings)
        with ExitStack() as on_failure:
            claim = None if out is None else on_failure.enter_context(claim_output(Path(out), [settings]))
            run = self._engine.start(settings, cancel)
            on_failure.pop_all()
        return run.events if out is None else recorded(Path(out), run.header, run.events, claim)

    def run(self, settings: Settings) -> Trace:
        """Decode to the end. A run that fails on the way raises `SpecvizError` too."""
        run = self._engine.start(settings)
        *_, last = events = tuple(run.events)
        if isinstance(last, Stopped) and last.reason == "error":
            error = SpecvizError(last.message)
            error.add_note(last.details)
            raise error
        return Trace(run.header, events)

    def sweep(
        self,
        settings: Settings,
        *,
        drafts: Iterable[str] | None = None,
        ks: Iterable[int] = range(1, 9),
        prompts: Iterable[str] | str | os.PathLike[str] | None = None,
        cancel: threading.Event | None = None,
    ) -> "Sweep":
        """As `specviz compare`. `prompts` are texts or a file; without any, the settings' own is swept.

        Setting `cancel` returns what there is so far.
        """
        from specviz._api.sweeps import Sweep
        from specviz.prompts.choosing import chosen
        from specviz.prompts.prompt import Prompt
        from specviz.prompts.sets import PromptSet, read_prompts
        from specviz.sweep.agenda import Agenda
        from specviz.sweep.results import Results
        from specviz.sweeping import planned, to_load, work

        if isinstance(prompts, str | os.PathLike):
            found = read_prompts(Path(prompts))
            found = PromptSet(chosen(found.prompts), found.notes)
        else:
            found = PromptSet(
                tuple(Prompt(text) for text in ([settings.prompt] if prompts is None else prompts))
            )
        names = [settings.draft] if drafts is None else [drafts] if isinstance(drafts, str) else list(drafts)
        results, cancel = Results(planned(settings, names, list(ks), found)), cancel or threading.Event()
        loaded = self._engine.lanes(to_load(results.lanes), cancel=cancel)
        with suppress(Cancelled):
            for update in work(results.lanes, Agenda.of(results), loaded, lambda _: None, cancel):
                results.add(update)
        if not (results.rows() or cancel.is_set()):
            raise SpecvizError(results.problem(results.failed[0] if results.failed else results.skipped[0]))
        return Sweep(results)

    def close(self) -> None:
        """Let go of the models, and end any llama-server. A run that is still going keeps its own."""
        self._engine.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def decode(
    settings: Settings,
    *,
    out: str | os.PathLike[str] | None = None,
    cancel: threading.Event | None = None,
) -> Iterator[Event]:
    """Load the models, downloading them if need be, and return the run's events.

    Each pass is computed when its event is asked for (a server runs ahead); the last is always `Stopped`.
    Bad input raises `SpecvizError` from this call. `out` names a trace file to write as the run
    goes. Setting `cancel` ends the run before its next pass.
    """
    return Session().decode(settings, out=out, cancel=cancel)
