"""Several runs on one screen: what each wrote, and in how many target passes."""

from dataclasses import dataclass

from specviz.errors import SpecvizError
from specviz.lessons.facts import run_facts, yes_or_no
from specviz.lessons.stage import Stage, TitledRun
from specviz.replay.frame import Frame, frame_at

_MOST_RUNS = 3


@dataclass(frozen=True)
class Entrant:
    title: str
    caption: str
    frame: Frame
    """The end of its run."""

    @property
    def tokens(self) -> list[int]:
        return [token.id for token in self.frame.replay.tokens]


@dataclass(frozen=True)
class Race:
    entrants: tuple[Entrant, ...]

    def facts(self) -> dict[str, str]:
        winner = max(self.entrants, key=lambda entrant: entrant.frame.metrics.tokens_per_pass or 0)
        same = all(entrant.tokens == winner.tokens for entrant in self.entrants)
        return {"same_text": yes_or_no(same), "winner": winner.title}


def compared(stage: Stage) -> list[TitledRun]:
    if not 1 <= len(stage.runs) <= _MOST_RUNS:
        raise SpecvizError(f"this view compares 1 to {_MOST_RUNS} runs. List them with the key “run”.")
    return stage.runs


def race(stage: Stage) -> Race:
    runs = compared(stage)
    prompts = {run.replay.header.settings.prompt for run in runs}

    def entrant(run: TitledRun) -> Entrant:
        asked = len(prompts) > 1 and run.replay.header.chat and run.replay.header.rule.lossless
        caption = f"“{run_facts(run.replay)['prompt']}”" if asked else run.rule
        return Entrant(run.title, caption, frame_at(run.replay, len(run.replay.events)))

    return Race(tuple(map(entrant, runs)))
