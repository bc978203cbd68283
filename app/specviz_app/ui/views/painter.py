"""Paints a scene with Qt: on a widget, a picture or a PDF. Text is never read as markup."""

import base64
from collections.abc import Iterable
from functools import cache, lru_cache

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QImage, QPainter, QPainterPath, QPen, QRegion

from specviz.scene.core.canvas import Item, Measure, Rect, control_points
from specviz.scene.core.motion import Drawn
from specviz_app.ui.views.ink import laid_out
from specviz_app.ui.views.theme import Theme, named_colour, pixel_font

_NO_PEN, _NO_BRUSH = Qt.PenStyle.NoPen, Qt.BrushStyle.NoBrush


@cache
def measure_at(scale: float) -> Measure:
    """Type is hinted to whole pixels, so its widths in a scene's units depend on the scale."""

    @cache
    def metrics(size: float, bold: bool) -> QFontMetricsF:
        return QFontMetricsF(pixel_font(round(size * scale), bold, False))

    @lru_cache(maxsize=16384)
    def measure(text: str, size: float, bold: bool) -> float:
        return metrics(size, bold).horizontalAdvance(text) / scale

    return measure


def in_pixels(rect: Rect, scale: float) -> QRectF:
    return QRectF(rect.x * scale, rect.y * scale, rect.w * scale, rect.h * scale)


def bounds(drawn: Drawn, scale: float) -> QRect:
    """All that painting it may touch."""
    (x, y, w, h), item = drawn.rect, drawn.item
    spill, tall = max(0, item.span - w), max(0, item.size * 1.4 - h) / 2
    left, top = (min(x, x + w) - spill - 4) * scale, (min(y, y + h) - tall - 4) * scale
    return QRect(
        int(left), int(top), int((abs(w) + 2 * spill + 9) * scale), int((abs(h) + 2 * tall + 9) * scale)
    )


@lru_cache(maxsize=256)
def _pen(name: str, dark: bool, width: float, dashed: bool = False) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return QPen(named_colour(name, dark), width, style, Qt.PenCapStyle.FlatCap)


@lru_cache(maxsize=4)
def _pixels(address: str) -> QImage:
    return QImage.fromData(base64.b64decode(address.partition(",")[2]))


def paint_scene(
    painter: QPainter, scene: Iterable[Drawn], theme: Theme, dirty: QRegion | None = None
) -> None:
    scale, dark, opacity = theme.scale, theme.dark, 1.0
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for drawn in scene:
        item, rect = drawn.item, drawn.rect
        if not (item.fill or item.line or item.text or item.image) or (
            dirty and not dirty.intersects(bounds(drawn, scale))
        ):
            continue
        if drawn.opacity != opacity:
            painter.setOpacity(opacity := drawn.opacity)
        if item.bend:
            _link(painter, item, rect, theme)
            continue
        if item.image:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(in_pixels(rect, scale), _pixels(item.image))
            continue
        # On the pixel grid an edge is crisp, and several times cheaper.
        x, y = round(rect.x * scale), round(rect.y * scale)
        w, h = round(rect.right * scale) - x, round(rect.bottom * scale) - y
        if item.line or (item.fill and item.radius):
            weight, radius = max(1, round(item.weight * scale)) * bool(item.line), item.radius * scale
            painter.setPen(_pen(item.line, dark, weight, item.dashed) if item.line else _NO_PEN)
            painter.setBrush(named_colour(item.fill, dark) if item.fill else _NO_BRUSH)
            painter.drawRoundedRect(
                QRectF(x + weight / 2, y + weight / 2, w - weight, h - weight), radius, radius
            )
        elif item.fill:
            painter.fillRect(x, y, w, h, named_colour(item.fill, dark))
        if item.text:
            static, font, width, height = laid_out(
                item.text, round(item.size * scale), item.bold, False, None
            )
            painter.setFont(font)
            painter.setPen(named_colour(item.ink, dark))
            painter.drawStaticText(
                QPointF(round(x + (w - width) * item.align), round(y + (h - height) / 2)), static
            )
    painter.setOpacity(1)


def _link(painter: QPainter, item: Item, rect: Rect, theme: Theme) -> None:
    scale = theme.scale
    if not rect.w:
        width = max(1, round(item.weight * scale))
        line = QRect(round(rect.x * scale - width / 2), round(rect.y * scale), width, round(rect.h * scale))
        painter.fillRect(line, named_colour(item.line, theme.dark))
        return
    path = QPainterPath(QPointF(rect.x * scale, rect.y * scale))
    x1, y1, x2, y2, x3, y3 = (
        value * scale for value in (*control_points(rect, item.bend), rect.right, rect.bottom)
    )
    path.cubicTo(x1, y1, x2, y2, x3, y3)
    painter.strokePath(path, _pen(item.line, theme.dark, item.weight * scale))
