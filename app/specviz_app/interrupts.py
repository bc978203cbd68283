"""Handles Ctrl+C without a traceback, from the first import on. This module imports nothing slow."""

import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

INTERRUPTED = 130


def leave_at_once(*_: object) -> None:
    if sys.stderr.isatty():
        # A progress bar may have hidden the cursor.
        os.write(sys.stderr.fileno(), b"\x1b[?25h\n")
    os._exit(INTERRUPTED)


def _interrupt(_: int, frame: FrameType | None) -> None:
    # Within an import, libraries turn the exception into others, swallow it, or abort in native code.
    if any("importlib._bootstrap" in each.f_code.co_filename for each, _ in traceback.walk_stack(frame)):
        leave_at_once()
    raise KeyboardInterrupt


@contextmanager
def without_tracebacks() -> Iterator[None]:
    previous = signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None
    finally:
        signal.signal(signal.SIGINT, previous)
