"""The outcomes that one pass holds, as a tree; and the same round beside a branch predictor."""

from math import ceil

from specviz.lessons.figures.board import Board, columns, lanes, left_of, right_of, rows
from specviz.lessons.figures.words import words
from specviz.lessons.verification import Outcomes
from specviz.replay.prose.wording import counted
from specviz.scene.core.canvas import LEFT, Rect
from specviz.scene.core.colours import MARKS

_GUTTER, _GAP = 150, 80
_KEY = (
    ("accepted", "a guess that is kept"),
    ("correction", "correction: the target's own choice"),
    ("bonus", "bonus: its choice after the last guess"),
)
_ROWS = (("Draft", "guessed", "draft"), ("Target", "top choice", "target"), ("Outcome", "new tokens", "text"))
_LIKENESS = (
    ("Guess", "A predictor guesses each branch.", "The draft guesses each token."),
    ("Work ahead", "The pipeline runs on past the guess.", "One target pass reads past the guess."),
    ("If right", "The work counts: time is saved.", "The token counts: a pass is saved."),
    ("If wrong", "The pipeline is flushed.", "Later guesses go; the caches rewind."),
    ("The result", "Always the program's own.", "Always the target's own."),
)


def outcomes_scene(board: Board, rect: Rect, picture: Outcomes) -> None:
    (_down if board.narrow else _across)(board, rect, picture)


def _across(board: Board, rect: Rect, picture: Outcomes) -> None:
    unit = rect.h / 500
    guesses, tops, leaves = (rect.row(top * unit, h * unit) for top, h in ((48, 68), (148, 68), (322, 136)))
    for row, (name, note, role) in zip((guesses, tops, leaves), _ROWS, strict=True):
        middle = Rect(rect.x + 6, row.y + row.h / 2 - 28, _GUTTER - 26, 30)
        board.label(name, middle, name, role, 23, LEFT, bold=True)
        board.label(f"{name}/note", middle.row(30, 24), note, "muted", 18, LEFT)
    board.part("guesses", guesses)
    board.part("tops", tops)
    board.part("outcomes", rect.below(rect.y + 236 * unit))
    area = Rect(rect.x + _GUTTER, rect.y, rect.w - _GUTTER - 18, rect.h)
    for index, column in enumerate(columns(area, len(picture.guesses) + 1, _GAP)):
        card = column.row(0, 230 * unit)
        guess, top = (column._replace(y=row.y, h=row.h).inset(14, 2) for row in (guesses, tops))
        _card(board, picture, index, card, guess, top, guess.row(guess.h, top.y - guess.bottom))
        (fail, miss, off), onward = _branches(picture, index)
        board.arrow(
            f"{index}/off", column.middle, card.bottom + 10, 0, leaves.y - card.bottom - 16, miss, off
        )
        beside = Rect(column.middle + 12, card.bottom + 26, 80, 30)
        board.label(
            f"{index}/off/name", beside._replace(w=min(80, rect.right - beside.x)), fail, miss, 20, LEFT
        )
        if onward:
            y, (role, weight) = (guess.bottom + top.y) / 2, onward
            board.arrow(f"{index}/on", column.right + 6, y, _GAP - 12, 0, role, weight)
            board.label(f"{index}/on/name", Rect(column.right, y - 42, _GAP, 26), "if same", role, 19)
        _leaf(board, picture, index, column._replace(y=leaves.y, h=leaves.h).inset(-18))
    board.legend("key", right_of(rect, _GUTTER - 18).below(rect.bottom - 28), _KEY, 18)


def _down(board: Board, rect: Rect, picture: Outcomes) -> None:
    step, count = 122, len(picture.guesses) + 1
    for name, x, width, role in (
        ("Draft", 6, 68, "draft"),
        ("Target", 96, 68, "target"),
        ("Outcome", 222, 140, "text"),
    ):
        board.label(name, Rect(rect.x + x, rect.y, width, 22), name, role, 15, bold=True)
    body = rect.row(24, step * count - 36)
    board.part("outcomes", right_of(body, 172))
    for index in range(count):
        line = body.row(index * step, 86)
        card, guess, top = left_of(line, 170), *(Rect(line.x + x, line.y + 32, 68, 44) for x in (6, 96))
        board.part("guesses", guess)
        board.part("tops", top)
        _card(board, picture, index, card, guess, top, guess._replace(x=guess.right, w=22))
        (fail, miss, off), onward = _branches(picture, index)
        board.arrow(f"{index}/off", card.right + 6, line.y + 52, 40, 0, miss, off)
        board.label(f"{index}/off/name", Rect(card.right + 3, line.y + 20, 48, 20), fail, miss, 13)
        if onward:
            board.arrow(f"{index}/on", card.middle, card.bottom + 3, 0, 30, *onward)
            beside = Rect(card.middle + 12, card.bottom + 6, 70, 20)
            board.label(f"{index}/on/name", beside, "if same", onward[0], 14, LEFT)
        _leaf(board, picture, index, right_of(line, 222))
    board.legend("key", rect.below(body.bottom + 10), _KEY)


def _branches(picture: Outcomes, index: int) -> tuple[tuple[str, str, float], tuple[str, float] | None]:
    """The words, role and weight of the arrow to its outcome; and the role and weight of the one onwards."""
    taken, last = picture.taken, index == len(picture.guesses)
    look = ("bonus" if last else "rejected", 5.0) if taken == index else ("muted", 1.5)
    onward = ("accepted", 5.0) if taken is not None and index < taken else ("muted", 1.5)
    return ("always" if last else "if not", *look), None if last else onward


