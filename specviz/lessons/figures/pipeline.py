"""A round of speculative decoding beside a processor's branch predictor."""

from collections.abc import Sequence
from typing import NamedTuple

from specviz.lessons.board import Board
from specviz.lessons.figures.outcomes import Outcomes, in_turn, read_outcomes
from specviz.lessons.view import View
from specviz.scene.core.canvas import LEFT, Rect
from specviz.scene.core.text import words

_TOPICS = ("Guess", "Work ahead", "If right", "If wrong", "The result")
_PROCESSOR = (
    "A predictor guesses each branch.",
    "The pipeline runs on past the guess.",
    "The work counts: time is saved.",
    "The pipeline is flushed.",
    "Always the program's own.",
)
_DECODER = (
    "The draft guesses each token.",
    "One target pass reads past the guess.",
    "The token counts: a pass is saved.",
    "Later guesses go; the caches rewind.",
    "Always the target's own.",
)
_TITLE_HEIGHT = 32
_NARROW_LINE_HEIGHT = 44
_CHIPS_SHARE = 0.54
_UNDERLINE_GAP = 7
_UNDERLINE = 4


class _Side(NamedTuple):
    part: str
    title: str
    guesses: Sequence[str]
    extra: str
    """What follows the guesses that were right."""
    lost: str
    """The word for what happens to the other guesses."""
    answers: Sequence[str]
    """A sentence for each topic."""


def _draw(board: Board, rect: Rect, outcomes: Outcomes) -> None:
    canvas = board.canvas
    branches = [f"if #{number + 1}" for number in range(len(outcomes.guesses))]
    otherwise = "else" if "rejected" in outcomes.fates else ""
    sides = (
        _Side("processor", "A processor (a sketch)", branches, otherwise, "flushed", _PROCESSOR),
        _Side("decoder", "Speculative decoding", outcomes.guesses, outcomes.extra, "dropped", _DECODER),
    )
    gutter = board.pick(wide=170, narrow=96)
    table_top = board.pick(wide=176, narrow=116)
    band_top = board.pick(wide=46, narrow=36)
    band_height = board.pick(wide=118, narrow=72)
    title_size = board.pick(wide=25, narrow=18)
    topic_size = board.pick(wide=22, narrow=14)
    answer_size = board.pick(wide=24, narrow=15)
    area = board.pick(wide=rect.without_left(gutter), narrow=rect)
    cards = board.cards(area, len(sides), table_top + _NARROW_LINE_HEIGHT * len(_TOPICS))

    def full_width(line: Rect) -> Rect:
        return line._replace(x=rect.x, w=rect.w)

    for card, side in zip(cards, sides, strict=True):
        key = side.part
        board.part(key, card)
        canvas.label(key, card.row(0, _TITLE_HEIGHT), side.title, "text", title_size, LEFT, bold=True)
        band = card.row(band_top, band_height)
        _draw_round(board, band, outcomes, side)
        # Side by side, the two share one column of topics.
        names_topics = board.narrow or side is sides[0]
        lines = card.below(card.y + table_top).rows(len(_TOPICS))
        for line, topic, answer in zip(lines, _TOPICS, side.answers, strict=True):
            if names_topics:
                canvas.box(f"{key}/{topic}/rule", full_width(line).row(0, 1), "line")
                name = full_width(line).left_part(gutter - 6)
                canvas.label(f"{key}/{topic}", name, topic, "muted", topic_size, LEFT, bold=True)
            cell = board.pick(wide=line, narrow=line.without_left(gutter))
            words(canvas, f"{key}/{topic}/text", cell, answer, answer_size, middle=True)
        if names_topics:
            board.part("flush", full_width(band), full_width(lines[_TOPICS.index("If wrong")]))


def _draw_round(board: Board, band: Rect, outcomes: Outcomes, side: _Side) -> None:
    canvas = board.canvas
    key = side.part
    size = board.pick(wide=27, narrow=17)
    *cells, extra = band.row(4, band.h * _CHIPS_SHARE).inset(4).columns(len(side.guesses) + 1, gap=8)
    for index, (cell, guess, fate) in enumerate(zip(cells, side.guesses, outcomes.fates, strict=True)):
        canvas.chip(f"{key}/{index}", cell, guess, fate, size, when=in_turn(index))
    if outcomes.taken is None:
        return
    if side.extra:
        canvas.chip(f"{key}/extra", extra, side.extra, outcomes.own_fate(outcomes.taken), size)
    if lost := cells[outcomes.taken :]:
        line = Rect(lost[0].x, lost[0].bottom + _UNDERLINE_GAP, lost[-1].right - lost[0].x, _UNDERLINE)
        canvas.box(f"{key}/lost", line, "rejected", source=line.left_part(0), when=(0.5, 1))
        below = line.row(line.h, band.bottom - line.bottom)
        canvas.label(f"{key}/lost/name", below, side.lost, "rejected", size - 4, bold=True)


VIEW = View(("processor", "decoder", "flush"), _draw, read_outcomes)
