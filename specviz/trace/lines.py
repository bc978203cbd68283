"""A `.specviz` file as numbered lines of JSON."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from specviz.errors import SpecvizError, first_line
from specviz.trace.events import Committed, Event, Stopped
from specviz.trace.header import Header
from specviz.trace.limits import MAX_FILE_BYTES, MAX_LINE_BYTES, line_problem, too_empty

Lines = Iterator[tuple[int, bytes]]
DAMAGE = (msgspec.MsgspecError, ValueError, RecursionError)


class Signature(msgspec.Struct):
    format: str
    version: int


def signature_of(line: bytes) -> Signature | None:
    try:
        return msgspec.json.decode(line, type=Signature)
    except DAMAGE:
        return None


@contextmanager
def opened(path: Path) -> Iterator[Lines]:
    """Opens a file, and gives each line that is not blank, with its number."""
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise SpecvizError(f"“{path.name}” is larger than the limit of {MAX_FILE_BYTES >> 30} GB.")
            if file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                # What Windows PowerShell makes of a file that is piped through it.
                with io.TextIOWrapper(file, encoding="utf-16", errors="replace") as text:
                    yield _numbered(path.name, iter(lambda: text.readline(MAX_LINE_BYTES).encode(), b""))
            else:
                yield _numbered(path.name, iter(lambda: file.readline(MAX_LINE_BYTES), b""))
    except OSError as error:
        raise SpecvizError(f"Cannot open “{path}”: {first_line(error)}. Check the path.") from None


def _numbered(name: str, lines: Iterable[bytes]) -> Lines:
    filled = 0
    size = 0
    for number, line in enumerate(lines, 1):
        size += len(line)
        if too_empty(number, filled, size):
            raise SpecvizError(
                f"“{name}” cannot be a specviz trace: its first {number:,} lines hold next to nothing."
            )
        if problem := line_problem(line):
            raise SpecvizError(f"“{name}” cannot be a specviz trace: line {number} {problem}.")
        line = line.removeprefix(codecs.BOM_UTF8)
        if line.strip():
            filled += 1
            yield number, line


def interrupted(events: Sequence[Event], message: str) -> Stopped:
    """The closing event for a run that has none."""
    text = "".join(piece for event in events if isinstance(event, Committed) for piece in event.pieces)
    return Stopped(reason="interrupted", message=message, text=text)


def encoded(record: msgspec.Struct) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def trace_lines(header: Header, events: Sequence[Event]) -> Iterator[bytes]:
    yield encoded(header)
    yield from map(encoded, events)
    if not (events and isinstance(events[-1], Stopped)):
        yield encoded(interrupted(events, "The run was saved before it ended."))
