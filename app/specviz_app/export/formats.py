"""Turns scenes into PNG, SVG and PDF files."""

from collections.abc import Iterable
from contextlib import closing

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QPoint, QRect, QSize, QSizeF
from PySide6.QtGui import QColor, QGuiApplication, QImage, QPageSize, QPainter, QPdfWriter

from specviz.errors import SpecvizError
from specviz.scene.core.canvas import Scene
from specviz.scene.core.motion import Drawn, still
from specviz.scene.core.svg import svg
from specviz_app.ui.views.painter import paint_on, paint_scene
from specviz_app.ui.views.theme import Theme

PNG_SCALE = 2.0
XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_POINTS_PER_INCH = 72
_BLEED = QSize(2, 2)
"""A page's size is rounded, so its background reaches a little beyond it."""


def scene_file(
    suffix: str,
    scene: Scene,
    width: float,
    height: float,
    *,
    title: str,
    dark: bool,
    scale: float | None = None,
    background: str = "window",
) -> bytes:
    """Return one scene as a .png, .svg or .pdf file. An SVG always has the window's background."""
    if suffix == ".svg":
        return (XML_DECLARATION + svg(scene, width, height, title, dark)).encode()
    size = QSize(int(width), int(height))
    theme = Theme(dark)
    if suffix == ".pdf":
        with closing(Pdf(title)) as pdf:
            paint_scene(pdf.new_page(size, theme.colour(background)), still(scene), theme)
            return pdf.close()
    return png(scene_image(still(scene), size, scale or PNG_SCALE, theme, background), title)


def scene_image(
    scene: Iterable[Drawn], size: QSize, scale: float, theme: Theme, background: str = "window"
) -> QImage:
    pixels = blank(size, scale, theme.colour(background))
    paint_on(pixels, scene, theme)
    return pixels.convertToFormat(QImage.Format.Format_RGB32)


def blank(size: QSize, scale: float, background: QColor) -> QImage:
    # With an alpha channel, text gets no coloured fringes that suit only this screen.
    pixels = QImage(size * scale, QImage.Format.Format_ARGB32_Premultiplied)
    pixels.setDevicePixelRatio(scale)
    pixels.fill(background)
    return pixels


def png(pixels: QImage, title: str) -> bytes:
    buffer = QBuffer()
    pixels.setText("Title", title)
    if not pixels.save(buffer, "PNG"):  # type: ignore[call-overload]
        raise SpecvizError("There is not enough memory for a picture of this size. Choose a smaller scale.")
    return bytes(buffer.data().data())


class Pdf:
    def __init__(self, title: str) -> None:
        self._buffer = QBuffer()
        self._buffer.open(QIODevice.OpenModeFlag.WriteOnly)
        self._writer = QPdfWriter(self._buffer)
        self._writer.setTitle(title)
        self._writer.setCreator("specviz")
        self._painter = QPainter()

    def new_page(self, size: QSize, background: QColor) -> QPainter:
        """Start a page, and return its painter. The first page sets the size of all."""
        if self._painter.isActive():
            self._writer.newPage()
        else:
            self._begin(size)
        self._painter.fillRect(QRect(QPoint(), size + _BLEED), background)
        return self._painter

    def _begin(self, size: QSize) -> None:
        dots_per_inch = round(QGuiApplication.primaryScreen().logicalDotsPerInchY())
        points = QSizeF(size) * (_POINTS_PER_INCH / dots_per_inch)
        page_size = QPageSize(points, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch)
        self._writer.setResolution(dots_per_inch)
        self._writer.setPageSize(page_size)
        self._writer.setPageMargins(QMarginsF())
        self._painter.begin(self._writer)

    def close(self) -> bytes:
        """End the document, and return the file. It is safe to call this twice."""
        if self._painter.isActive():
            self._painter.end()
        return bytes(self._buffer.data().data())
