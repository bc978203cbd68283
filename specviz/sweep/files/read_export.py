"""A sweep read back from its JSON export, which holds totals and no counts for single prompts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from specviz.errors import SpecvizError, first_line
from specviz.prompts.prompt import Prompt
from specviz.sweep.costs import Costs
from specviz.sweep.files import older
from specviz.sweep.intervals import Ratio
from specviz.sweep.judging.standing import Outcome
from specviz.sweep.recipes import DraftFacts, Recipe
from specviz.sweep.results import METHOD_NOTES, Results
from specviz.sweep.rows import LEADING, Row
from specviz.sweep.tally import Tally
from specviz.sweep.updates import Began, DraftInfo, Failed, Method, Planned, Skipped, Swept
from specviz.trace.header import RuleInfo
from specviz.trace.lines import DAMAGE, opened, signature_of
from specviz.trace.parsing import parse_header
from specviz.trace.settings import MAX_K, NO_DRAFT, Settings, untrusting

FORMAT, VERSION = "specviz-sweep", 1
TOTALS_ONLY = (
    "This is an export, which holds totals only: it has no counts for single prompts, cannot be resumed, and "
    "under other costs has no intervals and takes every round to have had the mean number of guesses."
)
_Interval = tuple[float, float] | None


class _Figures(Struct):
    draft: str
    k: Annotated[int, Meta(ge=1, le=MAX_K)]
    method: Method
    tokens: float
    rounds: Annotated[float, Meta(gt=0)]
    drafted: Annotated[float, Meta(ge=0)]
    accepted: float
    judged: float
    acceptance_by_position: list[Ratio]
    tokens_per_pass: float | None
    accepted_per_drafted: float | None
    alpha: float | None
    forecast_speedup: float | None
    tokens_per_pass_interval: _Interval = None
    accepted_per_drafted_interval: _Interval = None
    alpha_interval: _Interval = None
    forecast_speedup_interval: _Interval = None
    forecast_speedup_with_prefill: float | None = None
    forecast_speedup_with_prefill_interval: _Interval = None
    measured_speedup: float | None = None
    measured_speedup_interval: _Interval = None
    measured_speedup_with_prefill: float | None = None
    measured_speedup_with_prefill_interval: _Interval = None
    changed: Annotated[int, Meta(ge=0)] | None = None

    def ratio(self, name: str) -> Ratio:
        return Ratio(getattr(self, name), getattr(self, f"{name}_interval"))


class _Prompt(Struct):
    text: str
    category: str
    line: int | None
    token_ids: tuple[int, ...] = ()
    answer: str = ""
    reason: str = ""


class _Rival(Struct):
    draft: str
    k: int


class Said(Struct):
    """The verdict as it was given. An older export has only the first four fields."""

    speculate: bool
    draft: str
    k: int
    engines: tuple[Recipe, ...]
    """Never shown, since they may have been edited."""
    facts: DraftFacts | None = None
    outcome: Outcome | None = None
    headline: str = ""
    reason: str = ""
    basis: str = ""
    rivals: tuple[_Rival, ...] = ()
    prompts_to_settle: int | None = None


class _Report(Struct):
    settings: dict[str, Any]
    rule: RuleInfo
    device: str | None
    dtype: str | None
    complete: bool
    notes: list[str]
    prompts: list[_Prompt]
    skipped: list[_Prompt]
    failed: list[dict[str, str]]
    results: Annotated[list[_Figures], Meta(min_length=1)]
    categories: dict[str, list[_Figures]]
    costs: Costs | None
    verdict: Said | None
    partial: str | None = None
    cautions: list[str] | None = None
    """None in an older export."""


@dataclass(frozen=True, eq=False)
class _ReportedRow(Row):
    has_each_prompt: ClassVar[bool] = False

    figures: _Figures
    size: int
    costs: Costs | None

    @property
    def prompts(self) -> int:
        return self.size

    @property
    def differing(self) -> int | None:
        return self.figures.changed

    @cached_property
    def tokens_per_pass(self) -> Ratio:
        return self.figures.ratio("tokens_per_pass")

    @cached_property
    def accepted_per_drafted(self) -> Ratio:
        return self.figures.ratio("accepted_per_drafted")

    @cached_property
    def alpha(self) -> Ratio:
        return self.figures.ratio("alpha")

    @cached_property
    def by_position(self) -> list[Ratio]:
        return self.figures.acceptance_by_position

    def speedup(self, costs: Costs | None) -> Ratio:
        return self.figures.ratio(costs.figure) if costs and costs == self.costs else super().speedup(costs)

    def speedup_with_prefill(self, costs: Costs | None) -> Ratio:
        known = costs and costs == self.costs
        return self.figures.ratio(f"{costs.figure}_with_prefill") if costs and known else Ratio(None)

    def gain(self, costs: Costs) -> Ratio:
        return self.speedup(costs)


def _row(figures: _Figures, size: int, costs: Costs | None) -> Row:
    mean = figures.drafted / figures.rounds
    tally = Tally.empty(max(figures.k, min(int(np.ceil(mean)), 4096)))
    tally.rounds[...], tally.tokens[...] = figures.rounds, figures.tokens
    tally.drafted_at[:] = figures.rounds * np.clip(mean - np.arange(tally.k), 0, 1)
    tally.judged_at[0], tally.accepted_at[0] = figures.judged, figures.accepted
    table = np.array([[*np.zeros(LEADING), *tally.counts]])
    return _ReportedRow(figures.draft, figures.k, figures.method, table, figures, size, costs)


class ExportedResults(Results):
    def __init__(self, report: _Report, content: dict[str, Any]) -> None:
        self.content, self.said, self._report = content, report.verdict, report
        fields = {**report.settings, "draft": NO_DRAFT, "prompt": ""}
        settings = untrusting(msgspec.convert(fields, Settings))
        lanes = {row.draft: msgspec.structs.replace(settings, draft=row.draft) for row in report.results}
        prompts = tuple(Prompt(p.text, p.category, p.line) for p in (*report.prompts, *report.skipped))
        ks = tuple(sorted({row.k for row in report.results}))
        super().__init__(Planned(settings=settings, rule=report.rule, lanes=lanes, ks=ks, prompts=prompts))
        infos = {row.draft: self._info(row, lanes[row.draft]) for row in report.results}
        self.add(Began(drafts=infos, rule=report.rule, device=report.device or "", dtype=report.dtype or ""))
        for number, one in enumerate(report.prompts):
            self.add(
                Swept(
                    number=number,
                    prompt=prompts[number],
                    prompt_tokens=0,
                    token_ids=one.token_ids,
                    pieces=(),
                    answer=one.answer,
                    scores={draft: {} for draft in lanes},
                    prefill=0,
                    repeats=False,
                )
            )
        for number, one in enumerate(report.skipped, len(report.prompts)):
            self.add(Skipped(number, prompts[number], one.reason))
        self.failed = [msgspec.convert({"type": "failed", **one}, Failed) for one in report.failed]
        self.costs = report.costs

    def _info(self, row: _Figures, settings: Settings) -> DraftInfo:
        """Only the draft of the exported verdict has settings to copy."""
        said = self.said
        if not (said and said.draft == row.draft):
            return DraftInfo(method=row.method, settings=settings, recipes={})
        named = msgspec.structs.replace(settings, draft=older.draft_in(row.draft))
        facts = said.facts or older.facts_in(said.engines, named, measured=row.method == "measured")
        return DraftInfo(
            method=row.method,
            settings=settings,
            recipes={k: facts.recipes(settings, k, self.rule) for k in self.ks},
            host_bound=facts.traits.host_bound,
            facts=facts,
        )

    @property
    def complete(self) -> bool:
        return self._report.complete

    def rows(self, category: str | None = None) -> list[Row]:
        listed = self._report.results if category is None else self._report.categories.get(category, [])
        return [_row(figures, len(self.places(category)), self.costs) for figures in listed]

    def row_of(self, draft: str, k: int, category: str | None) -> Row:
        return next(row for row in self.rows(category) if (row.draft, row.k) == (draft, k))

    def shortfall(self) -> str | None:
        report = self._report
        if report.cautions is not None:
            return report.partial
        if report.complete:
            return None
        return older.partial_in(report.notes) or "Partial: it was stopped before its last prompt."

    def cautions(self) -> list[str]:
        if self._report.cautions is not None:
            return self._report.cautions
        told = [note for note in self._report.notes if note not in METHOD_NOTES.values()]
        return list(dict.fromkeys([*filter(None, [self.shortfall()]), *told]))

    def notes(self) -> list[str]:
        return list(dict.fromkeys([*super().notes(), *self._report.notes, TOTALS_ONLY]))


def read_reported(path: Path) -> ExportedResults:
    with opened(path) as lines:
        text = b"".join(line for _, line in lines)
    if not (signature := signature_of(text)) and FORMAT.encode() in text[:100]:
        raise SpecvizError(f"“{path.name}” is damaged: it is not whole JSON. Get a fresh copy.")
    if not (signature and signature.format == FORMAT):
        raise SpecvizError(f"“{path.name}” is not a run or a sweep that specviz saved or exported.")
    report = parse_header(path.name, (1, text), _Report, "sweep", VERSION)
    try:
        return ExportedResults(report, msgspec.json.decode(text))
    except DAMAGE as error:
        raise SpecvizError(f"“{path.name}” is damaged: {first_line(error)}. Get a fresh copy.") from None
