"""Drawing in the theme's terms. Text that goes through here is never read as markup."""

import html
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPaintDevice, QPainter, QPen

from specviz_app.theme import Theme

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def literal(text: str) -> str:
    """Rich text that shows exactly `text`, for the places where Qt guesses whether text is HTML."""
    return f'<qt><span style="white-space: pre-wrap">{html.escape(text)}</span></qt>'


def inset(rect: QRectF, x: float, y: float = 0) -> QRectF:
    return rect.adjusted(x, y, -x, -y)


class Ink:
    def __init__(self, painter: QPainter, theme: Theme) -> None:
        self.painter = painter
        self.theme = theme
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setLayoutDirection(Qt.LayoutDirection.LeftToRight)

    def box(
        self,
        rect: QRectF,
        fill: QColor | None = None,
        outline: QColor | None = None,
        *,
        dashed: bool = False,
        width: float = 1.2,
        radius: float = 5,
    ) -> None:
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        self.painter.setPen(Qt.PenStyle.NoPen if outline is None else QPen(outline, width, style))
        self.painter.setBrush(Qt.BrushStyle.NoBrush if fill is None else fill)
        self.painter.drawRoundedRect(rect, radius * self.theme.scale, radius * self.theme.scale)

    def line(self, x1: float, y1: float, x2: float, y2: float, role: str, width: float = 1.5) -> None:
        self.painter.setPen(QPen(self.theme.colour(role), width))
        self.painter.drawLine(QPointF(x1, y1), QPointF(x2, y2))

    def width(self, text: str, size: float, *, bold: bool = False, mono: bool = False) -> float:
        return QFontMetricsF(self.theme.font(size, bold=bold, mono=mono)).horizontalAdvance(text)

    def text(
        self,
        rect: QRectF,
        text: str,
        role: str = "text",
        size: float = 13,
        align: Qt.AlignmentFlag = CENTRE,
        *,
        bold: bool = False,
        mono: bool = False,
        keep_end: bool = False,
        struck: bool = False,
        smallest: float | None = None,
    ) -> None:
        """One line. If it is too long it shrinks as far as `smallest`, and is then elided."""
        needed = self.width(text, size, bold=bold, mono=mono)
        while smallest and size > smallest and needed > rect.width():
            size -= 1
            needed = self.width(text, size, bold=bold, mono=mono)
        font = self.theme.font(size, bold=bold, mono=mono)
        if needed > rect.width():
            mode = Qt.TextElideMode.ElideLeft if keep_end else Qt.TextElideMode.ElideRight
            text = QFontMetricsF(font).elidedText(text, mode, rect.width())
        self.painter.setFont(font)
        self.painter.setPen(self.theme.ink(role))
        flags = int(align) | Qt.TextFlag.TextSingleLine.value | Qt.TextFlag.TextDontClip.value
        drawn = self.painter.drawText(rect, flags, text)
        if struck:
            self.line(drawn.left(), drawn.center().y() + 1, drawn.right(), drawn.center().y() + 1, role, 1)


@contextmanager
def painting(device: QPaintDevice, theme: Theme) -> Iterator[Ink]:
    with QPainter(device) as painter:
        yield Ink(painter, theme)
