"""Keeps models loaded from one call to the next."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from specviz._api.traces import Trace
from specviz.errors import Cancelled, SpecvizError
from specviz.progress import silent
from specviz.trace.events import Event, Stopped
from specviz.trace.settings import Settings, checked
from specviz.trace.writer import recorded

if TYPE_CHECKING:
    from specviz._api.sweeps import Sweep
    from specviz.prompts.sets import PromptSet


class Session:
    """Holds the models of its latest call, until it is closed. Use it from one thread."""

    def __init__(self) -> None:
        from specviz.engines.registry import Engines

        self._engines = Engines()

    def decode(
        self,
        settings: Settings,
        *,
        out: str | os.PathLike[str] | None = None,
        cancel: threading.Event | None = None,
    ) -> Iterator[Event]:
        """Do what `specviz.decode` does, and keep the models loaded for the next call."""
        from specviz.outputs import claim_output

        settings = checked(settings)
        if out is None:
            return self._engines.start(settings, cancel).events
        with ExitStack() as on_failure:
            claim = on_failure.enter_context(claim_output(Path(out), [settings]))
            run = self._engines.start(settings, cancel)
            on_failure.pop_all()
        return recorded(Path(out), run.header, run.events, claim)

    def run(self, settings: Settings) -> Trace:
        """Decode to the end. A run that fails on the way raises `SpecvizError` too."""
        run = self._engines.start(settings)
        events = tuple(run.events)
        last = events[-1]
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
        """Try every draft at every k, as `specviz compare` does.

        `prompts` are texts, or the name of a file. Without any, the settings' own prompt is swept.
        Setting `cancel` returns what there is so far.
        """
        from specviz._api.sweeps import Sweep
        from specviz.sweep.results import Results
        from specviz.sweep.running.agenda import Agenda
        from specviz.sweeping import planned, work

        if drafts is None:
            drafts = [settings.draft]
        elif isinstance(drafts, str):
            drafts = [drafts]
        prompt_set = _prompt_set([settings.prompt] if prompts is None else prompts)
        results = Results(planned(settings, list(drafts), list(ks), prompt_set))
        cancel = cancel or threading.Event()
        loaded = self._engines.lanes(list(results.lanes.values()), cancel=cancel)
        with suppress(Cancelled):
            for update in work(results.lanes, Agenda.of(results), loaded, silent, cancel):
                results.add(update)
        if not results.rows() and not cancel.is_set():
            first_problem = results.failed[0] if results.failed else results.skipped[0]
            raise SpecvizError(results.problem(first_problem))
        return Sweep(results)

    def close(self) -> None:
        """Let go of the models, and end any llama-server. A run that is still going keeps its own."""
        self._engines.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _prompt_set(prompts: Iterable[str] | str | os.PathLike[str]) -> "PromptSet":
    from specviz.prompts.choosing import chosen
    from specviz.prompts.prompt import Prompt
    from specviz.prompts.sets import PromptSet, read_prompts

    if isinstance(prompts, str | os.PathLike):
        found = read_prompts(Path(prompts))
        return PromptSet(chosen(found.prompts), found.notes)
    return PromptSet(tuple(Prompt(text) for text in prompts))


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
