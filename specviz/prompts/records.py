"""What every format is read into: records with named fields, each knowing its place in the file."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


def field_name(text: str) -> str:
    """Normalises a key or a column's name: no letter case, outer spaces or final colon."""
    return text.strip().removesuffix(":").strip().casefold()


class Fields(dict[str, Any]):
    """A record's fields, by `field_name`. It keeps the first value of a repeated key, and notes the key."""

    repeated: frozenset[str] = frozenset()

    def __init__(self, pairs: Iterable[tuple[str, Any]]) -> None:
        repeated = []
        for key, value in pairs:
            name = field_name(key)
            kept = self.setdefault(name, value)
            if kept is not value:
                repeated.append(name)
        if repeated:
            self.repeated = frozenset(repeated)


def fields_of(value: Any) -> Fields:
    """Returns a JSON object's fields. Any other value has none."""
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
