"""Drawing in the theme's terms. Text that goes through here is never read as markup."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPaintDevice, QPainter, QPen, QStaticText, QTextOption

from specviz_app.ui.views.markup import literal as literal
from specviz_app.ui.views.theme import Theme, pixel_font

LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0
_NO_PEN, _NO_BRUSH = Qt.PenStyle.NoPen, Qt.BrushStyle.NoBrush


def inset(rect: QRectF, x: float, y: float = 0) -> QRectF:
    return rect.adjusted(x, y, -x, -y)


# A step redraws about 150 strings, and most were on screen a step earlier, so their layout is kept.
@lru_cache(maxsize=4096)
def _width(text: str, pixels: int, bold: bool, mono: bool) -> float:
    return QFontMetricsF(pixel_font(pixels, bold, mono)).horizontalAdvance(text)


def text_width(text: str, theme: Theme, size: float) -> float:
    return _width(text, theme.px(size), False, False)


@lru_cache(maxsize=2048)
def laid_out(
    text: str, pixels: int, bold: bool, mono: bool, room: int | None
) -> tuple[QStaticText, QFont, float, float]:
    font = pixel_font(pixels, bold, mono)
    metrics = QFontMetricsF(font)
    if room is not None:
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, room)
    static, option = QStaticText(text), QTextOption()
    option.setTextDirection(Qt.LayoutDirection.LeftToRight)
    static.setTextFormat(Qt.TextFormat.PlainText)
    static.setTextOption(option)
    return static, font, metrics.horizontalAdvance(text), metrics.height()


class Ink:
    def __init__(self, painter: QPainter, theme: Theme) -> None:
        self.painter = painter
        self.theme = theme
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def box(
        self,
        rect: QRectF,
        fill: QColor | None = None,
        outline: QColor | None = None,
        *,
        dashed: bool = False,
        width: float = 1,
        radius: float = 5,
    ) -> None:
        if outline is None:
            self.painter.setPen(_NO_PEN)
        else:
            self.painter.setPen(
                QPen(outline, width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)
            )
            # On the pixel grid an outline is crisp.
            rect = inset(QRectF(rect.toRect()), width / 2, width / 2)
        self.painter.setBrush(_NO_BRUSH if fill is None else fill)
        self.painter.drawRoundedRect(rect, radius * self.theme.scale, radius * self.theme.scale)

    def fill(self, rect: QRectF, colour: QColor) -> None:
        """A square-cornered box, several times cheaper than a rounded one."""
        self.painter.fillRect(rect.toRect(), colour)

    def line(self, x1: float, y1: float, x2: float, y2: float, role: str, width: float = 1.5) -> None:
        self.painter.setPen(QPen(self.theme.colour(role), width))
        self.painter.drawLine(QLineF(x1, y1, x2, y2))

    def width(self, text: str, size: float, *, bold: bool = False, mono: bool = False) -> float:
        return _width(text, self.theme.px(size), bold, mono)

    def text(
        self,
        rect: QRectF,
        text: str,
        role: str = "text",
        size: float = 13,
        align: float = CENTRE,
        *,
        bold: bool = False,
        mono: bool = False,
        smallest: float | None = None,
    ) -> None:
        """One line. If it is too long it shrinks as far as `smallest`, and is then elided."""
        if not text:
            return
        room, pixels = rect.width(), self.theme.px(size)
        while (crowded := _width(text, pixels, bold, mono) > room) and pixels > self.theme.px(
            smallest or size
        ):
            pixels -= 1
        static, font, width, height = laid_out(text, pixels, bold, mono, int(room) if crowded else None)
        x, y = round(rect.x() + (room - width) * align), round(rect.y() + (rect.height() - height) / 2)
        self.painter.setFont(font)
        self.painter.setPen(self.theme.ink(role))
        self.painter.drawStaticText(QPointF(x, y), static)


@contextmanager
def painting(device: QPaintDevice, theme: Theme) -> Iterator[Ink]:
    with QPainter(device) as painter:
        yield Ink(painter, theme)
