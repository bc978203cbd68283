"""Wraps a lesson's words, which may be bold or coloured, and are never cut short."""

import re
from functools import lru_cache

from specviz.lessons.template import Span, Wording
from specviz.replay.prose.wording import isolated
from specviz.scene.core.canvas import LEFT, Canvas, Measure, Rect

LEADING = 1.3
_SMALLEST = 10
_Line = list[Span]


def _width(spans: _Line, size: float, bold: bool, measure: Measure) -> float:
    return sum(measure(span.text, size, bold or span.bold) for span in spans)


def _joined(line: _Line, more: _Line) -> _Line:
    line = list(line)
    for span in more:
        if line and (line[-1].bold, line[-1].role) == (span.bold, span.role):
            span = Span(line.pop().text + span.text, span.bold, span.role)
        line.append(span)
    return line


@lru_cache(maxsize=512)
def _lines(wording: Wording, width: float, size: float, bold: bool, measure: Measure) -> list[_Line]:
    words: list[_Line] = [[]]
    for span in wording:
        for piece in re.findall(r"[^ ]* +|[^ ]+", span.text):
            words[-1].append(Span(piece, span.bold, span.role))
            words += [[]] * piece.endswith(" ")
    lines: list[_Line] = [[]]
    for word in filter(None, words):
        pieces = [word]
        if _width(word, size, bold, measure) > width:
            # A long address, or a script without spaces, breaks anywhere.
            pieces = [[Span(char, span.bold, span.role)] for span in word for char in span.text]
        for piece in pieces:
            longer, space = _joined(lines[-1], piece), measure(" ", size, bold) * piece[-1].text.endswith(" ")
            if lines[-1] and _width(longer, size, bold, measure) - space > width:
                lines.append(_joined([], piece))
            else:
                lines[-1] = longer
    return lines


def height_of(wording: Wording, width: float, size: float, measure: Measure, bold: bool = False) -> float:
    return len(_lines(wording, width, size, bold, measure)) * round(size * LEADING)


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
    """They shrink until they fit. Returns where they end."""
    wording, measure = (Span(wording),) if isinstance(wording, str) else wording, canvas.measure
    while height_of(wording, rect.w, size, measure, bold) > rect.h + 1 and size > _SMALLEST:
        size -= 1
    lines, step = _lines(wording, rect.w, size, bold, measure), round(size * LEADING)
    top = rect.y + middle * (rect.h - len(lines) * step) / 2
    for number, line in enumerate(filter(None, lines)):
        whole = "".join(span.text for span in line)
        if isolated(whole) != whole:
            # Right-to-left words cannot be placed a run at a time.
            line = [Span(isolated(whole.strip()))]
        x = rect.x + align * (rect.w - _width(line, size, bold, measure))
        for span in line:
            heavy, shown = bold or span.bold, span.text.strip(" ")
            left = x + measure(" ", size, heavy) * span.text.startswith(" ")
            box = Rect(left, top + number * step, measure(shown, size, heavy), step)
            ink, name = f"{role if span.role == 'text' else span.role}/ink", f"{key}/{number}/{x:.0f}/{shown}"
            if shown:
                canvas.text(name, box, shown, ink, size, LEFT, bold=heavy, when=(0.15, 0.6))
            x += measure(span.text, size, heavy)
    return top + len(lines) * step
