"""What a run's rule writes at one position, by the audit of the rule's own code."""

from dataclasses import dataclass
from functools import lru_cache

from specviz.auditing import Case, audit
from specviz.errors import SpecvizError
from specviz.lessons.facts import yes_or_no
from specviz.lessons.overlap import Overlap, whole_distributions
from specviz.lessons.race import compared
from specviz.lessons.stage import Stage, TitledRun
from specviz.replay.rounds import round_state


@dataclass(frozen=True)
class WrittenBy:
    title: str
    caption: str
    models: Overlap
    written: tuple[float, ...]
    distance: float
    """From p, as total variation."""
    exact: bool
    """False for a rule that the audit could only sample."""
    lossless: bool


@dataclass(frozen=True)
class Written:
    runs: tuple[WrittenBy, ...]

    def facts(self) -> dict[str, str]:
        furthest = max(self.runs, key=lambda run: run.distance)
        models = furthest.models
        token = max(range(len(models.labels)), key=lambda t: furthest.written[t] - models.target[t])
        return {
            "lossless": yes_or_no(all(run.lossless for run in self.runs)),
            "distance": f"{furthest.distance:.0%}",
            "favoured": models.labels[token],
            "favoured_by_target": f"{models.target[token]:.0%}",
            "favoured_by_run": f"{furthest.written[token]:.0%}",
        }


# A rule that has to be sampled takes a second, and each of a question's slides asks again.
_audit = lru_cache(maxsize=32)(audit)


def _first_token(run: TitledRun) -> WrittenBy:
    replay, settings = run.replay, run.replay.header.settings
    if settings.tree:
        raise SpecvizError("this view is about one guess at a position. Give it runs without a tree.")
    models = whole_distributions(replay, round_state(replay, 0, len(replay.events)).columns[0])
    findings = _audit(
        Case.of(
            settings.rule,
            models.target,
            models.draft,
            1,
            accept_top=settings.accept_top,
            accept_threshold=settings.accept_threshold,
        )
    )
    probs = tuple(findings.token_probs())
    distance = sum(abs(mine - its) for mine, its in zip(probs, models.target, strict=True)) / 2
    lossless = findings.lossless or distance < 1e-9
    return WrittenBy(run.title, run.rule, models, probs, distance, findings.exact, lossless)


def written(stage: Stage) -> Written:
    if stage.runs and (stage.index or stage.selected):
        raise SpecvizError("this view shows each run's first token. Leave “round”, “at” and “position” out.")
    return Written(tuple(map(_first_token, compared(stage))))
