"""What every format is read into: records with named fields, each knowing its place in the file."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


def field_name(text: str) -> str:
    """A key or a column's heading, without the differences that mean nothing."""
    return text.strip().removesuffix(":").strip().casefold()


class Fields(dict[str, Any]):
    """An object whose keys have lost their letter case. It remembers those that came twice."""

    repeated: frozenset[str] = frozenset()

    def __init__(self, pairs: Iterable[tuple[str, Any]]) -> None:
        repeated = []
        for key, value in pairs:
            if self.setdefault(field_name(key), value) is not value:
                repeated.append(field_name(key))
        if repeated:
            self.repeated = frozenset(repeated)


def fields_of(value: Any) -> Fields:
    """Empty, unless it is an object."""
    if isinstance(value, Fields):
        return value
    return Fields(value.items() if isinstance(value, dict) else ())


@dataclass(frozen=True, slots=True)
class PromptRecord:
    value: Any
    line: int | None = None
    item: int | None = None
    """Its number in a list, or its row in Parquet, where there are no lines to count."""

    @property
    def place(self) -> str:
        parts = (("line", self.line), ("record", self.item))
        return ", ".join(f"{name} {number}" for name, number in parts if number)


class BadLine(Exception):
    """A reader's complaint, which its caller completes with the file's name."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")
