"""Reads and writes `.specviz` files: JSON Lines, a header and then one event a line."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path

from specviz.errors import SpecvizError, first_line
from specviz.trace.events import Event
from specviz.trace.header import SUFFIX as SUFFIX
from specviz.trace.header import Header, RawTrace
from specviz.trace.lines import opened, trace_lines
from specviz.trace.parsing import parse_trace


def read_trace(path: str | os.PathLike[str]) -> RawTrace:
    """Open a trace. One that was cut off opens up to its last whole round, as `interrupted`."""
    with opened(Path(path)) as lines:
        return parse_trace(Path(path).name, lines)


def cannot_write(path: Path, problem: str) -> SpecvizError:
    return SpecvizError(f"Cannot write “{path}”: {problem}. Choose another place.")


def check_writable(path: Path) -> None:
    """Fail now, rather than after the models have loaded. An existing file is left as it is."""
    try:
        existed = path.exists()
        # Opening a pipe would wait for its reader.
        if not path.is_fifo():
            path.open("ab").close()
        if not existed:
            path.unlink()
    except OSError as error:
        raise cannot_write(path, first_line(error)) from None


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """Replace a file in one step, so that a failure leaves the old one untouched."""
    real = Path(os.path.realpath(path))
    if os.path.exists(real) and not real.is_file():  # noqa: PTH110 (never raises)
        raise cannot_write(path, "it is not an ordinary file")
    temporary = real.parent / f".{uuid.uuid4().hex[:12]}.tmp"
    try:
        with temporary.open("wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):
            shutil.copymode(real, temporary)
        temporary.replace(real)
    except OSError as error:
        raise cannot_write(path, first_line(error)) from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_trace(path: Path, header: Header, events: Sequence[Event]) -> None:
    write_atomically(path, trace_lines(header, events))
