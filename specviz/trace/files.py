"""Reads and writes `.specviz` files: JSON Lines, a header and then one event a line."""

import codecs
import contextlib
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from specviz.errors import SpecvizError, first_line
from specviz.trace.events import Committed, Drafted, Event, Judged, Stopped, Verified
from specviz.trace.header import FORMAT, VERSION, Header, Trace
from specviz.trace.order import OrderCheck

SUFFIX = ".specviz"
_MAX_LINE_BYTES = 64 * 2**20
_DAMAGE = (msgspec.MsgspecError, ValueError, RecursionError)
_event_decoder = msgspec.json.Decoder(Event)


class _Signature(msgspec.Struct):
    format: str
    version: int


def read_trace(path: str | os.PathLike[str]) -> Trace:
    """Open a trace. One that was cut off opens up to its last whole round, as `interrupted`."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            if file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                # What Windows PowerShell makes of a file that is piped through it.
                text = file.read().decode("utf-16", errors="replace")
                return _parse(path.name, text.encode().splitlines(keepends=True))
            return _parse(path.name, iter(lambda: file.readline(_MAX_LINE_BYTES), b""))
    except OSError as error:
        raise SpecvizError(f"Cannot open “{path}”: {first_line(error)}. Check the path.") from None


def _parse(name: str, lines: Iterable[bytes]) -> Trace:
    stripped = ((number, line.removeprefix(codecs.BOM_UTF8)) for number, line in enumerate(lines, 1))
    filled = ((number, line) for number, line in stripped if line.strip())
    header = _parse_header(name, filled)
    order = OrderCheck(header)
    events: list[Event] = []
    for number, line in filled:
        try:
            event = _event_decoder.decode(line)
            order.add(event)
        except _DAMAGE as error:
            if _is_torn(line, error):
                break
            raise _damaged(name, number, error) from None
        events.append(event)
    if not (events and isinstance(events[-1], Stopped)):
        while events and isinstance(events[-1], Drafted | Verified | Judged | Committed):
            events.pop()
        events.append(interrupted(events, "The recording was cut off; it ends at its last whole round."))
    return Trace(header, tuple(events))


def _is_torn(line: bytes, error: Exception) -> bool:
    """Whether this is a last line whose writer was killed part-way through it."""
    malformed = isinstance(error, msgspec.DecodeError | UnicodeError)
    return malformed and not line.endswith(b"\n") and len(line) < _MAX_LINE_BYTES


def _parse_header(name: str, lines: Iterator[tuple[int, bytes]]) -> Header:
    number, line = next(lines, (1, b""))
    try:
        signature = msgspec.json.decode(line, type=_Signature)
    except _DAMAGE as error:
        if FORMAT.encode() in line[:100]:
            raise _damaged(name, number, error) from None
        signature = None
    if signature is None or signature.format != FORMAT:
        what = "is not a specviz trace" if line else "is empty"
        raise SpecvizError(f"“{name}” {what}. Choose a {SUFFIX} file saved by specviz.")
    if signature.version > VERSION:
        raise SpecvizError(
            f"“{name}” has trace format version {signature.version}, and this specviz reads up to "
            f"version {VERSION}. Update specviz to open it."
        )
    try:
        return msgspec.json.decode(line, type=Header)
    except _DAMAGE as error:
        raise _damaged(name, number, error) from None


def _damaged(name: str, number: int, error: Exception) -> SpecvizError:
    advice = "Get a fresh copy"
    if number > 1:
        advice += ", or delete the lines from there on to open the rounds before it"
    return SpecvizError(f"“{name}” is damaged at line {number}: {first_line(error)}. {advice}.")


def interrupted(events: Sequence[Event], message: str) -> Stopped:
    """The closing event for a run that has none."""
    text = "".join(piece for event in events if isinstance(event, Committed) for piece in event.pieces)
    return Stopped(reason="interrupted", message=message, text=text)


def _line(record: Header | Event) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def _cannot_write(path: Path, problem: str) -> SpecvizError:
    return SpecvizError(f"Cannot write “{path}”: {problem}. Choose another place.")


def check_writable(path: Path) -> None:
    """Fail now, rather than after the models have loaded. An existing file is left as it is."""
    try:
        existed = path.exists()
        path.open("ab").close()
        if not existed:
            path.unlink()
    except OSError as error:
        raise _cannot_write(path, first_line(error)) from None


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """Replace a file in one step, so that a failure leaves the old one untouched."""
    draft = path.parent / f".{path.name}.{os.getpid()}.tmp"
    try:
        with draft.open("wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise _cannot_write(path, first_line(error)) from None


def write_trace(path: Path, header: Header, events: Sequence[Event]) -> None:
    records: list[Header | Event] = [header, *events]
    if not isinstance(records[-1], Stopped):
        records.append(interrupted(events, "The run was saved before it ended."))
    write_atomically(path, map(_line, records))


class TraceWriter:
    """Appends to a trace as the run goes. Each line reaches the system at once, so a crash loses none."""

    def __init__(self, path: Path, header: Header) -> None:
        self._path = path
        self._write("wb", header)

    def append(self, event: Event) -> None:
        self._write("ab", event)

    def _write(self, mode: str, record: Header | Event) -> None:
        try:
            with self._path.open(mode) as file:
                file.write(_line(record))
        except OSError as error:
            raise _cannot_write(self._path, first_line(error)) from None


def recorded(path: Path, header: Header, events: Iterable[Event]) -> Generator[Event, None, None]:
    """Pass the events on, writing each to a trace file first."""
    writer = TraceWriter(path, header)
    for event in events:
        writer.append(event)
        yield event
