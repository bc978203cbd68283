"""One of a sweep's charts as a file."""

from contextlib import closing
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QImage, QPainter

from specviz.errors import SpecvizError
from specviz.scene.core.canvas import Canvas
from specviz.scene.core.motion import still
from specviz.scene.core.svg import svg
from specviz.scene.sweeps import PAPER, Subject, figure
from specviz.trace.files import write_atomically
from specviz_app.export.formats import PNG_SCALE, XML_DECLARATION, Pdf, blank, png
from specviz_app.ui.views.painter import measure_at, paint_scene
from specviz_app.ui.views.theme import Theme


def write_chart(
    path: Path, subject: Subject, name: str, dark: bool = False, scale: float | None = None
) -> None:
    if scale is not None and not 0.25 <= scale <= 4:
        raise SpecvizError("The scale must be from 0.25 to 4.")
    figure(canvas := Canvas(measure_at(1)), subject, name)
    size, title, theme = QSize(int(PAPER.w), int(PAPER.h)), subject.title(name), Theme(dark)
    match path.suffix.lower():
        case ".svg":
            content = (XML_DECLARATION + svg(canvas.scene, PAPER.w, PAPER.h, title, dark)).encode()
        case ".pdf":
            with closing(Pdf(title)) as pdf:
                paint_scene(pdf.new_page(size, theme.colour("panel")), still(canvas.scene), theme)
                content = pdf.close()
        case ".png":
            pixels = blank(size, scale or PNG_SCALE, theme.colour("panel"))
            with QPainter(pixels) as painter:
                paint_scene(painter, still(canvas.scene), theme)
            content = png(pixels.convertToFormat(QImage.Format.Format_RGB32), title)
        case _:
            raise SpecvizError(f"Cannot write a chart as “{path.name}”. End its name in .svg, .pdf or .png.")
    write_atomically(path, [content])
