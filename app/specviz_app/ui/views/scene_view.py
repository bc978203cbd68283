"""A widget that shows a scene, moves it, and lets its terms explain themselves."""

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QHelpEvent, QMouseEvent, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QToolTip, QWidget

from specviz.replay.prose.terms import TERMS
from specviz.scene.core.canvas import Item, Rect, Scene
from specviz.scene.core.motion import Drawn
from specviz_app.ui.views.markup import literal
from specviz_app.ui.views.painter import Build, area_of, built, in_pixels, paint_on, underline
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.transition import JUMP, Move, Transition

MARGIN = 2
"""A scene keeps this far from the widget's edge, so that outlines are not cut off."""
_LEAST_WIDTH, _LEAST_HEIGHT = 120, 20
"""A smaller view stays empty."""
_UNDERLINED = frozenset({"k", "cache", "bonus", "residual", "correction", "mask"})


def items_at(scene: Scene, point: QPointF, scale: float) -> list[Item]:
    """Returns the boxes and texts under a point, from front to back."""
    x, y = point.x() / scale, point.y() / scale
    return [
        item for item in reversed(scene.values()) if not (item.passing or item.bend) and item.rect.holds(x, y)
    ]


def show_tip(event: QHelpEvent, scene: Scene, scale: float, widget: QWidget) -> None:
    """Shows the tip of the frontmost item that has one, or else hides the last tip."""
    for item in items_at(scene, QPointF(event.pos()), scale):
        lines = [line for line in (item.tip, TERMS.get(item.term)) if line]
        if lines:
            QToolTip.showText(event.globalPos(), literal("\n".join(lines)), widget)
            return
    QToolTip.showText(event.globalPos(), "", widget)


def _is_underlined(drawn: Drawn) -> bool:
    item = drawn.item
    return item.term in _UNDERLINED and bool(item.text) and not item.fill and drawn.opacity == 1


class SceneView(QWidget):
    picked = Signal(object)
    """Gives the `Place` that was clicked."""

    def __init__(self, name: str, background: str = "panel") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.theme = Theme()
        self.transition = Transition(self)
        self.term = ""
        """The term that has the keyboard's focus."""
        self._background = background
        self._words = ""
        self._build: Build = lambda canvas, rect: None

    @property
    def scene(self) -> Scene:
        return self.transition.scene

    @property
    def area(self) -> Rect:
        return area_of(self, self.theme).inset(MARGIN, MARGIN)

    def show_scene(self, build: Build, theme: Theme, move: Move | None = JUMP, words: str = "") -> None:
        """`build` is called again after each resize. `words` are for a screen reader."""
        self._build = build
        self.theme = theme
        self._words = words
        has_room = self.area.w > _LEAST_WIDTH and self.area.h > _LEAST_HEIGHT
        self.transition.show(built(build, self.area, theme) if has_room else {}, theme, move)
        self._focus_term("")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_scene(self._build, self.theme, JUMP, self._words)

    def paintEvent(self, event: QPaintEvent) -> None:
        background = Item(area_of(self, self.theme), self._background)
        drawn = [Drawn(background, background.rect), *self.transition.drawn]
        if self.term and (focused := self._terms().get(self.term)):
            ring = Item(focused.rect.inset(-2, -1), line="text", weight=2, radius=5)
            drawn.append(Drawn(ring, ring.rect))
        paint_on(self, drawn, self.theme, event.region())
        underline(self, filter(_is_underlined, drawn), self.theme)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for item in items_at(self.scene, event.position(), self.theme.scale):
            if item.place:
                self.picked.emit(item.place)
                return

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            show_tip(event, self.scene, self.theme.scale, self)
            return True
        return super().event(event)

    def _terms(self) -> dict[str, Item]:
        """Returns the first item that shows each term."""
        found: dict[str, Item] = {}
        for item in self.scene.values():
            if item.term and item.text and not item.passing:
                found.setdefault(item.term, item)
        return found

    def focusNextPrevChild(self, forwards: bool) -> bool:
        """Tab goes through the terms before it leaves."""
        order = ["", *self._terms()]
        index = order.index(self.term) + (1 if forwards else -1)
        if self.hasFocus() and 0 <= index < len(order):
            self._focus_term(order[index])
            return True
        return super().focusNextPrevChild(forwards)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        if event.reason() not in (Qt.FocusReason.ActiveWindowFocusReason, Qt.FocusReason.PopupFocusReason):
            self._focus_term("")

    def _focus_term(self, term: str) -> None:
        """An empty term gives the focus back to the view as a whole."""
        words = TERMS.get(term, self._words)
        if words != self.accessibleDescription():
            self.setAccessibleDescription(words)
        if term == self.term:
            return
        self.term = term
        self.update()
        if term:
            corner = in_pixels(self._terms()[term].rect, self.theme.scale).bottomLeft()
            QToolTip.showText(self.mapToGlobal(corner.toPoint()), literal(words), self)
        else:
            QToolTip.hideText()
