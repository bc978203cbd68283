"""Wraps our own sentences, with their colours and their terms."""

import re
from functools import lru_cache
from typing import NamedTuple

from specviz.replay.prose.sentences import Sentence
from specviz.replay.prose.terms import IN_PROSE, TERMS
from specviz.scene.core.canvas import LEFT, Canvas, Item, Measure, Rect

LEADING = 1.3


class _Run(NamedTuple):
    text: str
    role: str
    term: str


def _words(sentence: Sentence) -> list[list[_Run]]:
    """Each word in runs of one style, with the space that follows it."""
    runs: list[_Run] = []
    for part in sentence:
        if isinstance(part, str):
            at = 0
            for match in IN_PROSE.finditer(part):
                runs += [_Run(part[at : match.start()], "", ""), _Run(match[0], "", match[1])]
                at = match.end()
            runs.append(_Run(part[at:], "", ""))
        else:
            runs.append(_Run(part.text, part.role, part.text if part.text in TERMS else ""))
    words: list[list[_Run]] = [[]]
    for run in runs:
        for piece in re.findall(r"[^ ]* +|[^ ]+", run.text):
            words[-1].append(_Run(piece, run.role, run.term))
            if piece[-1] == " ":
                words.append([])
    return [word for word in words if word]


@lru_cache(maxsize=512)
def _lines(sentence: Sentence, width: float, size: float, bold: bool, measure: Measure) -> list[list[_Run]]:
    lines: list[list[_Run]] = [[]]
    x = 0.0
    for word in _words(sentence):
        length = sum(measure(run.text, size, bold) for run in word)
        if x and x + length - measure(" ", size, bold) * word[-1].text.endswith(" ") > width:
            lines.append([])
            x = 0
        x += length
        for run in word:
            if lines[-1] and lines[-1][-1][1:] == run[1:]:
                run = _Run(lines[-1].pop().text + run.text, run.role, run.term)
            lines[-1].append(run)
    return lines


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
    """It shrinks a little to fit, and then loses its last lines. Returns where it ends."""
    items, bottom = _placed(key, rect, sentence, size, ink, bold, canvas.measure)
    canvas.scene.update(items)
    return bottom


@lru_cache(maxsize=512)
def _placed(
    key: str, rect: Rect, sentence: Sentence, size: float, ink: str, bold: bool, measure: Measure
) -> tuple[dict[str, Item], float]:
    canvas, smallest = Canvas(measure), max(11, size - 6)
    while (
        len(lines := _lines(sentence, rect.w, size, bold, measure)) * size * LEADING > rect.h
        and size > smallest
    ):
        size -= 1
    height = round(size * LEADING)
    lines = lines[: max(1, int((rect.h + 3) / height))]
    for number, line in enumerate(lines):
        x, y = rect.x, rect.y + number * height
        for run in line:
            shown, name = run.text.strip(" "), f"{key}/{number}/{x:.0f}/{run.text}"
            left = x + measure(" ", size, bold) * (len(run.text) - len(run.text.lstrip(" ")))
            box = Rect(left, y, min(measure(shown, size, bold), rect.right + 6 - left), height)
            if shown:
                colour = f"{run.role}/ink" if run.role else ink
                canvas.text(name, box, shown, colour, size, LEFT, bold=bold, term=run.term, when=(0.12, 0.25))
            x += measure(run.text, size, bold)
    return canvas.scene, rect.y + len(lines) * height
