"""A saved comparison: one line that lists the lanes, then the trace of each lane that ran."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from specviz.errors import SpecvizError
from specviz.trace.files import write_atomically
from specviz.trace.header import COMPARISON, Header, RawTrace
from specviz.trace.lines import Lines, encoded, opened, signature_of, trace_lines
from specviz.trace.parsing import parse_header, parse_trace, parse_trace_header

VERSION = 1
MAX_LANES = 6
"""Besides plain decoding."""


class Failure(Struct, frozen=True):
    """A lane that could not start."""

    title: str
    message: str


class _Contents(Struct, frozen=True, kw_only=True):
    format: str = COMPARISON
    version: int = VERSION
    lanes: Annotated[tuple[Failure | None, ...], Meta(min_length=1, max_length=MAX_LANES + 1)]
    """None where a trace follows."""


def read_any(path: Path) -> RawTrace | list[RawTrace | Failure]:
    """A run, or the lanes of a comparison."""
    with opened(path) as lines:
        first = next(lines, (1, b""))
        signature = signature_of(first[1])
        if signature is None or signature.format != COMPARISON:
            return parse_trace(path.name, chain([first], lines))
        contents = parse_header(path.name, first, _Contents, "comparison", VERSION)
        lanes = [failure or _next_lane(path.name, lines) for failure in contents.lanes]
        if extra := next(lines, None):
            raise SpecvizError(
                f"“{path.name}” is damaged at line {extra[0]}: it goes on after its last lane."
            )
    if len({lane.header.prompt_ids for lane in lanes if isinstance(lane, RawTrace)}) != 1:
        raise SpecvizError(f"“{path.name}” is damaged: its lanes do not share one prompt. Get a fresh copy.")
    return lanes


def first_header(path: Path) -> tuple[Header, bool]:
    """Of a run or a comparison, and whether it is a comparison. The rest of the file is not read."""
    with opened(path) as lines:
        first = next(lines, (1, b""))
        compared = (signature := signature_of(first[1])) is not None and signature.format == COMPARISON
        return parse_trace_header(path.name, next(lines, (2, b"")) if compared else first), compared


def _next_lane(name: str, lines: Lines) -> RawTrace | Failure:
    first = next(lines, None)
    if first is None or not first[1].endswith(b"\n"):
        return Failure("missing", "The file was cut off before this lane.")
    return parse_trace(name, chain([first], lines), more_follow=True)


def contents_line(lanes: Sequence[object]) -> bytes:
    return encoded(_Contents(lanes=tuple(lane if isinstance(lane, Failure) else None for lane in lanes)))


def write_comparison(path: Path, lanes: Sequence[RawTrace | Failure]) -> None:
    def lines() -> Iterator[bytes]:
        yield contents_line(lanes)
        for lane in lanes:
            if isinstance(lane, RawTrace):
                yield from trace_lines(lane.header, lane.events)

    write_atomically(path, lines())
