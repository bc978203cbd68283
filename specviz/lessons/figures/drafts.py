"""What each source of guesses costs; and a diagram of three kinds of head."""

from typing import Any

from specviz.lessons.drafts import Drafts, Heads
from specviz.lessons.figures.board import Board, columns, lanes, left_of, right_of, rows
from specviz.lessons.figures.words import words
from specviz.progress import size_text
from specviz.replay.prose.wording import percent_text
from specviz.scene.core.canvas import CENTRE, LEFT, Rect

_MEASURES = (
    ("memory", "Weights of its own", "muted/60"),
    ("drafting", "Drafting time, over the target's", "draft"),
    ("tokens", "Tokens for each target pass", "accepted"),
    ("speed", "Tokens a second", "target"),
)
_HEADS = (
    (
        "eagle",
        "EAGLE-3",
        (1, 3, 4),
        "One layer, trained afterwards for one target. It reads three of its layers.",
    ),
    (
        "mtp",
        "MTP",
        (5,),
        "One layer, trained with the target and shipped inside it. It reads the last layer.",
    ),
    (
        "dflash",
        "DFlash",
        (0, 2, 3, 4),
        "A few layers, trained for one target. It fills in a whole block at once.",
    ),
)
_STRIPES = 6


def drafts_scene(board: Board, rect: Rect, picture: Drafts) -> None:
    drafts, narrow = picture.drafts, board.narrow
    values: dict[str, list[tuple[float, str]]] = {
        "memory": [(d.weight_bytes or 0, _memory(d.weight_bytes)) for d in drafts],
        "drafting": [(d.drafting, percent_text(d.drafting)) for d in drafts],
        "tokens": [(d.tokens_per_pass, f"{d.tokens_per_pass:.1f}") for d in drafts],
        "speed": [(d.tokens_per_second, f"{d.tokens_per_second:.1f}") for d in drafts],
    }
    size, top, names = (15, 26, 124) if narrow else (25, 76, 220)
    areas = lanes(board, rect if narrow else right_of(rect, names), len(_MEASURES), top + 30 * len(drafts))
    for area, (part, title, fill) in zip(areas, _MEASURES, strict=True):
        words(board, part, area.row(0, top - 4).inset(6), title, min(size, 22), bold=True, middle=True)
        body, most = area.below(area.y + top), max(value for value, _ in values[part]) or 1
        board.part(part, right_of(body, names * narrow))
        for number, (line, (value, text)) in enumerate(
            zip(rows(body, len(drafts)), values[part], strict=True)
        ):
            key = f"{part}/{number}"
            if narrow or part == "memory":
                name = left_of(line._replace(x=rect.x), names).inset(6)
                board.label(f"{key}/name", name, drafts[number].title, "text", size, LEFT, bold=not narrow)
                board.box(f"{key}/rule", line._replace(x=rect.x, w=rect.w, h=1), "line")
            cell = right_of(line, names * narrow).inset(6, 4 if narrow else max(4, line.h / 2 - 42))
            track, label = (left_of(cell, cell.w - 70), None) if narrow else rows(cell, 2)[::-1]
            bar = left_of(track, track.w * value / most)
            board.box(key, bar, fill, radius=2, source=bar._replace(w=0))
            board.label(
                f"{key}/value", label or right_of(cell, bar.w + 5), text, "text", size, LEFT, bold=True
            )


def _memory(size: int | None) -> str:
    return "unknown" if size is None else size_text(size) if size else "none"


def heads_scene(board: Board, rect: Rect, picture: Heads) -> None:
    size = 15 if board.narrow else 21
    kinds = sorted(_HEADS, key=lambda kind: board.narrow and kind[0] not in board.stressed)
    for card, (key, name, taps, note) in zip(lanes(board, rect, len(_HEADS), 290), kinds, strict=True):
        board.part(key, card)
        board.frame(key, card)
        inner = card.inset(14, 8)
        unit = inner.h / 100
        board.label(f"{key}/name", inner.row(0, 10 * unit), name, "text", size + 6, LEFT, bold=True)
        words(board, f"{key}/note", inner.row(10 * unit, 19 * unit), note, size)
        guesses, head = inner.row(31 * unit, 11 * unit), inner.row(48 * unit, 12 * unit)
        _target(board, key, inner.row(66 * unit, 22 * unit), head, taps, size)
        passes = 1 if key == "dflash" else picture.k
        work = head._replace(y=guesses.y, h=head.bottom - guesses.y)
        board.part("passes", work.inset(-4, -3), foot := inner.below(inner.y + 91 * unit))
        for index, run in enumerate(columns(head, passes, 26)):
            when = (index / picture.k, (index + 0.6) / picture.k)
            look: dict[str, Any] = {"fill": "draft/60", "radius": 5, "steady": True, "when": when}
            board.label(f"{key}/run/{index}", run, f"pass {index + 1}", "text", size, bold=True, **look)
            if index:
                board.arrow(f"{key}/next/{index}", run.x - 25, run.y + run.h / 2, 22, 0, "draft", 2)
        for index, guess in enumerate(columns(guesses, picture.k, 26)):
            turn = min(index, passes - 1)
            when, source = ((turn + 0.6) / picture.k, (turn + 1) / picture.k), guess._replace(y=head.y)
            ends = (guess.middle, guess.bottom), (guess.middle, head.y)
            board.link(f"{key}/made/{index}", *ends, "draft", "vv", weight=2)
            text = f"guess {index + 1}"
            board.chip(
                f"{key}/guess/{index}", guess, text, "draft", size, source=source, steady=True, when=when
            )
        cost = f"{picture.k} guesses in {passes} small pass{'es' * (passes > 1)}"
        board.label(f"{key}/cost", foot, cost, "draft", size + 1, CENTRE, bold=True)


def _target(board: Board, key: str, rect: Rect, head: Rect, taps: tuple[int, ...], size: float) -> None:
    """Its first layer is at the bottom."""
    stack, x = right_of(rect, 56), rect.x + 24
    stripes = rows(stack, _STRIPES, 3)[::-1]
    for layer, stripe in enumerate(stripes):
        board.box(f"{key}/layer/{layer}", stripe, "target/60" if layer in taps else "target/14", radius=2)
        if layer in taps:
            y = stripe.y + stripe.h / 2
            board.link(f"{key}/tap/{layer}", (x, y), (stripe.x, y), "target", "hh", weight=2.5)
    lowest = stripes[taps[0]]
    board.link(f"{key}/feed", (x, head.bottom + 4), (x, lowest.y + lowest.h / 2), "target", "vv", weight=2.5)
    name = stack.inset(stack.w / 2 - 4.4 * size, stack.h / 2 - size * 0.7)
    board.label(f"{key}/target", name, "the target's layers", "target", size - 2, fill="panel", radius=5)