def _card(
    board: Board, picture: Outcomes, index: int, card: Rect, guess: Rect, top: Rect, sign: Rect
) -> None:
    unused, size = picture.taken is not None and index > picture.taken, 19 if board.narrow else 32
    board.part("position", *[card] * (index == picture.selected))
    board.frame(f"{index}/card", card, dashed=unused, weight=1.5)
    above, prefix = card.row(4, guess.y - card.y - 6).inset(6), picture.prefixes[index].split(" ")
    while len(prefix) > 2 and board.measure(f"after {' '.join(prefix)}", 14, False) > above.w:
        prefix[:2] = [f"…{prefix[1]}"]
    board.label(f"{index}/after", above, f"after {' '.join(prefix)}", "muted", 14 if board.narrow else 21)
    if index == len(picture.guesses):
        board.label(f"{index}/guess", guess, "no guess", "muted", 13 if board.narrow else 20)
    else:
        fate = picture.fates[index]
        board.chip(f"{index}/guess", guess, picture.guesses[index], fate, size, when=_turn(index))
        if text := {"accepted": "=", "rejected": "≠"}.get(fate):
            board.label(f"{index}/sign", sign, text, fate, size - 4, bold=True, when=_turn(index))
    role = "target" if picture.tops and not unused else "line"
    board.chip(f"{index}/top", top, picture.tops[index] if picture.tops else "", role, size)


def _turn(index: int) -> tuple[float, float]:
    return index / 8, index / 8 + 0.3


def _leaf(board: Board, picture: Outcomes, index: int, leaf: Rect) -> None:
    taken, own = picture.taken == index, "bonus" if index == len(picture.guesses) else "correction"
    key, size = f"{index}/leaf", 16 if board.narrow else 26
    board.frame(key, leaf, "text" if taken else "line", weight=3.5 if taken else 1.5, when=(0.6, 1))
    area = leaf.inset(7, 8).row(0, leaf.h * 0.66 - 8)
    widest = max(board.measure(text, 12, False) for text in (*picture.guesses[:index], picture.extra)) + 10
    down = min(2, ceil((index + 1) / max(1, area.w // widest)))
    across = ceil((index + 1) / down)
    area = area.inset(max(0, area.w - 96 * across) / 2)
    cells = [cell for line in rows(area, down, 3) for cell in columns(line, across, 3)]
    for number, guess in enumerate(picture.guesses[:index]):
        board.chip(f"{key}/{number}", cells[number], guess, "accepted", size)
    if taken:
        board.chip(f"{key}/own", cells[index], picture.extra, own, size, when=(0.6, 1))
    else:
        board.label(
            f"{key}/own", cells[index], MARKS[own], own, size, bold=True, line=own, dashed=True, radius=6
        )
    count = counted(index + 1 if picture.extra or not taken else index, "token")
    text, foot = f"this one: {count}" if taken else count, leaf.below(area.bottom).inset(6, 2)
    board.label(f"{key}/count", foot, text, "text" if taken else "muted", size - 3, bold=taken, when=(0.6, 1))


def pipeline_scene(board: Board, rect: Rect, picture: Outcomes) -> None:
    narrow = board.narrow
    gutter, top = (96, 116) if narrow else (170, 176)
    sides = lanes(board, rect if narrow else right_of(rect, gutter), 2, top + 44 * len(_LIKENESS))
    branches = [f"if #{number + 1}" for number in range(len(picture.guesses))]
    contents = (
        ("processor", "A processor (a sketch)", branches, "else" * ("rejected" in picture.fates), "flushed"),
        ("decoder", "Speculative decoding", list(picture.guesses), picture.extra, "dropped"),
    )
    for number, (side, (key, title, guesses, extra, lost)) in enumerate(zip(sides, contents, strict=True)):
        board.part(key, side)
        board.label(key, side.row(0, 32), title, "text", 18 if narrow else 25, LEFT, bold=True)
        band = side.row(36, top - 44) if narrow else side.row(46, top - 58)
        _round(board, key, band, picture, guesses, extra, lost)
        lines = rows(side.below(side.y + top), len(_LIKENESS))
        for line, (name, *texts) in zip(lines, _LIKENESS, strict=True):
            whole = line._replace(x=rect.x, w=rect.w)
            if narrow or not number:
                board.box(f"{key}/{name}/rule", whole.row(0, 1), "line")
                size = 14 if narrow else 22
                board.label(f"{key}/{name}", left_of(whole, gutter - 6), name, "muted", size, LEFT, bold=True)
            cell = right_of(line, gutter * narrow)
            words(board, f"{key}/{name}/text", cell, texts[number], 15 if narrow else 24, middle=True)
        if narrow or not number:
            board.part("flush", *(each._replace(x=rect.x, w=rect.w) for each in (band, lines[3])))


def _round(
    board: Board, key: str, band: Rect, picture: Outcomes, guesses: list[str], extra: str, lost: str
) -> None:
    taken, size = picture.taken, 17 if board.narrow else 27
    cells = columns(band.row(4, band.h * 0.54).inset(4), len(guesses) + 1, 8)
    for index, (guess, fate) in enumerate(zip(guesses, picture.fates, strict=True)):
        board.chip(f"{key}/{index}", cells[index], guess, fate, size, when=_turn(index))
    if taken is None:
        return
    if extra:
        board.chip(f"{key}/extra", cells[-1], extra, "bonus" if taken == len(guesses) else "correction", size)
    if taken < len(guesses):
        span = Rect(cells[taken].x, cells[0].bottom + 7, cells[-2].right - cells[taken].x, 4)
        board.box(f"{key}/lost", span, "rejected", source=span._replace(w=0), when=(0.5, 1))
        below = span.row(4, band.bottom - span.bottom)
        board.label(f"{key}/lost/name", below, lost, "rejected", size - 4, bold=True)
