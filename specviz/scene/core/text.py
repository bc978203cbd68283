"""Wraps words into lines. They may be bold, coloured, longer than a line, or written from right to left."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from specviz.replay.prose.sentences import Sentence
from specviz.replay.prose.terms import IN_PROSE, TERMS
from specviz.replay.prose.wording import isolated
from specviz.scene.core.canvas import LEFT, SMALLEST, Canvas, Measure, Rect, Scene

LEADING = 1.3
_SMALLEST_WORDS = 10
_MOST_SHRINKING = 6
"""A paragraph shrinks by at most this much before it loses lines."""
_OVERHANG = 3
"""A paragraph's last line may reach this far below its rectangle."""
_WORDS_FADE_IN = (0.15, 0.6)
_PARAGRAPH_FADES_IN = (0.12, 0.25)
_WORD = re.compile(r"[^ ]* +|[^ ]+")
_ISOLATED = re.compile("\u2068[^\u2068\u2069]*\u2069")


class Span(NamedTuple):
    """A stretch of text in one style."""

    text: str
    bold: bool = False
    role: str = "text"
    term: str = ""
    """The glossary's term that explains it."""


Wording = tuple[Span, ...]
_Line = list[Span]


def plain(wording: Wording) -> str:
    return "".join(span.text for span in wording)


def words(
    canvas: Canvas,
    key: str,
    rect: Rect,
    wording: Wording | str,
    size: float,
    role: str = "text",
    align: float = LEFT,
    *,
    bold: bool = False,
    middle: bool = False,
) -> float:
    """Draws all of the words, and shrinks them until they fit. Returns the bottom of the last line."""
    if isinstance(wording, str):
        wording = (Span(wording),)
    if bold:
        wording = _emboldened(wording)
    while height_of(wording, rect.w, size, canvas.measure) > rect.h + 1 and size > _SMALLEST_WORDS:
        size -= 1
    if middle:
        rect = rect.moved(0, (rect.h - height_of(wording, rect.w, size, canvas.measure)) / 2)
    lines = _lines(wording, rect.w, size, canvas.measure)
    return _draw_lines(canvas, key, rect, lines, size, f"{role}/ink", align, _WORDS_FADE_IN)


def paragraph(
    canvas: Canvas,
    key: str,
    rect: Rect,
    sentence: Sentence,
    size: float,
    *,
    ink: str = "text",
    bold: bool = False,
) -> float:
    """Draws narration, which shrinks a little to fit and then loses its last lines. Returns its bottom."""
    items, bottom = _paragraph(key, rect, sentence, size, ink, bold, canvas.measure)
    canvas.scene.update(items)
    return bottom


def height_of(wording: Wording, width: float, size: float, measure: Measure) -> float:
    return len(_lines(wording, width, size, measure)) * _line_height(size)


@lru_cache(maxsize=512)
def _paragraph(
    key: str, rect: Rect, sentence: Sentence, size: float, ink: str, bold: bool, measure: Measure
) -> tuple[Scene, float]:
    wording = tuple(_spans(sentence))
    if bold:
        wording = _emboldened(wording)
    smallest = max(SMALLEST, size - _MOST_SHRINKING)
    while len(_lines(wording, rect.w, size, measure)) * size * LEADING > rect.h and size > smallest:
        size -= 1
    most_lines = max(1, int((rect.h + _OVERHANG) / _line_height(size)))
    lines = _lines(wording, rect.w, size, measure)[:most_lines]
    canvas = Canvas(measure)
    bottom = _draw_lines(canvas, key, rect, lines, size, ink, LEFT, _PARAGRAPH_FADES_IN)
    return canvas.scene, bottom


def _spans(sentence: Sentence) -> Iterator[Span]:
    """Gives each phrase its role, and marks the glossary's terms."""
    for part in sentence:
        if not isinstance(part, str):
            yield Span(part.text, role=part.role, term=part.text if part.text in TERMS else "")
            continue
        start = 0
        for match in IN_PROSE.finditer(part):
            yield Span(part[start : match.start()])
            yield Span(match[0], term=match[1])
            start = match.end()
        yield Span(part[start:])


def _emboldened(wording: Wording) -> Wording:
    return tuple(span._replace(bold=True) for span in wording)


def _line_height(size: float) -> int:
    return round(size * LEADING)


def _width(spans: _Line, size: float, measure: Measure) -> float:
    return sum(measure(span.text, size, span.bold) for span in spans)


def _unbreakable(wording: Wording, width: float, size: float, measure: Measure) -> Iterator[_Line]:
    """Yields the pieces between which a line may break: words, each with the spaces that follow it."""
    all_words: list[_Line] = [[]]
    for span in wording:
        for text in _WORD.findall(span.text):
            all_words[-1].append(span._replace(text=text))
            if text.endswith(" "):
                all_words.append([])
    for word in filter(None, all_words):
        if _width(word, size, measure) <= width:
            yield word
        else:
            # A long address, or a script without spaces, breaks anywhere.
            yield from ([span._replace(text=char)] for span in word for char in span.text)


@lru_cache(maxsize=512)
def _lines(wording: Wording, width: float, size: float, measure: Measure) -> list[_Line]:
    lines: list[_Line] = [[]]
    used = 0.0
    for piece in _unbreakable(wording, width, size, measure):
        length = _width(piece, size, measure)
        last = piece[-1]
        trailing_space = measure(" ", size, last.bold) if last.text.endswith(" ") else 0
        if lines[-1] and used + length - trailing_space > width:
            lines.append([])
            used = 0
        used += length
        for span in piece:
            _append(lines[-1], span)
    return lines


def _append(line: _Line, span: Span) -> None:
    """Neighbours of one style become one span."""
    if line and line[-1]._replace(text=span.text) == span:
        span = span._replace(text=line.pop().text + span.text)
    line.append(span)


def _in_reading_order(line: _Line) -> _Line:
    """Spans are placed from left to right, so a line that reads the other way must be a single span.

    A quoted token is isolated within its own span, and needs no such care.
    """
    loose = "".join(_ISOLATED.sub("", span.text) for span in line)
    if isolated(loose) == loose:
        return line
    return [Span(isolated(plain(tuple(line)).strip()), bold=all(span.bold for span in line))]


def _draw_lines(
    canvas: Canvas,
    key: str,
    rect: Rect,
    lines: list[_Line],
    size: float,
    ink: str,
    align: float,
    when: tuple[float, float],
) -> float:
    measure = canvas.measure
    height = _line_height(size)
    for number, line in enumerate(map(_in_reading_order, lines)):
        x = rect.x + align * (rect.w - _width(line, size, measure))
        for span in line:
            if shown := span.text.strip(" "):
                leading_spaces = len(span.text) - len(span.text.lstrip(" "))
                left = x + leading_spaces * measure(" ", size, span.bold)
                box = Rect(left, rect.y + number * height, measure(shown, size, span.bold), height)
                colour = ink if span.role == "text" else f"{span.role}/ink"
                name = f"{key}/{number}/{x:.0f}/{span.text}"
                canvas.text(name, box, shown, colour, size, LEFT, bold=span.bold, term=span.term, when=when)
            x += measure(span.text, size, span.bold)
    return rect.y + len(lines) * height
