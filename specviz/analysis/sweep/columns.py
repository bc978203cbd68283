"""The figures of a row as a table shows them, in the terminal and in the window."""

from dataclasses import dataclass

from specviz.analysis.sweep.costs import Costs
from specviz.analysis.sweep.results import Row

HEADINGS = ("Forecast speed-up", "Tokens per pass", "Accepted/drafted", "α, accepted/judged")


@dataclass(frozen=True)
class Cell:
    text: str
    order: float | str
    """What to sort by."""


def figure_cells(row: Row, costs: Costs | None, *, intervals: bool = True) -> list[Cell]:
    """One for each of `HEADINGS`. An estimate has ≈ before it."""
    cells = []
    for ratio, scale, spec, unit in (
        (row.speedup(costs), 1, ".2f", "×"),
        (row.tokens_per_pass, 1, ".2f", ""),
        (row.accepted_per_drafted, 100, ".0f", "%"),
        (row.alpha, 100, ".0f", "%"),
    ):
        if ratio.value is None:
            cells.append(Cell("–", -1))
            continue
        text = f"{'≈' * (row.method == 'estimate')}{ratio.value * scale:{spec}}{unit}"
        if intervals and ratio.interval:
            text += f" ({'–'.join(format(end * scale, spec) for end in ratio.interval)})"
        cells.append(Cell(text, ratio.value))
    return cells
