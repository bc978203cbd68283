"""What the lessons' own figures share: one canvas, which is scaled to fit, and its named parts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import atan2, cos, sin
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QPointF, QRectF, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QResizeEvent, QTransform
from PySide6.QtWidgets import QFrame

from specviz.scene.colours import MARKS
from specviz_app.views.ink import LEFT, Ink, inset, painting
from specviz_app.views.theme import Theme

WIDTH, HEIGHT = 1220, 430
_MARGIN_X, _MARGIN_Y = 20, 10
P = TypeVar("P")
Parts = Mapping[str, Sequence[QRectF]]


class _Transcriber(Ink):
    def __init__(self, painter: QPainter, theme: Theme) -> None:
        super().__init__(painter, theme)
        self.written: list[tuple[QRectF, str]] = []

    def text(self, rect: QRectF, text: str, *_: Any, **__: Any) -> None:
        self.written.append((rect, text))


class Illustration(QFrame, Generic[P]):
    """Subclasses draw `picture` on a canvas of `WIDTH` × `HEIGHT`."""

    altered = Signal()
    """The viewer changed the picture by hand."""
    picture: P

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setAccessibleName(name)
        self.theme = Theme()
        self._covered: Sequence[str] = ()

    def draw(self, ink: Ink) -> None:
        raise NotImplementedError

    def parts(self) -> Parts:
        raise NotImplementedError

    def arrange(self) -> None:
        """Bring child widgets into line with the picture, the theme and the size."""

    def play(self) -> None:
        """Start the animation, if there is one."""

    def show_picture(self, picture: P, covered: Sequence[str]) -> None:
        self.picture, self._covered = picture, covered
        self.arrange()
        self.setAccessibleDescription(", ".join(self.words()))
        self.update()

    def alter(self, picture: P) -> None:
        self.show_picture(picture, self._covered)
        self.altered.emit()

    def set_theme(self, theme: Theme) -> None:
        self.theme = replace(theme, scale=1.0)
        self._rearrange()
        self.update()

    def words(self) -> list[str]:
        """All the text that a viewer can read, for a screen reader."""
        image = QImage(1, 1, QImage.Format.Format_RGB32)
        with QPainter(image) as painter:
            self.draw(ink := _Transcriber(painter, self.theme))
        covers = [rect for part in self._covered for rect in self.parts()[part]]
        return [text for at, text in ink.written if text and not any(c.contains(at.center()) for c in covers)]

    @property
    def zoom(self) -> float:
        return max(0.1, min(self.width() / (WIDTH + 2 * _MARGIN_X), self.height() / (HEIGHT + 2 * _MARGIN_Y)))

    def canvas(self) -> QTransform:
        zoom = self.zoom
        left, top = (self.width() - WIDTH * zoom) // 2, (self.height() - HEIGHT * zoom) // 2
        return QTransform(zoom, 0, 0, zoom, left, top)

    def _rearrange(self) -> None:
        if hasattr(self, "picture"):
            self.arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._rearrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with painting(self, self.theme) as ink:
            ink.painter.setTransform(self.canvas())
            self.draw(ink)


def strip(rect: QRectF, top: float, height: float) -> QRectF:
    """The full width of `rect`, from `top` below its upper edge."""
    return QRectF(rect.left(), rect.top() + top, rect.width(), height)


def columns(rect: QRectF, count: int, gap: float = 0) -> list[QRectF]:
    step = (rect.width() + gap) / count
    return [QRectF(rect.left() + i * step, rect.top(), step - gap, rect.height()) for i in range(count)]


def chip(ink: Ink, rect: QRectF, text: str, role: str, size: float = 22) -> None:
    """A token in its role's colour, with the mark of its fate if it has one."""
    faint = role in ("unjudged", "line")
    ink.box(rect, None if faint else ink.theme.tint(role), ink.theme.colour(role), dashed=faint, width=1.5)
    if role in MARKS:
        ink.text(inset(strip(rect, 1, 20), 4), MARKS[role], role, 16, LEFT, bold=True)
    ink.text(inset(rect, 3), text, "muted" if faint else "text", size, mono=True, smallest=11)


def arrow(ink: Ink, start: QPointF, end: QPointF, role: str, width: float = 2) -> None:
    angle, barb = atan2(end.y() - start.y(), end.x() - start.x()), 7 + 1.5 * width
    ink.line(start.x(), start.y(), end.x(), end.y(), role, width)
    for turn in (-0.5, 0.5):
        x, y = end.x() - barb * cos(angle + turn), end.y() - barb * sin(angle + turn)
        ink.line(x, y, end.x(), end.y(), role, width)


def key(ink: Ink, rect: QRectF, entries: Sequence[tuple[str, str]], size: float = 16) -> None:
    """A legend: for each role a swatch, with its mark if it has one, and a name."""
    x = rect.left()
    for role, name in entries:
        swatch, width = QRectF(x, rect.center().y() - 10, 20, 20), ink.width(name, size) + 2
        ink.box(swatch, ink.theme.tint(role, 0.25 if role in MARKS else 1), radius=3)
        ink.text(swatch, MARKS.get(role, ""), role, 15, bold=True)
        ink.text(QRectF(x + 26, rect.top(), width, rect.height()), name, "text", size, LEFT)
        x += width + 50
