"""The function behind `specviz.decode`."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from specviz.trace.events import Event
from specviz.trace.settings import Settings
from specviz.trace.writer import recorded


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
    from specviz.engine import Engine, claim_output, find_models

    cancel = cancel or threading.Event()
    with ExitStack() as on_failure:
        claim = None if out is None else on_failure.enter_context(claim_output(Path(out), [settings]))
        engine = Engine()
        plan = engine.prepare(settings, find_models(settings, cancel), lambda _: None, cancel)
        run = engine.start(plan, lambda _: None, cancel)
        on_failure.pop_all()
    return run.events if out is None else recorded(Path(out), run.header, run.events, claim)
