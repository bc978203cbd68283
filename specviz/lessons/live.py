"""Figures that the viewer can change. The web page repeats their formulas in formulas.js."""

from math import floor
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

Readings = dict[str, float | str]
"""All that a figure shows of its state: lengths, words, colours and the value of each control."""


@runtime_checkable
class Live(Protocol):
    formula: ClassVar[str]
    """The figure's name in formulas.js."""

    def state(self) -> dict[str, Any]:
        """Returns the values that the page's script starts from."""

    def changed(self, control: str, value: float) -> Self: ...

    def readings(self) -> Readings: ...


def _round_half_up(value: float) -> int:
    """Python and JavaScript would otherwise round halves differently."""
    return floor(value + 0.5 + 1e-9)


def fixed(value: float, places: int) -> str:
    scale = 10**places
    return f"{_round_half_up(value * scale) / scale:,.{places}f}"


def percent(share: float) -> str:
    return f"{fixed(100 * share, 0)}%"


def verdict(speedup: float) -> tuple[str, str]:
    """Returns the words and the role for a speed-up, judged by the two decimals that are shown."""
    hundredths = _round_half_up(speedup * 100)
    if hundredths > 100:
        return "✓ faster", "accepted"
    if hundredths < 100:
        return "✕ slower", "rejected"
    return "no gain", "muted"
