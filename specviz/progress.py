"""Progress reports from slow work, such as a download or a sweep."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    message: str
    done: int = 0
    total: int = 0
    """0 when the amount of work is unknown."""
    log: bool = False
    """Whether it is worth a line in a log, where it cannot be written over."""


Report = Callable[[Progress], None]


def silent(progress: Progress) -> None:
    """Ignore a report."""


def size_text(size: float) -> str:
    if size >= 1e9:
        return f"{size / 1e9:.1f} GB"
    if size >= 1e6:
        return f"{size / 1e6:.0f} MB"
    return f"{size / 1e3:.0f} kB"
