"""A sweep so far: its updates, folded together. It needs no model and no plugin."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

from msgspec.structs import replace

from specviz.decoding.interfaces import Floats
from specviz.prompts.prompt import Prompt
from specviz.replay.prose.wording import counted
from specviz.sweep.changes import Changes, promises_one_text
from specviz.sweep.costs import Costs
from specviz.sweep.recipes import Recipe
from specviz.sweep.rows import Row, extended
from specviz.sweep.updates import (
    Began,
    DraftInfo,
    Failed,
    Method,
    Planned,
    Priced,
    Skipped,
    Swept,
    Timed,
    Update,
    Warned,
)
from specviz.trace.settings import NO_DRAFT, Settings

METHOD_NOTES: dict[Method, str] = {
    "exact": "Counts marked exact are the ones that live runs would give.",
    "derived": "In half precision, a live run may round a near-tie differently, so its counts can differ.",
    "estimate": "Estimate: under rejection sampling, counts are expected values from Σ min(p, q).",
    "live": "Counts marked live come from a real run at each k.",
    "measured": "Counts marked measured, and their times, are the engine's own.",
}
LIVE_RUN_NOTES: dict[Method, str] = {
    "derived": "In half precision this run may round a near-tie differently from the sweep, and so write "
    "another text than its row's.",
    "estimate": "This run will not match its row. The row holds expected counts along plain decoding's text; "
    "under rejection sampling a live run draws another text, from the same distribution. To step through a "
    "row's very text, sweep with the rule coupled.",
}
_SHORT = 8
"""Answers of fewer tokens than this, on average, hardly show what a draft can do."""


class Results:
    def __init__(self, plan: Planned) -> None:
        self.plan, self.settings, self.rule, self.ks = plan, plan.settings, plan.rule, plan.ks
        self.updates: list[Update] = []
        """All of them, but for costs that later ones have replaced."""
        self.lanes: dict[str, Settings] = {}
        self.prompts: list[Prompt] = []
        """Those planned."""
        self.began: Began | None = None
        self.infos: dict[str, DraftInfo] = {}
        self.swept: list[Swept] = []
        self.skipped: list[Skipped] = []
        self.failed: list[Failed] = []
        self.warnings: list[str] = []
        self.remarks: list[str] = []
        self.costs: Costs | None = None
        """As measured."""
        self.other_costs: Costs | None = None
        self._places: dict[int, int] = {}
        """Each finished prompt's place in `swept`, by its number."""
        self._groups: dict[str, list[int]] = {}
        self._scored = Counter[str]()
        self._tables: dict[tuple[str, int], Floats] = {}
        self._rows: dict[str | None, list[Row]] = {}
        self._timed_at: int | None = None
        self.add(plan)

    def add(self, update: Update) -> None:
        match update:
            case Planned():
                self._plan(update)
            case Began():
                self.began, self.rule, self.infos = update, update.rule, self.infos | update.drafts
                self.settings = next(iter(self.infos.values())).settings
            case Warned():
                self.warnings += [update.message] * (update.message not in self.warnings)
            case Swept():
                self._finish(update)
            case Skipped():
                self.skipped.append(update)
            case Failed():
                self.failed.append(update)
            case Timed():
                self._time(update)
            case Priced():
                self.other_costs = update.costs
        self.updates.append(update)
        self._rows.clear()
        vars(self).pop("changes", None)

    def _plan(self, plan: Planned) -> None:
        if plan.lanes.keys() - self.lanes.keys():
            # They hold no cost for the new draft, which would then pass for free.
            self.other_costs = None
        self.lanes |= plan.lanes
        self.prompts += plan.prompts
        self.failed = [one for one in self.failed if one.draft not in plan.lanes]
        self.remarks = list(dict.fromkeys([*self.remarks, *plan.remarks]))

    def _finish(self, swept: Swept) -> None:
        if earlier := self.finished(swept.number):
            self._scored.update(swept.scores.keys() - earlier.scores.keys())
            self.swept[self._places[swept.number]] = replace(earlier, scores=swept.scores | earlier.scores)
            return
        self._scored.update(swept.scores.keys())
        self._places[swept.number] = len(self.swept)
        self._groups.setdefault(swept.prompt.category, []).append(len(self.swept))
        self.swept.append(swept)

    def _time(self, timed: Timed) -> None:
        if not timed.costs:
            return
        if self._timed_at is not None and isinstance(old := self.updates[self._timed_at], Timed):
            self.updates[self._timed_at] = Timed(None, old.samples)
        self.costs, self._timed_at = timed.costs, len(self.updates)

    def finished(self, number: int) -> Swept | None:
        return self.swept[self._places[number]] if number in self._places else None

    @property
    def price(self) -> Costs | None:
        """The costs to judge by."""
        return self.other_costs or self.costs

    @property
    def going(self) -> list[str]:
        """The drafts that have not failed."""
        return [draft for draft in self.lanes if all(one.draft != draft for one in self.failed)]

    @property
    def drafts(self) -> list[str]:
        """Those in the figures. Each has every finished prompt, so all totals are over the same ones."""
        if not self.swept:
            return self.going
        return [draft for draft in self.lanes if self._scored[draft] == len(self.swept)]

    @property
    def planned(self) -> int:
        return len(self.prompts)

    @property
    def complete(self) -> bool:
        return len(self.swept) + len(self.skipped) == self.planned and set(self.going) <= set(self.drafts)

    @property
    def categories(self) -> list[str]:
        return list(self._groups)

    def places(self, category: str | None) -> Sequence[int]:
        """Of its prompts, in `swept`."""
        return range(len(self.swept)) if category is None else self._groups.get(category, ())

    def within(self, category: str | None) -> list[Swept]:
        return [self.swept[place] for place in self.places(category)]

    def rows(self, category: str | None = None) -> list[Row]:
        """Every draft at every k, over one category or all."""
        if category not in self._rows:
            places = self.places(category)
            self._rows[category] = [self.row(d, k, places) for d in self.drafts for k in self.ks if places]
        return self._rows[category]

    def row_of(self, draft: str, k: int, category: str | None) -> Row:
        return self.row(draft, k, self.places(category))

    def row(self, draft: str, k: int, places: Sequence[int]) -> Row:
        table = self._tables[draft, k] = extended(self._tables.get((draft, k)), self.swept, draft, k)
        return Row(draft, k, self.infos[draft].method, table if len(places) == len(table) else table[places])

    def label(self, row: Row) -> str:
        """How far to trust the row's counts, in a word or two."""
        if changed := self.changed(row):
            return f"{row.method}, {changed} changed"
        return row.method if self.lossless(row) else f"{row.method}, {self.flag}"

    def lossless(self, row: Row) -> bool:
        """A rule that has changed one row's text is not lossless in any."""
        return row.draft == NO_DRAFT or not self.flag

    @property
    def flag(self) -> str:
        """A word for every output if the rule is lossy, or has been seen to change the text. Else empty."""
        if not self.rule.lossless:
            return "LOSSY"
        return self.changes.flag if self.changes else ""

    def changed(self, row: Row) -> int | None:
        """How many of its answers differ from plain decoding's. None unless promised and known."""
        return row.differing if promises_one_text(self.settings, self.rule) else None

    @cached_property
    def changes(self) -> Changes | None:
        """Over the whole sweep. None if no answer is known to have broken the rule's promise."""
        known = [row for row in self.rows() if row.draft != NO_DRAFT and self.changed(row) is not None]
        changed = sum(row.differing or 0 for row in known)
        if not (changed and self.began):
            return None
        return Changes(changed, sum(row.prompts for row in known), self.settings.rule, self.began.dtype)

    def run_of(self, swept: Swept, draft: str, k: int) -> Settings:
        """The live run that a prompt's counts stand for."""
        return replace(swept.prompt.asked_with(self.infos[draft].settings), k=k)

    def recipes(self, draft: str, k: int) -> Sequence[Recipe]:
        return self.infos[draft].recipes.get(k, ())

    def shortfall(self) -> str | None:
        """How much of the plan the figures rest on, unless that is all."""
        if len(self.swept) + len(self.skipped) == self.planned:
            return None
        text, categories = f"{len(self.swept)} of {self.planned} prompts", {p.category for p in self.prompts}
        if len(self._groups) < len(categories):
            text += f", from {len(self._groups)} of {len(categories)} categories"
        return f"Partial: {text}."

    def repetition(self) -> str | None:
        if not (count := sum(swept.repeats for swept in self.swept)):
            return None
        answers = f"{count} of {len(self.swept)} answers" if len(self.swept) > 1 else "the answer"
        return (
            f"The text repeats itself in {answers}, which flatters every draft, and lookup most. "
            "Try other prompts, a chat model or a repetition penalty."
        )

    def brevity(self) -> str | None:
        """Only of llama.cpp, whose prefill writes the first token and counts as a pass."""
        if not (self.swept and self.costs and self.costs.engine):
            return None
        mean = fmean(len(swept.pieces) for swept in self.swept)
        if mean >= _SHORT:
            return None
        return (
            f"The answers average {mean:.0f} tokens. The first is never guessed, and guessing the last saves "
            "no pass, so even right guesses gain little. Try prompts with longer answers."
        )

    def cautions(self) -> list[str]:
        """What a reader must know before trusting the figures, the gravest first."""
        lossy = f"LOSSY rule ({self.rule.title}): it changes the target's text." * (not self.rule.lossless)
        behind = [
            f"The draft “{draft}” has had {self._scored[draft]} of the {len(self.swept)} finished prompts, "
            "and is left out until it has had them all."
            for draft in self.going
            if draft not in self.drafts
        ]
        skipped = f"{counted(len(self.skipped), 'prompt')} skipped." * bool(self.skipped)
        changed = self.changes.in_words() if self.changes else None
        found = [lossy, changed, self.shortfall(), self.repetition(), self.brevity()]
        return [*filter(None, [*found, *map(self.problem, self.failed), *behind, *self.warnings, skipped])]

    def notes(self) -> list[str]:
        methods = dict.fromkeys(row.method for row in self.rows())
        return [*self.cautions(), *(METHOD_NOTES[method] for method in methods), *self.remarks]

    def problem(self, problem: Skipped | Failed) -> str:
        if isinstance(problem, Failed):
            fate = "is left out" if self.going or not self.swept else "could not go on"
            return f"The draft “{problem.draft}” {fate}. {problem.reason}"
        line, start = problem.prompt.line, " ".join(problem.prompt.text[:40].split())
        return (
            f"Skipped the prompt {f'on line {line}' if line else f'that begins “{start}”'}. {problem.reason}"
        )
