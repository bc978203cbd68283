"""The text so far, in lines. Where there is no room for all of it, its end shows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from specviz.replay.frame import Frame, token_texts
from specviz.replay.prose.sentences import Phrase
from specviz.replay.prose.wording import isolated, undirected, visible
from specviz.replay.replay import Replay, Token
from specviz.scene.core.canvas import LEFT, Canvas, Measure, Rect
from specviz.scene.core.colours import FATE_NAMES, MARKS
from specviz.scene.core.text import paragraph

MARKED_SIZE, MARKED_LINE = 17, 34
_BLOCK, _PROMPT_CHARACTERS = 64, 600
_TOKENS_A_LINE = 32
"""More than a line holds. Wrapping starts that far back, so a long text costs no more than a short one."""


class Piece(NamedTuple):
    """The part of a token that is on one line."""

    token: int
    """Its index among the texts that were wrapped."""
    text: str
    x: float
    width: float


@lru_cache(maxsize=4096)
def _parts(text: str) -> list[str]:
    shown = undirected(text).replace("\t", "    ")
    return [part if part == "\n" else visible(part, spaces=False) for part in re.findall(r"\n|[^\n]+", shown)]


@lru_cache(maxsize=16)
def wrapped(texts: tuple[str, ...], width: float, size: float, measure: Measure) -> list[list[Piece]]:
    """Lines break before a space where they can. Blank lines are left out."""
    lines: list[list[Piece]] = [[]]
    x = 0.0
    for index, text in enumerate(texts):
        for part in _parts(text):
            if part == "\n":
                lines, x = lines + [[]] * bool(lines[-1]), 0
                continue
            if x + measure(part, size, False) > width and lines[-1]:
                line = lines[-1]
                spaced = (at for at in range(len(line) - 1, 0, -1) if line[at].text[0] == " ")
                cut = len(line) if part[0] == " " else next(spaced, len(line))
                moved, lines[-1] = line[cut:], line[:cut]
                x = -measure(" ", size, False) * ((moved[0].text if moved else part)[0] == " ")
                lines.append([piece._replace(x=piece.x - moved[0].x + x) for piece in moved])
                x += sum(piece.width for piece in moved)
            lines[-1].append(Piece(index, part, x, min(measure(part, size, False), width - min(x, 0))))
            x += lines[-1][-1].width
    return lines


def written(frame: Frame) -> int:
    """How many tokens the text has."""
    return frame.settled + sum(token.piece is not None for token in frame.tail)


def _passage(replay: Replay, count: int, lines: int) -> tuple[int, list[Token], tuple[str, ...]]:
    """The end of `count` tokens: where it begins, its tokens, and their texts after any of the prompt."""
    first = max(0, count - lines * _TOKENS_A_LINE) // _BLOCK * _BLOCK
    tokens, header = replay.tokens[first:count], replay.header
    prompt = "" if first or header.chat else header.settings.prompt[-_PROMPT_CHARACTERS:]
    pairs = zip(tokens, token_texts(replay, tokens), strict=True)
    texts = (replay.label(token.id) if text is None else text for token, text in pairs)
    return first, tokens, (*re.findall(r"\s*\S+|\s+", prompt), *texts)


def lines_needed(replay: Replay, count: int, width: float, size: float, most: int, measure: Measure) -> int:
    return min(most, len(wrapped(_passage(replay, count, most)[2], width, size, measure)))


def text_scene(
    canvas: Canvas,
    rect: Rect,
    frame: Frame,
    size: float,
    line_height: float,
    *,
    marked: bool = False,
    sources: Mapping[int, Rect] | None = None,
    clickable: bool = True,
) -> None:
    """The round's own tokens take their fate's colour, or if `marked`, all do, under its mark.

    `sources` says where each of the round's tokens comes from, by the column that it follows.
    """
    replay, state, room = frame.replay, frame.round, max(1, int((rect.h + 1) / line_height))
    count = written(frame)
    if frame.looking_back and not marked and state.index is not None:
        count = replay.rounds[state.index].tokens_before + len(state.committed)
    first, tokens, texts = _passage(replay, count, room)
    prompt = len(texts) - len(tokens)
    lines = wrapped(texts, rect.w, size, canvas.measure)
    lines = (lines if lines[-1] else lines[:-1])[-room:]
    if not lines and replay.header.chat:
        asked = f"In answer to “{isolated(visible(replay.header.settings.prompt[:200], spaces=False))}”"
        canvas.text("text/prompt", rect.row(0, line_height), asked, "muted", size, LEFT, smallest=size - 4)

    def style(piece: Piece) -> str:
        if piece.token < prompt:
            return "prompt"
        return "own" if marked or tokens[piece.token - prompt].place.round == state.index else "earlier"

    height = min(line_height - 2, size * 1.45)
    for number, line in enumerate(lines):
        row = rect.row((number + 1) * line_height - height - 1, height)
        whole = "".join(piece.text for piece in line)
        if isolated(whole) != whole:
            # Right-to-left words cannot be placed a token at a time.
            canvas.text(f"text/line/{number}", row, isolated(whole), "text", size, LEFT, smallest=size - 2)
            continue
        for kind, pieces in _runs(line, [style(piece) for piece in line]):
            start, last = pieces[0], pieces[-1]
            box = Rect(row.x + start.x, row.y, last.x + last.width - start.x, row.h)
            key = f"text/{first + start.token - prompt}/{start.text}"
            if kind == "own":
                token = tokens[start.token - prompt]
                source = (sources or {}).get(token.place.column) if token.place.round == state.index else None
                _chip(canvas, key, box, start.text, token, size, source, marked)
                if shift := replay.shifted.get(token.place):
                    canvas.box(
                        f"{key}/shift", Rect(box.x, box.y, box.w * shift, 3), "rejected", when=(0.9, 1)
                    )
                continue
            words, ink = "".join(piece.text for piece in pieces), "muted" if kind == "prompt" else "text"
            canvas.text(f"{key}/run", box._replace(w=box.w + 8), words, ink, size, LEFT, when=(0, 0.15))
            for piece in pieces if clickable and kind == "earlier" else ():
                spot = Rect(row.x + piece.x, row.y, piece.width, row.h)
                place = tokens[piece.token - prompt].place
                canvas.box(f"text/{first + piece.token - prompt}/{piece.text}/spot", spot, place=place)


def _runs(line: Sequence[Piece], styles: Sequence[str]) -> Iterator[tuple[str, Sequence[Piece]]]:
    start = 0
    for end in range(1, len(line) + 1):
        if end == len(line) or styles[end] != styles[start] or styles[start] == "own":
            yield styles[start], line[start:end]
            start = end


def _chip(
    canvas: Canvas,
    key: str,
    box: Rect,
    text: str,
    token: Token,
    size: float,
    source: Rect | None,
    marked: bool,
) -> None:
    # A word's chip takes half of the space on each side of it.
    gap = canvas.measure(" ", size, False) / 2 * (text[0] == " " and bool(text.strip()))
    box = Rect(box.x + gap + 1, box.y, box.w - 1, box.h) if gap else box
    canvas.text(
        key,
        box._replace(w=max(box.w, canvas.measure(text[bool(gap) :], size, False))),
        text[bool(gap) :],
        "text",
        size,
        fill=f"{token.fate}/24",
        radius=3,
        source=source,
        place=token.place,
    )
    if marked:
        mark = Rect(box.middle - 10, box.y - 11, 20, 11)
        canvas.text(f"{key}/mark", mark, MARKS[token.fate], f"{token.fate}/ink", 11, bold=True)


def keyed_text_scene(canvas: Canvas, rect: Rect, frame: Frame) -> None:
    key: list[str | Phrase] = []
    if frame.replay.header.draft:
        for fate in ("accepted", "correction", "bonus", "plain"):
            key += [Phrase(f"{MARKS[fate]} {FATE_NAMES[fate]}", fate), "   "]
    top = paragraph(canvas, "text/key", rect.row(0, 36), tuple(key), 13, bold=True)
    text_scene(canvas, rect.below(max(top, rect.y + 20)), frame, MARKED_SIZE, MARKED_LINE, marked=True)
