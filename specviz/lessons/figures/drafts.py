"""What each source of guesses cost in a recording, and what it gave."""

from dataclasses import dataclass
from typing import NamedTuple

from specviz.errors import SpecvizError
from specviz.lessons.board import Board
from specviz.lessons.facts import has_clear_fastest, yes_or_no
from specviz.lessons.material import Material
from specviz.lessons.runs import TitledRun
from specviz.lessons.view import View
from specviz.progress import size_text
from specviz.replay.prose.wording import percent_text
from specviz.scene.core.canvas import LEFT, Rect
from specviz.scene.core.text import words

_MEASURES = (
    ("memory", "Weights of its own", "muted/60"),
    ("drafting", "Drafting time, over the target's", "draft"),
    ("tokens", "Tokens for each target pass", "accepted"),
    ("speed", "Tokens a second", "target"),
)
_PADDING = 6
_GAP = 4
_TALLEST_CELL = 84
_NARROW_LINE_HEIGHT = 30
_NARROW_VALUE_WIDTH = 70


class _Value(NamedTuple):
    amount: float
    text: str


@dataclass(frozen=True)
class GuessSource:
    title: str
    weight_bytes: int | None
    drafting: float
    """Its time in a round, as a share of the time of the target's pass."""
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


def _read(material: Material) -> Drafts:
    runs = material.compared_runs()
    return Drafts(tuple(map(_guess_source, runs)), has_clear_fastest(run.replay.metrics for run in runs))


def _guess_source(run: TitledRun) -> GuessSource:
    draft = run.replay.header.draft
    totals = run.replay.metrics
    if not (draft and run.replay.timed and totals.verify_seconds):
        raise SpecvizError("this view compares measured drafts. Give it recordings that have one.")
    return GuessSource(
        run.title,
        weight_bytes=0 if draft.drafting.copies else draft.weight_bytes,
        drafting=totals.draft_seconds / totals.verify_seconds,
        tokens_per_pass=totals.tokens_per_pass or 0,
        tokens_per_second=totals.tokens / totals.seconds,
    )


def _values(draft: GuessSource) -> dict[str, _Value]:
    return {
        "memory": _Value(draft.weight_bytes or 0, _memory_text(draft.weight_bytes)),
        "drafting": _Value(draft.drafting, percent_text(draft.drafting)),
        "tokens": _Value(draft.tokens_per_pass, f"{draft.tokens_per_pass:.1f}"),
        "speed": _Value(draft.tokens_per_second, f"{draft.tokens_per_second:.1f}"),
    }


def _memory_text(size: int | None) -> str:
    if size is None:
        return "unknown"
    return size_text(size) if size else "none"


def _draw(board: Board, rect: Rect, compared: Drafts) -> None:
    canvas = board.canvas
    drafts = compared.drafts
    size = board.pick(wide=25, narrow=15)
    title_size = board.pick(wide=22, narrow=15)
    heading_height = board.pick(wide=76, narrow=26)
    gutter = board.pick(wide=220, narrow=124)
    # Side by side, the measures share one column of names. Stacked, each has its own.
    shared_gutter = board.pick(wide=gutter, narrow=0)
    own_gutter = gutter - shared_gutter
    narrow_height = heading_height + _NARROW_LINE_HEIGHT * len(drafts)
    cards = board.cards(rect.without_left(shared_gutter), len(_MEASURES), narrow_height)
    for card, (part, title, fill) in zip(cards, _MEASURES, strict=True):
        heading = card.row(0, heading_height - _GAP).inset(_PADDING)
        words(canvas, part, heading, title, title_size, bold=True, middle=True)
        body = card.below(card.y + heading_height).without_left(own_gutter)
        board.part(part, body)
        values = [_values(draft)[part] for draft in drafts]
        most = max(value.amount for value in values) or 1
        for number, (line, value) in enumerate(zip(body.rows(len(drafts)), values, strict=True)):
            key = f"{part}/{number}"
            if board.narrow or card is cards[0]:
                whole = line._replace(x=rect.x, w=rect.w)
                name = whole.left_part(gutter).inset(_PADDING)
                canvas.label(
                    f"{key}/name", name, drafts[number].title, "text", size, LEFT, bold=not board.narrow
                )
                canvas.box(f"{key}/rule", whole.row(0, 1), "line")
            bar, label = _bar_and_label(board, line, value.amount / most)
            canvas.box(key, bar, fill, radius=2, source=bar.left_part(0))
            canvas.label(f"{key}/value", label, value.text, "text", size, LEFT, bold=True)


def _bar_and_label(board: Board, line: Rect, share: float) -> tuple[Rect, Rect]:
    """The label is above the bar, or on a phone after it."""
    if board.narrow:
        cell = line.inset(_PADDING, _GAP)
        bar = cell.left_part((cell.w - _NARROW_VALUE_WIDTH) * share)
        return bar, cell.without_left(bar.w + 5)
    label, track = line.inset(_PADDING, max(_GAP, (line.h - _TALLEST_CELL) / 2)).rows(2)
    return track.left_part(track.w * share), label


VIEW = View(("memory", "drafting", "tokens", "speed"), _draw, _read)
