"""Runs side by side: each one's text, over bars of the time that its passes took."""

from itertools import accumulate, product
from typing import Any

from specviz.lessons.figures.board import Board, columns, left_of, right_of, rows
from specviz.lessons.figures.words import words
from specviz.lessons.figures.written import lane_title
from specviz.lessons.race import Race, Racer
from specviz.replay.frame import Frame
from specviz.replay.prose.wording import counted
from specviz.scene.core.canvas import LEFT, RIGHT, Canvas, Rect, Scene
from specviz.scene.core.colours import FATE_NAMES
from specviz.scene.text import lines_needed, text_scene, written

_MOST_LINES, _MOST_TURNS = 14, 150
_TOKENS = {**FATE_NAMES, "accepted": "accepted guess", "plain": "target alone"}


def marked_text(board: Board, rect: Rect, frame: Frame, largest: int) -> tuple[Scene, float]:
    """A run's text in the colours of its fates, as large as fits; and where it ends.

    The fates' marks give way before the type gets small.
    """
    canvas, marks = Canvas(board.measure), 12
    for size, marks in (
        *product(range(largest, min(largest, 21) - 1, -1), [12]),
        *product(range(24, 13, -1), [0]),
    ):
        lines = lines_needed(frame.replay, written(frame), rect.w, size, _MOST_LINES, board.measure)
        if lines * (step := size * 1.45 + marks + 2) <= rect.h or board.narrow:
            break
    rect = rect._replace(h=lines * step) if board.narrow else rect
    text_scene(canvas, rect, frame, size, step, marked=True, clickable=False)
    scene = {key: item for key, item in canvas.scene.items() if marks or not key.endswith("/mark")}
    return scene, min(rect.bottom, rect.y + lines * step)


def race_scene(board: Board, rect: Rect, picture: Race) -> None:
    entrants, narrow = picture.entrants, board.narrow
    longest = max(entrant.time for entrant in entrants) or 1
    timed = "passes" not in board.omitted
    timing, y = (38 + (110 if len(entrants) == 1 else 42) * len(entrants)) * timed, rect.y
    largest = 17 if narrow else 60 if len(entrants) == 1 else 26 if timed else 32
    if leading := timed and narrow and "passes" in board.stressed:
        _times(board, rect.row(0, 54 * len(entrants) + 40), picture, longest)
        y += 54 * len(entrants) + 50
    for number, entrant in enumerate(entrants):
        card = (
            rect.below(y) if narrow else columns(rect.row(0, rect.h - timing - 34), len(entrants), 16)[number]
        )
        role = "muted" if entrant.frame.replay.header.rule.lossless else "rejected"
        top = lane_title(board, str(number), card, entrant.title, entrant.caption, role)
        body = card.below(top + (28 if len(entrants) == 1 and not narrow else 2)).inset(12, 4)
        scene, end = marked_text(board, body, entrant.frame, largest)
        if narrow:
            card, body = card._replace(h=end + 10 - card.y), body._replace(h=end + 4 - body.y)
        board.frame(str(number), card)
        _write(board, f"{number}/", scene, entrant, longest)
        board.part("texts", body.inset(-6))
        board.part(*(("others", body.inset(-6)) if number else ("first", card)))
        y = card.bottom + 8
    fates = {token.fate for entrant in entrants for token in entrant.frame.replay.tokens}
    key: list[tuple[str, str]] = [(fate, name) for fate, name in _TOKENS.items() if fate in fates]
    if any(entrant.frame.replay.shifted for entrant in entrants):
        key.append(("shift", "bar: how far the chances moved from p"))
    y = board.legend("key", rect.below(y - 6).inset(6), key, 17) if len(key) > 1 else y + 16 * (not narrow)
    if timed and not leading:
        area = rect.below(y + 4)
        _times(board, area._replace(h=54 * len(entrants) + 40) if narrow else area, picture, longest)


def _write(board: Board, prefix: str, scene: Scene, entrant: Racer, longest: float) -> None:
    """Each token appears as the pass that gave it ends."""
    ends = list(accumulate(turn.drafting + turn.checking for turn in entrant.turns))
    for key, item in scene.items():
        token = scene.get(key.removesuffix("/mark").removesuffix("/shift"), item)
        if token.place:
            at = min(1.0, ends[token.place.round] / longest)
            item = item._replace(when=(max(0, at - 0.03), max(0.03, at)), steady=True, place=None)
        board.scene[prefix + key] = item


def _times(board: Board, rect: Rect, picture: Race, longest: float) -> None:
    narrow, many = board.narrow, len(picture.entrants) > 1
    board.part("passes", rect)
    names = min(300, max(board.measure(entrant.title, 20, True) for entrant in picture.entrants))
    foot = rect.below(rect.bottom - (40 if narrow else 28))
    for number, (line, entrant) in enumerate(
        zip(rows(rect._replace(h=rect.h - foot.h), len(picture.entrants)), picture.entrants, strict=True)
    ):
        key, totals, line = f"time/{number}", entrant.frame.metrics, line.inset(8, 4)
        board.part("others", *[line.inset(-4, -2)] * bool(number))
        tally = counted(totals.rounds, "target pass")
        if many:
            tally += f", {entrant.time:.1f} s" if picture.draft_cost is None else f", time {entrant.time:.1f}"
        if narrow:
            name, count, track = (
                left_of(line.row(0, 20), line.w - board.measure(tally, 13, True) - 6),
                line.row(0, 20),
                line.below(line.y + 22),
            )
        else:
            name, count = left_of(line, names), right_of(line, line.w - (310 if many else 190))
            track = right_of(left_of(line, line.w - count.w - 10), (names + 12) * many)
        size = 13 if narrow else 20
        if many:
            board.label(f"{key}/name", name, entrant.title, "text", size, LEFT, bold=True)
        board.label(f"{key}/tally", count, tally, "target", size, RIGHT, bold=True)
        _turns(board, key, track, entrant, longest)
    note = "Time runs to the right. Blue is a target pass, with the tokens that it gave."
    if any(turn.drafting for entrant in picture.entrants for turn in entrant.turns):
        note = "Blue: a target pass, with its tokens. Orange: drafting"
        if picture.draft_cost is not None:
            note += f". Calculated, with a draft pass at {picture.draft_cost:.0%} of a target pass."
        else:
            note += ". The times are real, without the prefill."
    words(board, "time/note", foot.inset(8, 2), note, 13 if narrow else 18, "muted")


def _turns(board: Board, key: str, track: Rect, entrant: Racer, longest: float) -> None:
    now, unit = 0.0, track.w / longest
    least = unit * min(turn.checking for turn in entrant.turns)
    for number, turn in enumerate(entrant.turns):
        for role, length in (("draft", turn.drafting), ("target", turn.checking)):
            gap = 2 * (role == "target" and len(entrant.turns) <= _MOST_TURNS / 4)
            bar, when = Rect(track.x + now * unit, track.y, length * unit - gap, track.h), now / longest
            now += length
            if bar.w > 0.2:
                timed: dict[str, Any] = {"steady": True, "when": (when, min(1.0, now / longest))}
                board.box(f"{key}/{number}/{role}", bar, role, source=bar._replace(w=0), **timed)
        size, texts = (
            13 if board.narrow else 19,
            (f"+{counted(turn.tokens, 'token')}", f"+{turn.tokens}", str(turn.tokens)),
        )
        if text := next((text for text in texts if board.measure(text, size, True) < least - 4), ""):
            board.label(f"{key}/{number}/gave", bar, text, "panel", size, bold=True, **timed)
