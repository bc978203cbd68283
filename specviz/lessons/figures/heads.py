"""A diagram of how three kinds of draft head read the target and make their guesses."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from specviz.lessons.board import Board
from specviz.lessons.view import View
from specviz.replay.prose.wording import counted
from specviz.scene.core.canvas import LEFT, Canvas, Rect
from specviz.scene.core.text import words

_K = 3
_LAYERS = 6
_NARROW_CARD_HEIGHT = 290
_GUESS_GAP = 26
_FEED_LEFT = 24
_STACK_LEFT = 56
_PASS_SHARE = 0.6
"""A pass plays in this share of its turn. Its guesses come out in the rest."""


class _Head(NamedTuple):
    part: str
    name: str
    reads: tuple[int, ...]
    """The layers of the target that it reads."""
    passes: int
    note: str


_HEADS = (
    _Head(
        "eagle",
        "EAGLE-3",
        (1, 3, 4),
        _K,
        "One layer, trained afterwards for one target. It reads three of its layers.",
    ),
    _Head(
        "mtp",
        "MTP",
        (5,),
        _K,
        "One layer, trained with the target and shipped inside it. It reads the last layer.",
    ),
    _Head(
        "dflash",
        "DFlash",
        (0, 2, 3, 4),
        1,
        "A few layers, trained for one target. It fills in a whole block at once.",
    ),
)


@dataclass(frozen=True)
class Heads:
    source: ClassVar[str] = "A diagram of how each works, not a run"

    def facts(self) -> dict[str, str]:
        return {"k": str(_K)}


def _draw(board: Board, rect: Rect, _: Heads) -> None:
    canvas = board.canvas
    size = board.pick(wide=21, narrow=15)
    heads = list(_HEADS)
    if board.narrow:
        heads.sort(key=lambda head: head.part not in board.stressed)
    for card, head in zip(board.cards(rect, len(heads), _NARROW_CARD_HEIGHT), heads, strict=True):
        inner = card.inset(14, 8)
        name = inner.band(start=0, end=0.1)
        note = inner.band(start=0.1, end=0.29)
        guesses = inner.band(start=0.31, end=0.42)
        passes = inner.band(start=0.48, end=0.6)
        target = inner.band(start=0.66, end=0.88)
        foot = inner.band(start=0.91, end=1)
        board.part(head.part, card)
        board.part("passes", guesses.row(0, passes.bottom - guesses.y).inset(-4, -3), foot)

        canvas.outline(head.part, card)
        canvas.label(f"{head.part}/name", name, head.name, "text", size + 6, LEFT, bold=True)
        words(canvas, f"{head.part}/note", note, head.note, size)
        _draw_target(canvas, target, head, passes.bottom + 4, size)
        _draw_passes(canvas, passes, head, size)
        _draw_guesses(canvas, guesses, head, passes.y, size)
        cost = f"{_K} guesses in {counted(head.passes, 'small pass')}"
        canvas.label(f"{head.part}/cost", foot, cost, "draft", size + 1, bold=True)


def _draw_target(canvas: Canvas, rect: Rect, head: _Head, feed_top: float, size: float) -> None:
    """Draws the target's layers from the bottom up, with a line from each one that the head reads."""
    key = head.part
    stack = rect.without_left(_STACK_LEFT)
    x = rect.x + _FEED_LEFT
    stripes = stack.rows(_LAYERS, gap=3)[::-1]
    for layer, stripe in enumerate(stripes):
        read = layer in head.reads
        canvas.box(f"{key}/layer/{layer}", stripe, "target/60" if read else "target/14", radius=2)
        if read:
            y = stripe.centre_y
            canvas.link(f"{key}/tap/{layer}", (x, y), (stripe.x, y), "target", "hh", weight=2.5)
    lowest = stripes[head.reads[0]]
    canvas.link(f"{key}/feed", (x, feed_top), (x, lowest.centre_y), "target", "vv", weight=2.5)
    width, height = 8.8 * size, 1.4 * size
    name = stack.inset((stack.w - width) / 2, (stack.h - height) / 2)
    canvas.label(f"{key}/target", name, "the target's layers", "target", size - 2, fill="panel", radius=5)


def _draw_passes(canvas: Canvas, rect: Rect, head: _Head, size: float) -> None:
    for index, box in enumerate(rect.columns(head.passes, _GUESS_GAP)):
        when = (index / _K, (index + _PASS_SHARE) / _K)
        key = f"{head.part}/run/{index}"
        canvas.label(
            key,
            box,
            f"pass {index + 1}",
            "text",
            size,
            bold=True,
            fill="draft/60",
            radius=5,
            steady=True,
            when=when,
        )
        if index:
            start = (box.x - _GUESS_GAP + 1, box.centre_y)
            canvas.arrow(f"{head.part}/next/{index}", start, (box.x - 3, box.centre_y), "draft", weight=2)


def _draw_guesses(canvas: Canvas, rect: Rect, head: _Head, passes_top: float, size: float) -> None:
    for index, guess in enumerate(rect.columns(_K, _GUESS_GAP)):
        ends = (guess.middle, guess.bottom), (guess.middle, passes_top)
        canvas.link(f"{head.part}/made/{index}", *ends, "draft", "vv", weight=2)
        turn = min(index, head.passes - 1)
        when = ((turn + _PASS_SHARE) / _K, (turn + 1) / _K)
        source = guess._replace(y=passes_top)
        key = f"{head.part}/guess/{index}"
        canvas.chip(key, guess, f"guess {index + 1}", "draft", size, source=source, steady=True, when=when)


VIEW = View(("eagle", "mtp", "dflash", "passes"), _draw, lambda material: Heads(), plays_for=2.4)
