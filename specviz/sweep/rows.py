"""The figures of one draft at one k, over some prompts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from specviz.decoding.interfaces import Floats
from specviz.sweep.costs import Costs
from specviz.sweep.intervals import Ratio, ratio, widened
from specviz.sweep.tally import Tally
from specviz.sweep.updates import Method, Score, Swept
from specviz.trace.settings import NO_DRAFT

_CHANGED, LEADING = 3, 4
"""Columns of a `Row`'s table: whether the answer changed, and how many come before the counts."""


def extended(table: Floats | None, swept: Sequence[Swept], draft: str, k: int) -> Floats:
    """A `Row`'s table, with a line for each of the prompts that it still lacks."""
    table = np.zeros((0, 0)) if table is None else table
    lines = [_line(one, one.scores[draft][k]) for one in swept[len(table) :]]
    if not lines:
        return table
    # A tree's rounds may have more guesses on one prompt than on another.
    grown = np.zeros((len(swept), max(table.shape[1], *map(len, lines))))
    grown[: len(table), : table.shape[1]] = table
    for row, line in zip(grown[len(table) :], lines, strict=True):
        row[: len(line)] = line
    return grown


def _line(swept: Swept, score: Score) -> tuple[float, ...]:
    own = score.trail.pieces
    changed = own is not None and "".join(own) != "".join(swept.pieces)
    return swept.prefill, score.prefill, score.steps, changed, *score.counts


@dataclass(frozen=True, eq=False)
class Row:
    has_each_prompt: ClassVar[bool] = True
    """False if the table has just one line, of totals."""

    draft: str
    k: int
    method: Method
    table: Floats
    """For each prompt: the target's prefill, the draft's, the steps, whether the text changed, the counts."""

    @cached_property
    def each(self) -> Tally:
        """A row of counts for each prompt."""
        return Tally(self.table[:, LEADING:])

    @cached_property
    def total(self) -> Tally:
        return Tally(self.each.counts.sum(0))

    @property
    def prompts(self) -> int:
        return len(self.table)

    @property
    def differing(self) -> int | None:
        """How many of its answers are not plain decoding's. None if that is not known."""
        if self.method in ("derived", "estimate"):
            # No answer was written with the draft, and one that was might differ.
            return None
        return int(self.table[:, _CHANGED].sum())

    @cached_property
    def tokens_per_pass(self) -> Ratio:
        return ratio(self.each.tokens, self.each.rounds, 1, self.each.k + 1)

    @cached_property
    def accepted_per_drafted(self) -> Ratio:
        return ratio(self.each.accepted, self.each.drafted, most=1)

    @cached_property
    def alpha(self) -> Ratio:
        return ratio(self.each.accepted, self.each.judged, most=1)

    @cached_property
    def by_position(self) -> list[Ratio]:
        """Of the guesses at each position in the round, the share accepted."""
        pairs = zip(self.each.accepted_at.T, self.each.drafted_at.T, strict=True)
        return [ratio(accepted, drafted, most=1) for accepted, drafted in pairs][: self.k]

    def steps(self, costs: Costs) -> Any:
        """For each prompt, the plain steps that its decoding takes."""
        if costs.engine:
            return self.table[:, 2]
        if id(costs) not in self._priced:
            self._priced[id(costs)] = costs, costs.of(self.draft, self.k, self.each)
        return self._priced[id(costs)][1]

    @cached_property
    def _priced(self) -> dict[int, tuple[Costs, Any]]:
        """Each entry holds its costs, so that no others take their id."""
        return {}

    def speedup(self, costs: Costs | None) -> Ratio:
        """Over plain decoding, with reading the prompt left out on both sides."""
        if not costs:
            return Ratio(None)
        found = self._compared(costs, lambda each: (self.each.tokens, self.steps(each)))
        if costs.engine or not found.interval:
            return found
        # A round takes at least a plain pass, so no forecast can beat the tokens that it gives.
        gives = self.tokens_per_pass
        most = gives.interval[1] if gives.interval else gives.value or 0
        return Ratio(found.value, (found.interval[0], max(found.value or 0, min(most, found.interval[1]))))

    def speedup_with_prefill(self, costs: Costs | None) -> Ratio:
        """From the prompt's first token to the answer's last. Only measured costs tell that."""
        if not (costs and costs.measured):
            return Ratio(None)
        prefills = self.table[:, 0]
        return self._compared(
            costs, lambda each: (prefills + self.each.tokens, prefills + self._own_steps(each))
        )

    def gain(self, costs: Costs) -> Ratio:
        """The speed-up, less the draft's prefill. The target's is the same whichever draft is chosen."""
        return self._compared(costs, lambda each: (self.each.tokens, self._own_steps(each)))

    def _own_steps(self, costs: Costs) -> Any:
        return self.steps(costs) + self.table[:, 1] * costs.prefill_scale * costs.measured

    def _compared(self, costs: Costs, steps: Callable[[Costs], tuple[Any, Any]]) -> Ratio:
        found = ratio(*steps(costs))
        if not (costs.least and costs.most) or self.draft == NO_DRAFT:
            return found
        low, high = (float(a.sum() / b.sum()) for a, b in map(steps, (costs.most, costs.least)))
        return widened(found, low, high)

    def count(self, value: float) -> float:
        return round(float(value), 3) if self.method == "estimate" else round(float(value))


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
