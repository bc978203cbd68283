"""A sweep's results so far, and the figures for any draft, k and group of prompts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from specviz.analysis.sweep.costs import Costs
from specviz.analysis.sweep.intervals import Ratio, ratio
from specviz.analysis.sweep.news import Began, Failed, Method, News, Skipped, Swept
from specviz.analysis.sweep.tally import Tally
from specviz.decoding.rules import rule_for
from specviz.replay.wording import counted
from specviz.trace.settings import NO_DRAFT, Settings

METHOD_NOTES: dict[Method, str] = {
    "exact": "Counts marked exact are the ones that live runs would give.",
    "derived": "In half precision, a live run may round a near-tie differently, so its counts can differ.",
    "estimate": "Estimate: under rejection sampling, counts are expected values from Σ min(p, q).",
    "live": "Counts marked live come from a real run at each k.",
}


@dataclass(frozen=True)
class Row:
    """One draft at one k, over some prompts."""

    draft: str
    k: int
    method: Method
    each: Tally
    """A row of counts for each prompt."""

    @cached_property
    def total(self) -> Tally:
        return Tally(self.each.counts.sum(0))

    @property
    def prompts(self) -> int:
        return len(self.each.counts)

    @property
    def tokens_per_pass(self) -> Ratio:
        return ratio(self.each.tokens, self.each.rounds, 1, self.k + 1)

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
        return [ratio(accepted, drafted, most=1) for accepted, drafted in pairs]

    def speedup(self, costs: Costs | None) -> Ratio:
        """The forecast over plain decoding, with reading the prompt left out on both sides."""
        return ratio(self.each.tokens, costs.of(self.draft, self.each)) if costs else Ratio(None)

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
        self.costs: Costs | None = None
        """As measured."""
        self._rows: dict[str | None, list[Row]] = {}

    def add(self, news: News) -> None:
        self._rows.clear()
        match news:
            case Began():
                self.began = news
            case Swept():
                self.swept.append(news)
            case Skipped():
                self.skipped.append(news)
            case Failed():
                self.failed.append(news)
                self.drafts.remove(news.draft)
            case Costs():
                self.costs = news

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
        each = Tally(np.array([one.tallies[draft][k].counts for one in swept]))
        return Row(draft, k, self.began.methods[draft], each)

    def label(self, row: Row) -> str:
        """How far to trust the row's counts, in a word or two."""
        return row.method if self.lossless(row) else f"{row.method}, LOSSY"

    def lossless(self, row: Row) -> bool:
        return self.rule.lossless or row.draft == NO_DRAFT

    def run_of(self, swept: Swept, draft: str, k: int) -> Settings:
        """The live run that a prompt's counts stand for."""
        return replace(self.settings, prompt=swept.prompt.text, draft=draft, k=k)

    def notes(self) -> list[str]:
        """What a reader must know before trusting the figures, the gravest first."""
        notes = (
            [] if self.rule.lossless else [f"LOSSY rule ({self.rule.title}): it changes the target's text."]
        )
        notes += map(problem_text, self.failed)
        if self.skipped:
            notes.append(f"{counted(len(self.skipped), 'prompt')} skipped.")
        methods = dict.fromkeys(row.method for row in self.rows())
        return notes + [METHOD_NOTES[method] for method in methods]


def problem_text(problem: Skipped | Failed) -> str:
    if isinstance(problem, Failed):
        return f"The draft “{problem.draft}” is left out. {problem.reason}"
    where = f" on line {problem.prompt.line}" if problem.prompt.line else ""
    return f"Skipped the prompt{where}. {problem.reason}"
