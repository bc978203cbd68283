"""What comes before the prompt: a system prompt, and earlier messages."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QPlainTextEdit,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from specviz.errors import SpecvizError
from specviz.trace.settings import Message, Settings

_THINKING = {None: "As the model's template has it", True: "On", False: "Off"}
_DIALOG_SIZE = (680, 460)
_SYSTEM_HEIGHT = 80
_MESSAGE_HEIGHT = 60


class _Turn(QWidget):
    def __init__(self, message: Message) -> None:
        super().__init__()
        self.remove = QPushButton("Remove", autoDefault=False)
        self.role = QComboBox()
        self.role.addItems(list(dict.fromkeys(["user", "assistant", message.role])))
        self.role.setCurrentText(message.role)
        self.role.setAccessibleName("Who said it")
        self.content = QPlainTextEdit(message.content, tabChangesFocus=True)
        self.content.setAccessibleName("The message")
        self.content.setFixedHeight(_MESSAGE_HEIGHT)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.role)
        row.addWidget(self.content, stretch=1)
        row.addWidget(self.remove)


class ConversationDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Before the prompt")
        self.resize(*_DIALOG_SIZE)
        self.turns: list[_Turn] = []
        self.system = QPlainTextEdit(
            tabChangesFocus=True, placeholderText="Empty: the model's own, if it has one"
        )
        self.system.setMaximumHeight(_SYSTEM_HEIGHT)
        self.thinking = QComboBox()
        self.thinking.addItems(list(_THINKING.values()))
        self.problem = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        messages = QWidget()
        self._column = QVBoxLayout(messages)
        self._column.addStretch()
        scroller = QScrollArea(widgetResizable=True)
        scroller.setWidget(messages)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        for text, slot in (("&Add a message", self._add_next), ("&Open a file…", self._ask_for_file)):
            buttons.addButton(text, QDialogButtonBox.ButtonRole.ResetRole).clicked.connect(slot)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow("&System prompt", self.system)
        form.addRow("&Thinking", self.thinking)
        form.addRow("&Earlier messages", scroller)
        form.addRow(self.problem)
        form.addRow(buttons)

    def show_settings(self, settings: Settings) -> None:
        self.system.setPlainText(settings.system or "")
        self.thinking.setCurrentText(_THINKING[settings.thinking])
        self._show_messages(settings.messages)

    def values(self) -> dict[str, Any]:
        said = (Message(turn.role.currentText(), turn.content.toPlainText()) for turn in self.turns)
        return {
            "system": self.system.toPlainText() or None,
            "thinking": list(_THINKING)[self.thinking.currentIndex()],
            "messages": tuple(message for message in said if message.content),
        }

    def open_file(self, path: Path) -> None:
        from specviz.prompts.conversations import read_messages

        try:
            self._show_messages(read_messages(path))
            self.problem.clear()
        except SpecvizError as error:
            self.problem.setText(str(error))

    def _ask_for_file(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self, "Open a conversation", "", "JSON (*.json *.jsonl)")
        if name:
            self.open_file(Path(name))

    def _show_messages(self, messages: Sequence[Message]) -> None:
        for turn in list(self.turns):
            self._remove(turn)
        for message in messages:
            self._add(message)

    def _add_next(self) -> None:
        answering = self.turns and self.turns[-1].role.currentText() == "user"
        self._add(Message("assistant" if answering else "user", "")).content.setFocus()

    def _add(self, message: Message) -> _Turn:
        turn = _Turn(message)
        turn.remove.clicked.connect(lambda: self._remove(turn))
        self._column.insertWidget(len(self.turns), turn)
        self.turns.append(turn)
        return turn

    def _remove(self, turn: _Turn) -> None:
        self.turns.remove(turn)
        turn.hide()
        turn.deleteLater()
