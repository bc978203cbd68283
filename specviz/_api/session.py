"""Keeps models loaded from one call to the next."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from specviz._api.traces import Trace
from specviz.errors import Cancelled, SpecvizError
from specviz.trace.events import Event, Stopped
from specviz.trace.settings import Settings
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

        with ExitStack() as on_failure:
            claim = None if out is None else on_failure.enter_context(claim_output(Path(out), [settings]))
            run = self._engine.lane(settings, cancel=cancel).start(cancel)
            on_failure.pop_all()
        return run.events if out is None else recorded(Path(out), run.header, run.events, claim)

    def run(self, settings: Settings) -> Trace:
        """Decode to the end. A run that fails on the way raises `SpecvizError` too."""
        run = self._engine.lane(settings).start()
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
        from specviz.analysis.prompts.prompt import Prompt
        from specviz.analysis.prompts.sets import read_prompts
        from specviz.analysis.sweep.results import Results, problem_text
        from specviz.analysis.sweep.runner import sweep
        from specviz.engine import sweep_lanes

        if isinstance(prompts, str | os.PathLike):
            chosen = list(read_prompts(Path(prompts)).prompts)
        else:
            chosen = [Prompt(text) for text in ([settings.prompt] if prompts is None else prompts)]
        if not chosen:
            raise SpecvizError("There are no prompts to sweep.")
        names = [settings.draft] if drafts is None else [drafts] if isinstance(drafts, str) else list(drafts)
        lanes, depths = sweep_lanes(replace(settings, prompt=chosen[0].text), names, list(ks))
        results, cancel = (
            Results(next(iter(lanes.values())), list(lanes), depths, len(chosen)),
            cancel or threading.Event(),
        )
        loaded = dict(zip(lanes, self._engine.lanes(list(lanes.values()), cancel=cancel), strict=True))
        with suppress(Cancelled):
            for update in sweep(loaded, chosen, depths, lambda *_: None, cancel):
                results.add(update)
        if not (results.rows() or cancel.is_set()):
            raise SpecvizError(problem_text(results.failed[0] if results.failed else results.skipped[0]))
        return Sweep(results)

    def close(self) -> None:
        """Let go of the models. A run that is still going keeps its own."""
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

    Each pass is computed when its event is asked for, and the last event is always `Stopped`.
    Bad input raises `SpecvizError` from this call. `out` names a trace file to write as the run
    goes. Setting `cancel` ends the run before its next pass.
    """
    return Session().decode(settings, out=out, cancel=cancel)
