"""What the exports of a run and of a tab share: pixels, PNG and PDF."""

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QRect, QSize, QSizeF
from PySide6.QtGui import QColor, QGuiApplication, QImage, QPageSize, QPainter, QPdfWriter

from specviz.errors import SpecvizError

PNG_SCALE = 2.0
XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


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
        """The first page sets the size of all."""
        writer, painter = self._writer, self._painter
        if painter.isActive():
            writer.newPage()
        else:
            dots = round(QGuiApplication.primaryScreen().logicalDotsPerInchY())
            points, exactly = QSizeF(size) * (72 / dots), QPageSize.SizeMatchPolicy.ExactMatch
            writer.setResolution(dots)
            writer.setPageSize(QPageSize(points, QPageSize.Unit.Point, "", exactly))
            writer.setPageMargins(QMarginsF())
            painter.begin(writer)
        painter.fillRect(QRect(0, 0, size.width() + 2, size.height() + 2), background)
        return painter

    def close(self) -> bytes:
        if self._painter.isActive():
            self._painter.end()
        return bytes(self._buffer.data().data())
