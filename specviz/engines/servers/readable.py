"""Holds what a server said to the checks that open a trace, so that every trace of its run will open."""

from collections.abc import Sequence
from typing import Any

import msgspec

from specviz.errors import SpecvizError, first_line
from specviz.trace.events import Committed, Event
from specviz.trace.header import Header
from specviz.trace.limits import MAX_LINE_BYTES, line_problem
from specviz.trace.lines import DAMAGE, encoded
from specviz.trace.order import OrderCheck

MOST_TEXT = MAX_LINE_BYTES // 8
"""The most characters in a run's text. One line holds them all, and JSON takes up to six bytes for each."""


def check_header(header: Header) -> None:
    try:
        _read_back(header, Header)
    except DAMAGE as error:
        raise _impossible(error) from None


class EventCheck:
    def __init__(self, header: Header) -> None:
        self._order = OrderCheck(header)
        self._characters = 0

    def passed(self, events: Sequence[Event]) -> Sequence[Event]:
        """Check a whole round and return it, so that a round is kept whole or not at all."""
        try:
            for event in events:
                _read_back(event, type(event))
                self._order.add(event)
                if isinstance(event, Committed):
                    self._characters += sum(map(len, event.pieces))
            if self._characters > MOST_TEXT:
                raise ValueError(f"its text has over {MOST_TEXT:,} characters")
        except DAMAGE as error:
            raise _impossible(error) from None
        return events


def _read_back(record: msgspec.Struct, kind: Any) -> None:
    line = encoded(record)
    if problem := line_problem(line):
        raise ValueError(f"a line {problem}")
    msgspec.json.decode(line, type=kind)


def _impossible(error: Exception) -> SpecvizError:
    return SpecvizError(
        f"The server reported what no run can hold ({first_line(error)}). Check the address, and its log."
    )
