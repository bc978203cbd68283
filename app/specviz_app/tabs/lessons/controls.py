"""Widgets over a scene's controls. Most are unseen, and only bring the mouse, keys and screen reader."""

from PySide6.QtCore import QEvent, QLocale, QRectF, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QDoubleSpinBox, QSlider, QWidget

from specviz.lessons.figures.board import Control
from specviz_app.ui.views.ink import painting
from specviz_app.ui.views.scene_view import SceneView
from specviz_app.ui.views.theme import Theme

GRACE = 14
"""How far past each end of its track a slider can be grabbed, in pixels."""
_KEYS = {Qt.Key.Key_Up: 1, Qt.Key.Key_Plus: 1, Qt.Key.Key_Equal: 1, Qt.Key.Key_Down: -1, Qt.Key.Key_Minus: -1}
_CLICKER = (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


def _ring(widget: QWidget) -> None:
    view = widget.parentWidget()
    assert isinstance(view, SceneView)
    with painting(widget, view.theme) as ink:
        ink.box(QRectF(widget.rect()), None, view.theme.colour("target"), dashed=True, width=3)


class Handle(QSlider):
    """Up and Down move it. Left, Right and the page keys stay with the clicker."""

    def __init__(self, parent: SceneView, control: Control) -> None:
        self._upright, self._ringed = control.kind == "upright", False
        super().__init__(Qt.Orientation.Vertical if self._upright else Qt.Orientation.Horizontal, parent)
        self.setRange(int(control.low), int(control.high))
        self.setSingleStep(control.step)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.SizeVerCursor if self._upright else Qt.CursorShape.SizeHorCursor)
        self.setToolTip("Drag, or press Tab to get here and then ↑ or ↓")

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            event.setAccepted(
                event.key() in _KEYS and not event.modifiers() & Qt.KeyboardModifier.ControlModifier
            )
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _KEYS:
            self.setValue(self.value() + _KEYS[Qt.Key(event.key())] * self.singleStep())
        else:
            event.ignore()

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._ringed = event.reason() != Qt.FocusReason.MouseFocusReason
        super().focusInEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            at = self.height() - event.position().y() if self._upright else event.position().x()
            length = (self.height() if self._upright else self.width()) - 2 * GRACE
            self.setValue(
                self.minimum() + round((at - GRACE) / max(1, length) * (self.maximum() - self.minimum()))
            )

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.hasFocus() and self._ringed:
            _ring(self)


class Spot(QAbstractButton):
    """A choice, an option or a switch."""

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
            _ring(self)


class Field(QDoubleSpinBox):
    """A number to type."""

    def __init__(self, parent: SceneView, control: Control) -> None:
        super().__init__(parent, minimum=control.low, maximum=control.high)
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setCorrectionMode(QDoubleSpinBox.CorrectionMode.CorrectToNearestValue)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setLocale(QLocale.c())

    def set_theme(self, theme: Theme) -> None:
        """Under the window's style sheet, a font that is merely set does not last."""
        line, fill = theme.colour("muted").name(), theme.tint("muted", 0.07).name()
        look = f"font-size: {theme.px(19)}px; font-weight: bold; border: 1px solid {line}; background: {fill}"
        if (sheet := f"QDoubleSpinBox {{ {look} }}") != self.styleSheet():
            self.setStyleSheet(sheet)

    def textFromValue(self, value: float) -> str:
        return f"{value:.2f}".rstrip("0").rstrip(".")

    def event(self, event: QEvent) -> bool:
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and event.key() in _CLICKER
        ):
            event.ignore()
            return True
        return super().event(event)
