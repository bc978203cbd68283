"""The figures of a row as a table shows them, in the terminal and in the window."""

from dataclasses import dataclass

from specviz.sweep.costs import Costs
from specviz.sweep.rows import Row

MEANINGS = {
    "Measured speed-up": "Plain decoding's time for as many tokens, over the time taken. Both in the engine.",
    "Forecast speed-up": "Plain decoding's time over what these rounds would take. Not a measurement.",
    "Tokens per pass": "New tokens divided by rounds. It leaves out the time that the draft takes.",
    "Accepted/drafted": "As llama.cpp and vLLM print it. It falls as k grows.",
    "α, accepted/judged": "Accepted guesses divided by judged guesses: the acceptance rate in the papers.",
}
HEADINGS = tuple(MEANINGS)[1:]
INTERVALS = "95% intervals over prompts and timing noise"


def headings(costs: Costs | None) -> tuple[str, ...]:
    return (next(iter(MEANINGS)), *HEADINGS[1:]) if costs and costs.engine else HEADINGS


@dataclass(frozen=True)
class Cell:
    text: str
    order: float | str
    """What to sort by."""


def figure_cells(row: Row, costs: Costs | None, *, intervals: bool = True) -> list[Cell]:
    """One for each of `headings`. An estimate has ≈ before it."""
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
