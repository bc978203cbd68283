"""The function behind `specviz.decode`."""

import os
import threading
from collections.abc import Iterator
from pathlib import Path

from specviz.trace.events import Event
from specviz.trace.files import check_writable, recorded
from specviz.trace.settings import Settings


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
    from specviz.engine import Engine, find_models

    cancel = cancel or threading.Event()
    if out is not None:
        check_writable(Path(out))
    engine = Engine()
    plan = engine.prepare(settings, find_models(settings, cancel), lambda _: None, cancel)
    run = engine.start(plan, lambda _: None, cancel)
    return run.events if out is None else recorded(Path(out), run.header, run.events)
