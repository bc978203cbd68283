"""Where guesses come from, and what each source costs."""

from dataclasses import dataclass
from typing import ClassVar

from specviz.errors import SpecvizError
from specviz.lessons.facts import yes_or_no
from specviz.lessons.race import compared, has_clear_fastest
from specviz.lessons.stage import Stage, TitledRun


@dataclass(frozen=True)
class GuessSource:
    title: str
    weight_bytes: int | None
    drafting: float
    """Its time in a round, over that of the target's pass."""
    tokens_per_pass: float
    tokens_per_second: float


@dataclass(frozen=True)
class Drafts:
    drafts: tuple[GuessSource, ...]
    fastest_is_clear: bool

    def facts(self) -> dict[str, str]:
        return {
            "winner": max(self.drafts, key=lambda draft: draft.tokens_per_pass).title,
            "fastest": max(self.drafts, key=lambda draft: draft.tokens_per_second).title,
            "fastest_is_clear": yes_or_no(self.fastest_is_clear),
        }


def _cost(run: TitledRun) -> GuessSource:
    draft, totals = run.replay.header.draft, run.replay.metrics
    if not (draft and run.replay.timed and totals.verify_seconds):
        raise SpecvizError("this view compares measured drafts. Give it recordings that have one.")
    return GuessSource(
        run.title,
        0 if draft.kind == "lookup" else draft.weight_bytes,
        totals.draft_seconds / totals.verify_seconds,
        totals.tokens_per_pass or 0,
        totals.tokens / totals.seconds,
    )


def drafts(stage: Stage) -> Drafts:
    runs = compared(stage)
    return Drafts(tuple(map(_cost, runs)), has_clear_fastest(run.replay.metrics for run in runs))


@dataclass(frozen=True)
class Heads:
    """How three kinds of head make k guesses."""

    source: ClassVar[str] = "A diagram of how each works, not a run"
    k: ClassVar[int] = 3

    def facts(self) -> dict[str, str]:
        return {"k": str(self.k)}


def heads(_: Stage) -> Heads:
    return Heads()
