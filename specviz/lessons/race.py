"""Several runs on one screen: what each wrote, in how many target passes, and in what time."""

from collections.abc import Iterable
from dataclasses import dataclass

from specviz.errors import SpecvizError
from specviz.lessons.facts import run_facts, yes_or_no
from specviz.lessons.stage import Stage, TitledRun
from specviz.replay.frame import Frame, frame_at
from specviz.replay.metrics import Metrics
from specviz.replay.replay import Replay
from specviz.replay.timings import against, timing
from specviz.trace.events import Drafted

_MOST_RUNS = 3


@dataclass(frozen=True)
class RoundTime:
    """A round's two parts, in the race's unit of time."""

    drafting: float
    checking: float
    tokens: int


@dataclass(frozen=True)
class Racer:
    title: str
    caption: str
    frame: Frame
    """The end of its run."""
    turns: tuple[RoundTime, ...]

    @property
    def tokens(self) -> list[int]:
        return [token.id for token in self.frame.replay.tokens]

    @property
    def time(self) -> float:
        return sum(turn.drafting + turn.checking for turn in self.turns)


@dataclass(frozen=True)
class Race:
    entrants: tuple[Racer, ...]
    draft_cost: float | None
    """Tables take no time, so theirs is counted in target passes, with a draft's pass at this share of one.

    None where the times are recorded seconds.
    """

    def facts(self) -> dict[str, str]:
        winner = max(self.entrants, key=lambda entrant: entrant.frame.metrics.tokens_per_pass or 0)
        fastest = min(self.entrants, key=lambda entrant: entrant.time / max(1, len(entrant.tokens)))
        same = all(entrant.tokens == winner.tokens for entrant in self.entrants)
        # Times that are counted, and not measured, have no noise.
        clear = self.draft_cost is not None or has_clear_fastest(each.frame.metrics for each in self.entrants)
        return {
            "same_text": yes_or_no(same),
            "winner": winner.title,
            "fastest": fastest.title,
            "fastest_is_clear": yes_or_no(clear),
        }


def has_clear_fastest(runs: Iterable[Metrics]) -> bool:
    """Whether one run's time for a token beats every other's by more than the noise."""
    timings = [timing(run.seconds / max(1, run.tokens), run.scatter.rounds, run.scatter) for run in runs]
    first, *others = sorted(timings, key=lambda each: each.seconds)
    return first.seconds > 0 and all(against(first, other).faster for other in others)


def compared(stage: Stage) -> list[TitledRun]:
    if not 1 <= len(stage.runs) <= _MOST_RUNS:
        raise SpecvizError(f"this view compares 1 to {_MOST_RUNS} runs. List them with the key “run”.")
    return stage.runs


def _turns(replay: Replay, draft_cost: float | None) -> tuple[RoundTime, ...]:
    turns = []
    for span in replay.rounds[: replay.metrics.rounds]:
        before, after = span.metrics_before, span.metrics_after
        assert after
        if draft_cost is None:
            drafting = after.draft_seconds - before.draft_seconds
            checking = after.seconds - before.seconds - drafting
        else:
            passes = sum(e.passes for e in replay.events[span.start : span.end] if isinstance(e, Drafted))
            drafting, checking = passes * draft_cost * ("draft" in replay.header.caches), 1
        turns.append(RoundTime(drafting, checking, after.tokens - before.tokens))
    return tuple(turns)


def race(stage: Stage) -> Race:
    runs = compared(stage)
    prompts = {run.replay.header.settings.prompt for run in runs}
    cost = None if all(run.replay.timed for run in runs) else stage.draft_cost

    def entrant(run: TitledRun) -> Racer:
        replay = run.replay
        asked = (len(prompts) > 1 or len(runs) == 1) and replay.header.chat and replay.header.rule.lossless
        caption = f"“{run_facts(replay)['prompt']}”" if asked else run.rule
        return Racer(run.title, caption, frame_at(replay, len(replay.events)), _turns(replay, cost))

    return Race(tuple(map(entrant, runs)), cost)
