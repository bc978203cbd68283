"""A widget as one picture: pixels, PNG, SVG, or a page of a PDF."""

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QPoint, QSizeF
from PySide6.QtGui import QColor, QImage, QPageSize, QPainter, QPdfWriter, QPicture, QRegion
from PySide6.QtWidgets import QWidget

from specviz.errors import SpecvizError
from specviz_app.export.layers import layers
from specviz_app.export.svg import svg_pieces

STILLS = (".png", ".svg", ".pdf")
PNG_SCALE = 2.0


def image(widget: QWidget, background: QColor, scale: float) -> QImage:
    # With an alpha channel, text gets no coloured fringes that suit only this screen.
    pixels = QImage(widget.size() * scale, QImage.Format.Format_ARGB32_Premultiplied)
    pixels.setDevicePixelRatio(scale)
    pixels.fill(background)
    QWidget.render(widget, pixels, QPoint(), QRegion(), QWidget.RenderFlag.DrawChildren)
    return pixels.convertToFormat(QImage.Format.Format_RGB32)


class Pdf:
    def __init__(self, title: str) -> None:
        self._buffer = QBuffer()
        self._buffer.open(QIODevice.OpenModeFlag.WriteOnly)
        self._writer = QPdfWriter(self._buffer)
        self._writer.setTitle(title)
        self._writer.setCreator("specviz")
        self._painter = QPainter()

    def add_page(self, widget: QWidget, background: QColor) -> None:
        """The first page sets the size of all."""
        writer, painter = self._writer, self._painter
        if painter.isActive():
            writer.newPage()
        else:
            dots = widget.logicalDpiY()
            size = QSizeF(widget.size()) * (72 / dots)
            writer.setResolution(dots)
            writer.setPageSize(
                QPageSize(size, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch)
            )
            writer.setPageMargins(QMarginsF())
            painter.begin(writer)
        painter.fillRect(widget.rect().adjusted(0, 0, 2, 2), background)
        for layer in layers(widget):
            # A widget paints with a state of its own, which has no clip. A recording of it obeys ours.
            recording = QPicture()
            layer.draw(recording)
            painter.save()
            painter.setClipRect(layer.clip)
            painter.translate(layer.origin)
            recording.play(painter)
            painter.restore()

    def close(self) -> bytes:
        if self._painter.isActive():
            self._painter.end()
        return bytes(self._buffer.data().data())


def still(widget: QWidget, suffix: str, background: QColor, title: str, scale: float = PNG_SCALE) -> bytes:
    if suffix == ".svg":
        declaration = '<?xml version="1.0" encoding="UTF-8"?>\n'
        return "".join([declaration, *svg_pieces(widget, background, title)]).encode()
    if suffix == ".pdf":
        pdf = Pdf(title)
        try:
            pdf.add_page(widget, background)
        finally:
            content = pdf.close()
        return content
    pixels, buffer = image(widget, background, scale), QBuffer()
    pixels.setText("Title", title)
    if not pixels.save(buffer, "PNG"):  # type: ignore[call-overload]
        raise SpecvizError("There is not enough memory for a picture of this size. Choose a smaller scale.")
    return bytes(buffer.data().data())
