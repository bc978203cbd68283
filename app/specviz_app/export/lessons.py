"""Exports lessons a slide at a time: as a web page, or as a PDF deck with a page for each step and reveal."""

from contextlib import closing

from PySide6.QtCore import QSize

from specviz.exporting.lesson_page import lesson_page
from specviz.exporting.lessons import LessonRequest, lesson_suffix
from specviz.exporting.request import Chunks
from specviz.lessons.lesson import Slide
from specviz.lessons.picture import lay_out, readings_of
from specviz.lessons.slide import HEIGHT, WIDTH, picture_area, place_text, surround
from specviz.scene.core.canvas import Canvas, Measure, Rect, Scene
from specviz.scene.core.motion import still
from specviz.scene.core.text import words
from specviz.trace.files import check_writable
from specviz_app.export.formats import Pdf
from specviz_app.export.job import Job, write_when_drawn
from specviz_app.ui.views.painter import measure_at, paint_scene
from specviz_app.ui.views.theme import Theme

_SLIDE = Rect(0, 0, WIDTH, HEIGHT)
_NOTES = Rect(0, HEIGHT, WIDTH, 240)
"""The speaker's notes make a page taller by this band."""
_NOTES_BOX = _NOTES.inset(14, 8)
_NOTES_TEXT = _NOTES_BOX.inset(16, 10)
_NOTES_SIZE = 21


def lessons_job(request: LessonRequest) -> Job:
    draw = _deck if lesson_suffix(request.path) == ".pdf" else lesson_page
    check_writable(request.path)
    yield from write_when_drawn(request.path, draw(request, measure_at(1)), request.slide_count, "slides")


def _deck(request: LessonRequest, measure: Measure) -> Chunks:
    theme = Theme(request.dark)
    size = QSize(WIDTH, int(_NOTES.bottom) if request.notes else HEIGHT)
    with closing(Pdf(request.title)) as pdf:
        for name, lesson in request.lessons.items():
            for slide in lesson.slides:
                place = place_text(request.title_of(name), slide, lesson)
                board = lay_out(slide, picture_area(_SLIDE, slide), measure).board
                scenes = [
                    surround(slide, _SLIDE, measure, picked=None, source=slide.source, place=place),
                    board.resolved(readings_of(slide.figure)),
                ]
                if request.notes:
                    scenes.append(_notes_scene(slide, measure))
                painter = pdf.new_page(size, theme.colour("window"))
                for scene in scenes:
                    paint_scene(painter, still(scene), theme)
                yield b""
        yield pdf.close()


def _notes_scene(slide: Slide, measure: Measure) -> Scene:
    canvas = Canvas(measure)
    canvas.box("notes", _NOTES_BOX, "panel", "line", radius=10)
    words(canvas, "notes/text", _NOTES_TEXT, " ".join(slide.notes.split()), _NOTES_SIZE)
    return canvas.scene
