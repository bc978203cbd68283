"""A tab as one picture: PNG, SVG or PDF."""

from contextlib import closing

from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor, QImage, QPicture, QRegion
from PySide6.QtWidgets import QWidget

from specviz_app.export.formats import PNG_SCALE, XML_DECLARATION, Pdf, blank, png
from specviz_app.export.layers import layers
from specviz_app.export.svg import widget_svg

STILLS = (".png", ".svg", ".pdf")


def still(widget: QWidget, suffix: str, background: QColor, title: str) -> bytes:
    if suffix == ".svg":
        return (XML_DECLARATION + widget_svg(widget, background, title)).encode()
    if suffix == ".pdf":
        return _pdf(widget, background, title)
    pixels = blank(widget.size(), PNG_SCALE, background)
    QWidget.render(widget, pixels, QPoint(), QRegion(), QWidget.RenderFlag.DrawChildren)
    return png(pixels.convertToFormat(QImage.Format.Format_RGB32), title)


def _pdf(widget: QWidget, background: QColor, title: str) -> bytes:
    with closing(Pdf(title)) as pdf:
        painter = pdf.new_page(widget.size(), background)
        for layer in layers(widget):
            # A widget would ignore this painter's clip, but a recording of the widget obeys it.
            recording = QPicture()
            layer.draw(recording)
            painter.save()
            painter.setClipRect(layer.clip)
            painter.translate(layer.origin)
            recording.play(painter)
            painter.restore()
        return pdf.close()
