"""A sweep's results so far, and the figures for any draft, k and group of prompts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from specviz.analysis.sweep.costs import Costs
from specviz.analysis.sweep.engines import Recipe, recipes
from specviz.analysis.sweep.intervals import Ratio, ratio, widened
from specviz.analysis.sweep.tally import Tally, stacked
from specviz.analysis.sweep.updates import Began, Failed, Method, Skipped, Swept, Update, Warned
from specviz.decoding.drafters import kind_of
from specviz.decoding.interfaces import Floats
from specviz.decoding.rules import rule_for
from specviz.replay.prose.wording import counted
from specviz.trace.settings import NO_DRAFT, Settings

METHOD_NOTES: dict[Method, str] = {
    "exact": "Counts marked exact are the ones that live runs would give.",
    "derived": "In half precision, a live run may round a near-tie differently, so its counts can differ.",
    "estimate": "Estimate: under rejection sampling, counts are expected values from Σ min(p, q).",
    "live": "Counts marked live come from a real run at each k.",
}
LIVE_RUN_NOTES: dict[Method, str] = {
    "derived": "In half precision this run may round a near-tie differently from the sweep, and so write "
    "another text than its row's.",
    "estimate": "This run will not match its row. The row holds expected counts along plain decoding's text; "
    "under rejection sampling a live run draws another text, from the same distribution. To step through a "
    "row's very text, sweep with the rule coupled.",
}


@dataclass(frozen=True)
class Row:
    """One draft at one k, over some prompts."""

    draft: str
    k: int
    method: Method
    each: Tally
    """A row of counts for each prompt."""
    prefills: Floats
    draft_prefills: Floats
    """For each prompt, in plain steps."""

    @cached_property
    def total(self) -> Tally:
        return Tally(self.each.counts.sum(0))

    @property
    def prompts(self) -> int:
        return len(self.each.counts)

    @property
    def tokens_per_pass(self) -> Ratio:
        return ratio(self.each.tokens, self.each.rounds, 1, self.each.k + 1)

    @property
    def accepted_per_drafted(self) -> Ratio:
        return ratio(self.each.accepted, self.each.drafted, most=1)

    @property
    def alpha(self) -> Ratio:
        return ratio(self.each.accepted, self.each.judged, most=1)

    @property
    def by_position(self) -> list[Ratio]:
        """Of the guesses at each position in the round, the share accepted."""
        pairs = zip(self.each.accepted_at.T, self.each.drafted_at.T, strict=True)
        return [ratio(accepted, drafted, most=1) for accepted, drafted in pairs][: self.k]

    def speedup(self, costs: Costs | None) -> Ratio:
        """The forecast over plain decoding, with reading the prompt left out on both sides."""
        if not costs:
            return Ratio(None)
        found = self._forecast(costs, lambda each: (self.each.tokens, each.of(self.draft, self.k, self.each)))
        if not found.interval:
            return found
        # A round takes at least a plain pass, so nothing can beat the tokens that it gives.
        gives = self.tokens_per_pass
        most = gives.interval[1] if gives.interval else gives.value or 0
        return Ratio(found.value, (found.interval[0], max(found.value or 0, min(most, found.interval[1]))))

    def speedup_with_prefill(self, costs: Costs | None) -> Ratio:
        """From the prompt's first token to the answer's last. Typed costs do not tell that."""
        if not (costs and costs.measured):
            return Ratio(None)
        return self._forecast(
            costs, lambda each: (self.prefills + self.each.tokens, self.prefills + self._own_steps(each))
        )

    def gain(self, costs: Costs) -> float:
        """The forecast, less the draft's prefill. The target's is the same whichever draft is chosen."""
        return float(self.each.tokens.sum() / self._own_steps(costs).sum())

    def _own_steps(self, costs: Costs) -> Any:
        return (
            costs.of(self.draft, self.k, self.each)
            + self.draft_prefills * costs.prefill_scale * costs.measured
        )

    def _forecast(self, costs: Costs, steps: Callable[[Costs], tuple[Any, Any]]) -> Ratio:
        found = ratio(*steps(costs))
        if not (costs.least and costs.most) or self.draft == NO_DRAFT:
            return found
        low, high = (float(a.sum() / b.sum()) for a, b in map(steps, (costs.most, costs.least)))
        return widened(found, low, high)

    def count(self, value: float) -> float:
        return round(float(value), 3) if self.method == "estimate" else round(float(value))


class Results:
    def __init__(self, settings: Settings, drafts: Sequence[str], ks: Sequence[int], planned: int) -> None:
        self.settings, self.ks, self.planned = settings, tuple(ks), planned
        self.rule = rule_for(settings).info
        self.drafts = list(drafts)
        self.began: Began | None = None
        self.swept: list[Swept] = []
        self.skipped: list[Skipped] = []
        self.failed: list[Failed] = []
        self.warnings: list[str] = []
        self.remarks: list[str] = []
        """What else the user has been told, as of the prompt file."""
        self.costs: Costs | None = None
        """As measured."""
        self._rows: dict[str | None, list[Row]] = {}

    def add(self, update: Update) -> None:
        self._rows.clear()
        match update:
            case Began():
                self.began, self.settings, self.rule = update, update.settings, rule_for(update.settings).info
            case Warned():
                self.warnings.append(update.message)
            case Swept():
                self.swept.append(update)
            case Skipped():
                self.skipped.append(update)
            case Failed():
                self.failed.append(update)
                self.drafts.remove(update.draft)
            case Costs():
                self.costs = update

    @property
    def complete(self) -> bool:
        return len(self.swept) + len(self.skipped) == self.planned

    @property
    def categories(self) -> list[str]:
        return list(dict.fromkeys(swept.prompt.category for swept in self.swept))

    def within(self, category: str | None) -> list[Swept]:
        return [swept for swept in self.swept if category in (None, swept.prompt.category)]

    def rows(self, category: str | None = None) -> list[Row]:
        """Every draft at every k, over one category or all."""
        if category not in self._rows:
            swept = self.within(category)
            self._rows[category] = [self.row(d, k, swept) for d in self.drafts for k in self.ks if swept]
        return self._rows[category]

    def row(self, draft: str, k: int, swept: Sequence[Swept]) -> Row:
        assert self.began
        each = stacked([one.tallies[draft][k] for one in swept])
        prefills = np.array([(one.prefill, one.draft_prefills[draft]) for one in swept]).T
        return Row(draft, k, self.began.methods[draft], each, *prefills)

    def label(self, row: Row) -> str:
        """How far to trust the row's counts, in a word or two."""
        return row.method if self.lossless(row) else f"{row.method}, LOSSY"

    def lossless(self, row: Row) -> bool:
        return self.rule.lossless or row.draft == NO_DRAFT

    def run_of(self, swept: Swept, draft: str, k: int) -> Settings:
        """The live run that a prompt's counts stand for."""
        assert self.began
        return replace(self.began.lanes[draft], prompt=swept.prompt.text, k=k)

    def recipes(self, draft: str, k: int) -> list[Recipe]:
        assert self.began
        return recipes(
            kind_of(replace(self.began.lanes[draft], k=k), self.began.checkpoints[draft]),
            self.began.traits[draft],
        )

    def repetition(self) -> str | None:
        if not (count := sum(swept.repeats for swept in self.swept)):
            return None
        answers = f"{count} of {len(self.swept)} answers" if len(self.swept) > 1 else "the answer"
        return (
            f"The text repeats itself in {answers}, which flatters every draft, and lookup most. "
            "Try other prompts, a chat model or a repetition penalty."
        )

    def notes(self) -> list[str]:
        """What a reader must know before trusting the figures, the gravest first."""
        notes = (
            [] if self.rule.lossless else [f"LOSSY rule ({self.rule.title}): it changes the target's text."]
        )
        notes += [*filter(None, [self.repetition()]), *map(problem_text, self.failed), *self.warnings]
        if self.skipped:
            notes.append(f"{counted(len(self.skipped), 'prompt')} skipped.")
        methods = dict.fromkeys(row.method for row in self.rows())
        return notes + [METHOD_NOTES[method] for method in methods] + self.remarks


def problem_text(problem: Skipped | Failed) -> str:
    if isinstance(problem, Failed):
        return f"The draft “{problem.draft}” is left out. {problem.reason}"
    where = f" on line {problem.prompt.line}" if problem.prompt.line else ""
    return f"Skipped the prompt{where}. {problem.reason}"
