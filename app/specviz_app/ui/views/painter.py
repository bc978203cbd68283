"""Paints scenes on widgets, pictures and PDFs. No other module draws with a QPainter.

Text is never read as markup.
"""

import base64
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import (
    QFont,
    QFontMetricsF,
    QImage,
    QPaintDevice,
    QPainter,
    QPainterPath,
    QPen,
    QRegion,
    QStaticText,
    QTextOption,
)
from PySide6.QtWidgets import QWidget

from specviz.scene.core.canvas import Canvas, Item, Measure, Rect, Scene, control_points
from specviz.scene.core.motion import Drawn, still
from specviz_app.ui.views.theme import Theme, named_colour, pixel_font

Build = Callable[[Canvas, Rect], None]
"""Lays a scene out on a canvas, within a rectangle."""

_NO_PEN = Qt.PenStyle.NoPen
_NO_BRUSH = Qt.BrushStyle.NoBrush
_GLYPH_HEIGHT = 1.4
"""The tallest glyphs, in type sizes."""
_BLEED = 4.5
"""How far outlines and underlines reach past an item."""
_UNDERLINE_DROP = 0.6
"""How far below a line's middle its underline is, in type sizes."""


@cache
def measure_at(scale: float) -> Measure:
    """Type is hinted to whole pixels, so its widths in a scene's units depend on the scale."""

    @cache
    def metrics(size: float, bold: bool) -> QFontMetricsF:
        return QFontMetricsF(pixel_font(round(size * scale), bold))

    @lru_cache(maxsize=16384)
    def measure(text: str, size: float, bold: bool) -> float:
        return metrics(size, bold).horizontalAdvance(text) / scale

    return measure


def in_pixels(rect: Rect, scale: float) -> QRectF:
    return QRectF(rect.x * scale, rect.y * scale, rect.w * scale, rect.h * scale)


def area_of(widget: QWidget, theme: Theme) -> Rect:
    """Returns the whole widget, in a scene's units."""
    return Rect(0, 0, widget.width() / theme.scale, widget.height() / theme.scale)


def built(build: Build, area: Rect, theme: Theme) -> Scene:
    """Returns the scene that `build` lays out with Qt's fonts."""
    canvas = Canvas(measure_at(theme.scale))
    build(canvas, area)
    return canvas.scene


def bounds(drawn: Drawn, scale: float) -> QRect:
    """Returns all the pixels that painting an item may touch."""
    x, y, w, h = drawn.rect
    # Text can spill out of its box, and a link can have a negative width or height.
    margin_x = max(0, drawn.item.span - w) + _BLEED
    margin_y = max(0, drawn.item.size * _GLYPH_HEIGHT - h) / 2 + _BLEED
    left = min(x, x + w) - margin_x
    top = min(y, y + h) - margin_y
    width = abs(w) + 2 * margin_x
    height = abs(h) + 2 * margin_y
    return QRect(int(left * scale), int(top * scale), int(width * scale), int(height * scale))


def paint_widget(widget: QWidget, build: Build, theme: Theme) -> None:
    """Lays a scene out over the whole widget and paints it. Call it from a `paintEvent`."""
    paint_on(widget, still(built(build, area_of(widget, theme), theme)), theme)


def paint_on(
    device: QPaintDevice, scene: Iterable[Drawn], theme: Theme, dirty: QRegion | None = None
) -> None:
    """Paints on a widget or an image. Items outside `dirty` are skipped."""
    with QPainter(device) as painter:
        paint_scene(painter, scene, theme, dirty)


