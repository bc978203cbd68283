"""The audited chance of each token that a run's rule writes, beside p and q."""

from dataclasses import dataclass
from functools import lru_cache

from specviz.auditing import Case, audit
from specviz.errors import SpecvizError
from specviz.lessons.board import Board
from specviz.lessons.facts import yes_or_no
from specviz.lessons.figures.overlap import Overlap, whole_distributions
from specviz.lessons.figures.race import draw_run_title
from specviz.lessons.material import Material
from specviz.lessons.runs import TitledRun
from specviz.lessons.view import View
from specviz.replay.prose.wording import probability_text
from specviz.replay.rounds import round_state
from specviz.scene.core.canvas import Rect

_LEGEND = (("draft", "the draft guesses (q)"), ("target", "the target alone (p)"), ("text", "the run writes"))
_MARGIN = 12
_NARROW_CARD_HEIGHT = 250
_NARROWEST_WITH_ZERO = 28
"""The value over a narrower bar drops the zero before its point."""


@dataclass(frozen=True)
class WrittenBy:
    title: str
    caption: str
    models: Overlap
    written: tuple[float, ...]
    distance: float
    """The total variation between what is written and p."""
    exact: bool
    """This is false for a rule that the audit could only sample."""
    lossless: bool


@dataclass(frozen=True)
class Written:
    runs: tuple[WrittenBy, ...]

    def facts(self) -> dict[str, str]:
        furthest = max(self.runs, key=lambda run: run.distance)
        models = furthest.models
        favoured = max(
            range(len(models.labels)), key=lambda token: furthest.written[token] - models.target[token]
        )
        return {
            "lossless": yes_or_no(all(run.lossless for run in self.runs)),
            "distance": f"{furthest.distance:.0%}",
            "favoured": models.labels[favoured],
            "favoured_by_target": f"{models.target[favoured]:.0%}",
            "favoured_by_run": f"{furthest.written[favoured]:.0%}",
        }


# A rule that has to be sampled takes a second, and each of a question's slides asks again.
_audit = lru_cache(maxsize=32)(audit)


def _read(material: Material) -> Written:
    if material.runs and (material.round_index or material.selected):
        raise SpecvizError("this view shows each run's first token. Leave “round”, “at” and “position” out.")
    return Written(tuple(map(_first_token, material.compared_runs())))


def _first_token(run: TitledRun) -> WrittenBy:
    replay = run.replay
    settings = replay.header.settings
    if settings.tree:
        raise SpecvizError("this view is about one guess at a position. Give it runs without a tree.")
    models = whole_distributions(replay, round_state(replay, 0, len(replay.events)).columns[0])
    case = Case.of(
        settings.rule,
        models.target,
        models.draft,
        1,
        accept_top=settings.accept_top,
        accept_threshold=settings.accept_threshold,
    )
    findings = _audit(case)
    written = tuple(findings.token_probs())
    distance = sum(abs(prob - target) for prob, target in zip(written, models.target, strict=True)) / 2
    lossless = findings.lossless or distance < 1e-9
    return WrittenBy(run.title, run.rule, models, written, distance, findings.exact, lossless)


def _draw(board: Board, rect: Rect, written: Written) -> None:
    runs = written.runs
    tallest = max(max(*run.models.target, *run.models.draft, *run.written) for run in runs)
    legend = board.pick(wide=rect.inset(_MARGIN), narrow=rect)
    legend_bottom = board.canvas.legend("key", legend, _LEGEND, board.pick(wide=19, narrow=14))
    cards = board.cards(rect.below(legend_bottom + 6), len(runs), _NARROW_CARD_HEIGHT)
    heading_height = board.pick(wide=68, narrow=56)
    bodies = [card.below(card.y + heading_height) for card in cards]
    board.part("first", cards[0])
    board.part("others", *bodies[1:])
    board.part("last", bodies[-1])
    for number, (card, body, run) in enumerate(zip(cards, bodies, runs, strict=True)):
        key = str(number)
        board.canvas.outline(key, card)
        draw_run_title(board, key, card, run.title, run.caption)
        _draw_chart(board, key, body.inset(_MARGIN), run, tallest)


def _draw_chart(board: Board, key: str, rect: Rect, run: WrittenBy, tallest: float) -> None:
    canvas = board.canvas
    models = run.models
    size = board.pick(wide=22, narrow=15)
    values_height = size + 4
    names_height = size + 12
    verdict_height = size + 16
    axis = rect.row(rect.h - names_height - verdict_height, 0)
    unit = (axis.y - rect.y - values_height) / tallest
    for token, group in enumerate(axis.columns(len(models.labels), gap=size - 4)):
        probs = {"draft": models.draft[token], "target": models.target[token], "text": run.written[token]}
        for foot, (role, prob) in zip(group.columns(len(probs), gap=2), probs.items(), strict=True):
            name = f"{key}/{token}/{role}"
            bar = foot.row(-prob * unit, prob * unit)
            canvas.box(name, bar, role, source=foot)
            text = probability_text(prob)
            if prob > 0 and foot.w < _NARROWEST_WITH_ZERO:
                text = text.removeprefix("0")
            canvas.label(f"{name}/text", bar.row(-size - 2, size).inset(-2), text, role, size - 2)
        canvas.label(
            f"{key}/{token}", group.row(0, names_height).inset(0, 3), models.labels[token], "text", size
        )
    canvas.box(f"{key}/axis", axis.row(0, 1.5), "muted")
    verdict = rect.below(axis.y + names_height).inset(0, 2)
    role = "accepted" if run.lossless else "rejected"
    canvas.label(f"{key}/verdict", verdict, _verdict_text(run), role, size + 2, bold=True)


def _verdict_text(run: WrittenBy) -> str:
    if not run.lossless:
        return f"✕ lossy: {run.distance:.0%} of the probability has moved"
    return "✓ exactly p" if run.exact else "✓ no loss found in a sample"


VIEW = View(("first", "others", "last"), _draw, _read)
