"""From lines to a trace, naming the line of any damage."""

from typing import TypeVar

import msgspec

from specviz.errors import SpecvizError, first_line
from specviz.trace.events import Committed, Drafted, Event, Judged, Stopped, Verified
from specviz.trace.header import COMPARISON, FORMAT, SUFFIX, VERSION, Header, RawTrace
from specviz.trace.launch import with_command_rebuilt
from specviz.trace.lines import DAMAGE, Lines, Signature, interrupted, signature_of
from specviz.trace.order import OrderCheck
from specviz.trace.settings import untrusting

_Header = TypeVar("_Header")
_event_decoder = msgspec.json.Decoder(Event)


def parse_trace(name: str, lines: Lines, *, more_follow: bool = False) -> RawTrace:
    """With `more_follow`, the lines after `Stopped` are left unread."""
    header = parse_trace_header(name, next(lines, (1, b"")))
    order = OrderCheck(header)
    events: list[Event] = []
    for number, line in lines:
        try:
            event = _event_decoder.decode(line)
            order.add(event)
        except DAMAGE as error:
            if isinstance(error, msgspec.DecodeError | UnicodeError) and not line.endswith(b"\n"):
                # The writer was killed part-way through its last line.
                break
            raise _damaged(name, number, error) from None
        events.append(event)
        if more_follow and isinstance(event, Stopped):
            break
    if not (events and isinstance(events[-1], Stopped)):
        while events and isinstance(events[-1], Drafted | Verified | Judged | Committed):
            events.pop()
        events.append(interrupted(events, "The recording was cut off; it ends at its last whole round."))
    return RawTrace(header, tuple(events))


def parse_trace_header(name: str, first: tuple[int, bytes]) -> Header:
    line = first[1]
    signature = signature_of(line)
    if signature and signature.format == COMPARISON:
        raise SpecvizError(f"“{name}” is a comparison of several runs. Open it in the window to pick one.")
    # A line that is not valid JSON may still be a trace's damaged header.
    is_a_trace = signature.format == FORMAT if signature else b'"specviz-' in line[:100]
    if not is_a_trace:
        what = "is not a specviz trace" if line else "is empty"
        raise SpecvizError(f"“{name}” {what}. Choose a {SUFFIX} file saved by specviz.")
    header = parse_header(name, first, Header, "trace", VERSION)
    return with_command_rebuilt(msgspec.structs.replace(header, settings=untrusting(header.settings)))


def parse_header(name: str, first: tuple[int, bytes], kind: type[_Header], noun: str, newest: int) -> _Header:
    number, line = first
    try:
        if (version := msgspec.json.decode(line, type=Signature).version) > newest:
            raise SpecvizError(
                f"“{name}” has {noun} format version {version}, and this specviz reads up to "
                f"version {newest}. Update specviz to open it."
            )
        return msgspec.json.decode(line, type=kind)
    except DAMAGE as error:
        raise _damaged(name, number, error) from None


def _damaged(name: str, number: int, error: Exception) -> SpecvizError:
    advice = "Get a fresh copy"
    if number > 1:
        advice += ", or delete the lines from there on to open the rounds before it"
    return SpecvizError(f"“{name}” is damaged at line {number}: {first_line(error)}. {advice}.")
