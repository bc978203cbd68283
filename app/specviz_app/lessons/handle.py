"""A slider that a figure draws for itself. It brings the mouse, the keys and the screen reader."""

from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QPaintEvent
from PySide6.QtWidgets import QSlider, QWidget

from specviz_app.views.ink import painting
from specviz_app.views.theme import Theme

_GRACE = 14
"""How far past each end of its track it can be grabbed."""
_KEYS = {Qt.Key.Key_Up: 1, Qt.Key.Key_Plus: 1, Qt.Key.Key_Equal: 1, Qt.Key.Key_Down: -1, Qt.Key.Key_Minus: -1}


class Handle(QSlider):
    """Up and Down move it. Left, Right and the page keys stay with the clicker."""

    def __init__(self, parent: QWidget, orientation: Qt.Orientation, low: int, high: int, step: int) -> None:
        super().__init__(orientation, parent)
        self.setRange(low, high)
        self.setSingleStep(step)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._upright = orientation == Qt.Orientation.Vertical
        self.setCursor(Qt.CursorShape.SizeVerCursor if self._upright else Qt.CursorShape.SizeHorCursor)
        self.setToolTip("Drag, or press Tab to get here and then ↑ or ↓")
        self._theme, self._ringed = Theme(), False

    def place(self, track: QRectF, name: str, value: int, theme: Theme) -> None:
        x, y = (0, _GRACE) if self._upright else (_GRACE, 0)
        self.setGeometry(track.adjusted(-x, -y, x, y).toRect())
        self.setAccessibleName(name)
        self._theme = theme
        self.blockSignals(True)
        self.setValue(value)
        self.blockSignals(False)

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
            length = (self.height() if self._upright else self.width()) - 2 * _GRACE
            self.setValue(
                self.minimum() + round((at - _GRACE) / max(1, length) * (self.maximum() - self.minimum()))
            )

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.hasFocus() and self._ringed:
            with painting(self, self._theme) as ink:
                ink.box(QRectF(self.rect()), None, self._theme.colour("text"), dashed=True, width=2)
