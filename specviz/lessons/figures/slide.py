"""A whole slide, for the window and the deck: its words and its choices, its picture, and its foot."""

from specviz.lessons.figures.board import columns
from specviz.lessons.figures.words import words
from specviz.lessons.lesson import Lesson, Slide
from specviz.lessons.template import Span, Wording
from specviz.scene.core.canvas import LEFT, RIGHT, Canvas, Measure, Rect, Scene
from specviz.scene.core.colours import MARKS

WIDTH, HEIGHT = 1280, 720
"""The least room, in which all type has its full size."""
ALTERED = "You have changed the picture, so the words above may no longer fit it."
_MARGIN, _HEADING, _WORDS, _CHOICES, _FOOT = 14, 52, 172, 46, 26


def picture_area(rect: Rect, slide: Slide) -> Rect:
    top = _WORDS if slide.text or slide.question else _HEADING + 8
    return Rect(rect.x + _MARGIN, rect.y + top, rect.w - 2 * _MARGIN, rect.h - top - _FOOT)


def choice_areas(rect: Rect, slide: Slide) -> list[Rect]:
    row = rect.row(_WORDS - _CHOICES - 10, _CHOICES).inset(_MARGIN)
    return columns(row, len(slide.question.choices), 12) if slide.question else []


def heading(slide: Slide) -> Wording:
    lead = (Span("Predict: " if slide.asking else "Answer: ", True, "muted"),) if slide.question else ()
    return (*lead, *slide.title)


def may_go_stale(slide: Slide) -> bool:
    """Whether its words hold figures that a change to the picture would leave behind."""
    return any(span.filled for span in (*slide.title, *slide.text))


def place_text(title: str, slide: Slide, lesson: Lesson) -> str:
    return f"{title} · step {slide.step} of {lesson.steps}"


def choice_role(slide: Slide, index: int, picked: int | None) -> str:
    assert slide.question
    if slide.asking:
        return "text"
    return "accepted" if index == slide.question.right else "rejected" if index == picked else "muted"


def surround(
    slide: Slide, rect: Rect, measure: Measure, picked: int | None, source: str, place: str
) -> Scene:
    """All but the picture."""
    canvas, inner = Canvas(measure), rect.inset(_MARGIN + 10)
    words(canvas, "heading", inner.row(6, _HEADING - 6), heading(slide), 32, bold=True, middle=True)
    text = inner.row(_HEADING, _WORDS - _HEADING - 6 - (_CHOICES + 6) * bool(slide.question))
    words(canvas, "words", text, slide.text, 23 if slide.question else 26)
    for index, area in enumerate(choice_areas(rect, slide)):
        assert slide.question
        role = choice_role(slide, index, picked)
        key, marked = f"choice/{slide.step}/{index}", role in MARKS
        fill, line = f"{role}/16" if marked else "panel", "line" if role == "muted" else role
        canvas.box(key, area, fill, line, weight=3 if marked else 1.5, radius=8)
        label = f"{MARKS.get(role, '')} {slide.question.choices[index]}".strip()
        words(canvas, f"{key}/text", area.inset(8, 3), label, 23, role, 0.5, bold=marked, middle=True)
    foot = inner.below(rect.bottom - _FOOT)
    room = min(foot.w * 0.4, measure(place, 15, False))
    canvas.text(
        "foot/place", foot._replace(x=foot.right - room, w=room), place, "muted", 15, RIGHT, smallest=11
    )
    canvas.text("foot/source", foot._replace(w=foot.w - room - 20), source, "muted", 15, LEFT, smallest=10)
    return canvas.scene
