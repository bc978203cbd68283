"""A widget that shows a scene, moves it, and lets its terms explain themselves."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QLineF, QPointF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QToolTip, QWidget

from specviz.replay.prose.terms import TERMS
from specviz.scene.core.canvas import Canvas, Item, Rect, Scene
from specviz_app.ui.views.ink import Ink, literal
from specviz_app.ui.views.painter import in_pixels, measure_at, paint_scene
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.transition import JUMP, Move, Transition

Build = Callable[[Canvas, Rect], None]
_UNDERLINED = frozenset({"k", "cache", "bonus", "residual", "correction", "mask"})


def items_at(scene: Scene, point: QPointF, scale: float) -> list[Item]:
    """From front to back."""
    x, y = point.x() / scale, point.y() / scale
    return [
        item for item in reversed(scene.values()) if not (item.passing or item.bend) and item.rect.holds(x, y)
    ]


def show_tip(event: QHelpEvent, scene: Scene, scale: float, widget: QWidget) -> None:
    tips = (
        "\n".join(filter(None, [item.tip, TERMS.get(item.term)]))
        for item in items_at(scene, QPointF(event.pos()), scale)
    )
    QToolTip.showText(event.globalPos(), next((literal(tip) for tip in tips if tip), ""), widget)


class SceneView(QWidget):
    picked = Signal(object)
    """A `Place`."""

    def __init__(self, name: str, background: str = "panel") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.theme, self.transition = Theme(), Transition(self)
        self.term = ""
        """The one that has the keyboard's focus."""
        self._background, self._words = background, ""
        self._build: Build = lambda canvas, rect: None

    @property
    def scene(self) -> Scene:
        return self.transition.scene

    @property
    def area(self) -> Rect:
        return Rect(2, 2, self.width() / self.theme.scale - 4, self.height() / self.theme.scale - 4)

    def show_scene(self, build: Build, theme: Theme, move: Move | None = JUMP, words: str = "") -> None:
        """`words` are for a screen reader."""
        self._build, self.theme, self._words, canvas = build, theme, words, Canvas(measure_at(theme.scale))
        if self.area.w > 120 and self.area.h > 20:
            build(canvas, self.area)
        self.transition.show(canvas.scene, theme, move)
        self._focus_term("")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_scene(self._build, self.theme, JUMP, self._words)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, drawn = self.theme, self.transition.drawn
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), theme.colour(self._background))
            paint_scene(painter, drawn, theme, event.region())
            painter.setPen(QPen(theme.tint("muted", 0.7), 1, Qt.PenStyle.DotLine))
            for item, rect, opacity in drawn:
                if item.term in _UNDERLINED and item.text and not item.fill and opacity == 1:
                    left = (rect.x + (rect.w - item.span) * item.align) * theme.scale
                    y = round((rect.y + rect.h / 2 + item.size * 0.6) * theme.scale) + 0.5
                    painter.drawLine(QLineF(left, y, left + item.span * theme.scale, y))
            if focused := self._terms().get(self.term) if self.term else None:
                ring = in_pixels(focused.rect.inset(-2, -1), theme.scale)
                Ink(painter, theme).box(ring, None, theme.colour("text"), width=2)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        under = items_at(self.scene, event.position(), self.theme.scale)
        if place := next((item.place for item in under if item.place), None):
            self.picked.emit(place)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            show_tip(event, self.scene, self.theme.scale, self)
            return True
        return super().event(event)

    def _terms(self) -> dict[str, Item]:
        found: dict[str, Item] = {}
        for item in self.scene.values():
            if item.term and item.text and not item.passing:
                found.setdefault(item.term, item)
        return found

    def focusNextPrevChild(self, forwards: bool) -> bool:
        """Tab goes through the terms before it leaves."""
        order = ["", *self._terms()]
        at = order.index(self.term) + (1 if forwards else -1)
        if self.hasFocus() and 0 <= at < len(order):
            self._focus_term(order[at])
            return True
        return super().focusNextPrevChild(forwards)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        if event.reason() not in (Qt.FocusReason.ActiveWindowFocusReason, Qt.FocusReason.PopupFocusReason):
            self._focus_term("")

    def _focus_term(self, term: str) -> None:
        if (words := TERMS.get(term, self._words)) != self.accessibleDescription():
            self.setAccessibleDescription(words)
        if term != self.term:
            self.term = term
            self.update()
            corner = in_pixels(self._terms()[term].rect, self.theme.scale).bottomLeft() if term else QPointF()
            QToolTip.showText(self.mapToGlobal(corner.toPoint()), term and literal(words), self)