def paint_scene(
    painter: QPainter, scene: Iterable[Drawn], theme: Theme, dirty: QRegion | None = None
) -> None:
    """Paints with a painter that is already open, such as a PDF's. Items outside `dirty` are skipped."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    opacity = 1.0
    for drawn in scene:
        item = drawn.item
        if not (item.fill or item.line or item.text or item.image):
            continue
        if dirty and not dirty.intersects(bounds(drawn, theme.scale)):
            continue
        if drawn.opacity != opacity:
            opacity = drawn.opacity
            painter.setOpacity(opacity)
        if item.bend:
            _paint_link(painter, item, drawn.rect, theme)
        elif item.image:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(in_pixels(drawn.rect, theme.scale), _decoded(item.image))
        else:
            _paint_box(painter, item, drawn.rect, theme)
    painter.setOpacity(1)


def underline(device: QPaintDevice, texts: Iterable[Drawn], theme: Theme) -> None:
    """Draws a dotted line under each text."""
    with QPainter(device) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(theme.tint("muted", 0.7), 1, Qt.PenStyle.DotLine))
        for item, rect, _ in texts:
            left = (rect.x + (rect.w - item.span) * item.align) * theme.scale
            right = left + item.span * theme.scale
            y = round((rect.y + rect.h / 2 + item.size * _UNDERLINE_DROP) * theme.scale) + 0.5
            painter.drawLine(QLineF(left, y, right, y))


def _paint_box(painter: QPainter, item: Item, rect: Rect, theme: Theme) -> None:
    scale = theme.scale
    # On the pixel grid an edge is crisp, and several times cheaper.
    x, y = round(rect.x * scale), round(rect.y * scale)
    w, h = round(rect.right * scale) - x, round(rect.bottom * scale) - y
    if rect.h == 1:
        # Rounding both edges would make some ruled lines thicker than others, or lose them.
        h = max(1, int(scale))
    if item.line or (item.fill and item.radius):
        weight = max(1, round(item.weight * scale)) if item.line else 0
        outline = QRectF(x + weight / 2, y + weight / 2, w - weight, h - weight)
        painter.setPen(_pen(item.line, theme.dark, weight, item.dashed) if item.line else _NO_PEN)
        painter.setBrush(named_colour(item.fill, theme.dark) if item.fill else _NO_BRUSH)
        painter.drawRoundedRect(outline, item.radius * scale, item.radius * scale)
    elif item.fill:
        painter.fillRect(x, y, w, h, named_colour(item.fill, theme.dark))
    if item.text:
        text = _shaped(item.text, round(item.size * scale), item.bold)
        corner = QPointF(round(x + (w - text.width) * item.align), round(y + (h - text.height) / 2))
        painter.setFont(text.font)
        painter.setPen(named_colour(item.ink, theme.dark))
        painter.drawStaticText(corner, text.glyphs)


def _paint_link(painter: QPainter, item: Item, rect: Rect, theme: Theme) -> None:
    scale = theme.scale
    if rect.w == 0:
        # A vertical link goes on the pixel grid, as a box does.
        width = max(1, round(item.weight * scale))
        line = QRect(round(rect.x * scale - width / 2), round(rect.y * scale), width, round(rect.h * scale))
        painter.fillRect(line, named_colour(item.line, theme.dark))
        return
    x1, y1, x2, y2 = control_points(rect, item.bend)
    path = QPainterPath(QPointF(rect.x, rect.y) * scale)
    path.cubicTo(QPointF(x1, y1) * scale, QPointF(x2, y2) * scale, QPointF(rect.right, rect.bottom) * scale)
    painter.strokePath(path, _pen(item.line, theme.dark, item.weight * scale))


class _ShapedText(NamedTuple):
    glyphs: QStaticText
    font: QFont
    width: float
    height: float


# A step redraws about 150 strings, and most were on screen a step earlier, so their layout is kept.
@lru_cache(maxsize=2048)
def _shaped(text: str, pixels: int, bold: bool) -> _ShapedText:
    option = QTextOption()
    option.setTextDirection(Qt.LayoutDirection.LeftToRight)
    glyphs = QStaticText(text)
    glyphs.setTextFormat(Qt.TextFormat.PlainText)
    glyphs.setTextOption(option)
    font = pixel_font(pixels, bold)
    metrics = QFontMetricsF(font)
    return _ShapedText(glyphs, font, metrics.horizontalAdvance(text), metrics.height())


@lru_cache(maxsize=256)
def _pen(colour: str, dark: bool, width: float, dashed: bool = False) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return QPen(named_colour(colour, dark), width, style, Qt.PenCapStyle.FlatCap)


@lru_cache(maxsize=4)
def _decoded(data_url: str) -> QImage:
    return QImage.fromData(base64.b64decode(data_url.partition(",")[2]))
