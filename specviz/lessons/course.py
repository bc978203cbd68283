"""The bundled lessons. Each keeps its name, whatever its number becomes."""

from pathlib import Path

from specviz.lessons.format import SUFFIX
from specviz_resources import LESSONS

TITLE = "Speculative decoding"
FIRST_SIX = (
    "why-decoding-is-slow",
    "one-pass-many-predictions",
    "every-outcome",
    "sampling",
    "not-close-enough",
    "when-it-pays",
)
"""Older preferences store a lesson as an index into this list."""


def bundled_lessons() -> dict[str, Path]:
    """Returns each lesson's file by its name, in the order of the course."""
    return {path.stem.partition("-")[2]: path for path in sorted(LESSONS.glob(f"*{SUFFIX}"))}
