"""The speaker's notes, in a window of their own, which stays on the laptop while the slide is projected."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QPlainTextEdit, QWidget


class Notes(QPlainTextEdit):
    closed = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, readOnly=True, placeholderText="This step has no notes.")
        # The clicker's keys must still reach the slide.
        self.setWindowFlags(Qt.WindowType.Tool | Qt.WindowType.WindowDoesNotAcceptFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.setWindowTitle("Speaker's notes")
        self.setAccessibleName("Speaker's notes")
        self.setStyleSheet("font-size: 20px")
        self.resize(520, 300)

    def closeEvent(self, event: QCloseEvent) -> None:
        super().closeEvent(event)
        self.closed.emit()
