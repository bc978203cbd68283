"""Two small dialogs: which of a file's prompts to sweep, and which draft to add to a sweep."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QWidget,
)

from specviz.prompts.prompt import MAX_PROMPTS
from specviz.trace.settings import LOOKUP
from specviz_app.tabs.sweep.controls import draft_box

_Button = QDialogButtonBox.StandardButton
_MOST_CATEGORIES = 200


class PromptsDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Which prompts")
        self.limit = QSpinBox(minimum=0, maximum=MAX_PROMPTS)
        self.limit.setSpecialValueText("all")
        self.limit.setToolTip("The categories take turns, so any number is an even sample")
        self.categories = QListWidget()
        self.key = QLineEdit(placeholderText="only if specviz cannot tell")
        self.all_turns = QCheckBox("Ask every &turn of a conversation")
        buttons = QDialogButtonBox(_Button.Ok)
        buttons.accepted.connect(self.accept)
        form = QFormLayout(self)
        form.addRow("&How many", self.limit)
        form.addRow("&Only these categories", self.categories)
        form.addRow("The prompts' &field or column", self.key)
        form.addRow(self.all_turns)
        form.addRow(buttons)

    def is_changed(self) -> bool:
        """Whether the user has chosen anything other than the defaults."""
        return bool(self.limit.value() or self.ticked() or self.key.text() or self.all_turns.isChecked())

    def ticked(self) -> list[str]:
        items = map(self.categories.item, range(self.categories.count()))
        return [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]

    def offer(self, categories: Sequence[str]) -> None:
        """Lists these categories. Any that were ticked stay so."""
        ticked = self.ticked()
        self.categories.clear()
        for name in categories[:_MOST_CATEGORIES]:
            item = QListWidgetItem(name, self.categories)
            item.setCheckState(Qt.CheckState.Checked if name in ticked else Qt.CheckState.Unchecked)


class AddDraftDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Add a draft to this sweep")
        self.box = draft_box(LOOKUP)
        buttons = QDialogButtonBox(_Button.Ok | _Button.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow(
            QLabel("It gets the same target, prompts and settings. The other drafts are not run again.")
        )
        form.addRow("&Draft", self.box)
        form.addRow(buttons)
