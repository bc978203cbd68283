"""Widgets over a scene's controls. Most are invisible, and only serve the mouse, keys and screen reader."""

from PySide6.QtCore import QEvent, QLocale, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QDoubleSpinBox, QSlider, QWidget

from specviz.lessons.board import Control
from specviz.scene.core.canvas import Canvas, Rect
from specviz.scene.core.colours import colour
from specviz_app.ui.views.painter import paint_widget
from specviz_app.ui.views.scene_view import SceneView
from specviz_app.ui.views.theme import Theme

GRACE = 14
"""How far past each end of its track a slider can be grabbed, in pixels."""
_STEPS_BY_KEY = {
    Qt.Key.Key_Up: 1,
    Qt.Key.Key_Plus: 1,
    Qt.Key.Key_Equal: 1,
    Qt.Key.Key_Down: -1,
    Qt.Key.Key_Minus: -1,
}
_CLICKER_KEYS = (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


def _paint_ring(widget: QWidget) -> None:
    view = widget.parentWidget()
    assert isinstance(view, SceneView)

    def draw(canvas: Canvas, rect: Rect) -> None:
        canvas.box("ring", rect, line="target", dashed=True, weight=3, radius=5)

    paint_widget(widget, draw, view.theme)


class Handle(QSlider):
    """Up and Down move this slider. Left, Right and the page keys are left for changing slides."""

    def __init__(self, parent: SceneView, control: Control) -> None:
        self._upright = control.kind == "upright"
        self._ringed = False
        super().__init__(Qt.Orientation.Vertical if self._upright else Qt.Orientation.Horizontal, parent)
        self.setRange(int(control.low), int(control.high))
        self.setSingleStep(control.step)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.SizeVerCursor if self._upright else Qt.CursorShape.SizeHorCursor)
        self.setToolTip("Drag, or press Tab to get here and then ↑ or ↓")

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            with_control = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            event.setAccepted(event.key() in _STEPS_BY_KEY and not with_control)
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _STEPS_BY_KEY:
            self.setValue(self.value() + _STEPS_BY_KEY[Qt.Key(event.key())] * self.singleStep())
        else:
            event.ignore()

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._ringed = event.reason() != Qt.FocusReason.MouseFocusReason
        super().focusInEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons() & Qt.MouseButton.LeftButton:
            return
        at = self.height() - event.position().y() if self._upright else event.position().x()
        length = self.height() if self._upright else self.width()
        share = (at - GRACE) / max(1, length - 2 * GRACE)
        self.setValue(self.minimum() + round(share * (self.maximum() - self.minimum())))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.hasFocus() and self._ringed:
            _paint_ring(self)


class Spot(QAbstractButton):
    """An invisible button lies over each choice, option and switch."""

    def __init__(self, parent: SceneView) -> None:
        super().__init__(parent)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            event.setAccepted(event.key() == Qt.Key.Key_Space)
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.click()
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.isEnabled() and (self.hasFocus() or self.underMouse()):
            _paint_ring(self)


class Field(QDoubleSpinBox):
    """A field takes a typed number."""

    def __init__(self, parent: SceneView, control: Control) -> None:
        super().__init__(parent, minimum=control.low, maximum=control.high)
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setCorrectionMode(QDoubleSpinBox.CorrectionMode.CorrectToNearestValue)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setLocale(QLocale.c())

    def set_theme(self, theme: Theme) -> None:
        """The window's style sheet would override `setFont`, so the field has a sheet of its own."""
        line = colour("muted", theme.dark)
        fill = colour("muted/7", theme.dark)
        look = f"font-size: {theme.px(19)}px; font-weight: bold; border: 1px solid {line}; background: {fill}"
        if (sheet := f"QDoubleSpinBox {{ {look} }}") != self.styleSheet():
            self.setStyleSheet(sheet)

    def textFromValue(self, value: float) -> str:
        return f"{value:.2f}".rstrip("0").rstrip(".")

    def event(self, event: QEvent) -> bool:
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and event.key() in _CLICKER_KEYS
        ):
            event.ignore()
            return True
        return super().event(event)
