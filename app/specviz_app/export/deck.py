"""Lessons as a PDF: a page for each step, and for each reveal."""

from collections.abc import Generator
from contextlib import closing

from PySide6.QtCore import QSize

from specviz.lessons.figures.picture import lay_out, readings_of
from specviz.lessons.figures.slide import HEIGHT, WIDTH, picture_area, place_text, surround
from specviz.lessons.figures.words import words
from specviz.scene.core.canvas import Canvas, Rect
from specviz.scene.core.motion import still
from specviz_app.export.formats import Pdf
from specviz_app.export.lessons import LessonRequest
from specviz_app.ui.views.painter import measure_at, paint_scene
from specviz_app.ui.views.theme import Theme

_SLIDE, _NOTES = Rect(0, 0, WIDTH, HEIGHT), Rect(0, HEIGHT, WIDTH, 240)


def deck(request: LessonRequest) -> Generator[bytes, None, None]:
    """An empty chunk for each slide; then the file."""
    theme, measure, titles = Theme(request.dark), measure_at(1), request.numbered()
    size = QSize(WIDTH, int(_NOTES.bottom if request.notes else HEIGHT))
    with closing(Pdf(request.title)) as pdf:
        for name, lesson in request.lessons.items():
            for slide in lesson.slides:
                canvas, place = Canvas(measure), place_text(titles[name], slide, lesson)
                if request.notes:
                    canvas.box("notes", _NOTES.inset(14, 8), "panel", "line", radius=10)
                    words(canvas, "notes/text", _NOTES.inset(30, 18), " ".join(slide.notes.split()), 21)
                picture = lay_out(slide, picture_area(_SLIDE, slide), measure).board
                painter = pdf.new_page(size, theme.colour("window"))
                for scene in (
                    surround(slide, _SLIDE, measure, None, slide.source, place),
                    picture.resolved(readings_of(slide.picture)),
                    canvas.scene,
                ):
                    paint_scene(painter, still(scene), theme)
                yield b""
        yield pdf.close()
