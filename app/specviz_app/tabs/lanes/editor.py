"""Chooses each lane's draft, k, tree and rule. All else is the form's, and the same in every lane."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from specviz.trace.comparisons import MAX_LANES
from specviz_app.ui.form.model_box import ModelBox
from specviz_app.ui.form.numbers import decimal_box, show_number, whole_box
from specviz_app.ui.form.presets import presets
from specviz_app.ui.form.rule_box import RuleBox
from specviz_app.ui.form.tree_box import TreeBox
from specviz_app.ui.preferences import LaneChoice

_ABOUT = (
    "Every lane uses the same target, prompt and seed, and plain decoding runs beside them.\n"
    "Under Coupled noise or Exact match they all write the same text, and only their speed differs."
)


class LaneRow(QWidget):
    def __init__(self, choice: LaneChoice) -> None:
        super().__init__()
        self.name = QLabel()
        self.name.setMinimumWidth(18)
        self.draft = ModelBox("draft", [(pair.draft, pair.tested) for pair in presets()])
        self.draft.choose(choice.draft)
        self.k = whole_box("k")
        show_number(self.k, choice.k)
        self.tree = TreeBox(self.k)
        self.tree.choose(choice.tree)
        self.rule = RuleBox()
        self.rule.choose(choice.rule)
        self.confidence = decimal_box("min_confidence")
        self.confidence.setValue(choice.min_confidence)
        self.confidence.setToolTip("End a draft early, after a guess that is less sure than this")
        self.remove = QPushButton("Remove", autoDefault=False)
        self._fields = {
            "Draft": self.draft,
            "k": self.k,
            "Tree": self.tree,
            "Rule": self.rule,
            "Stop under": self.confidence,
        }
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.name)
        for label, field in self._fields.items():
            row.addWidget(QLabel(label))
            row.addWidget(field, stretch=1 if field is self.draft else 0)
        row.addWidget(self.remove)

    def set_name(self, name: str) -> None:
        self.name.setText(f"<b>{name}</b>")
        for label, field in {**self._fields, "Remove": self.remove}.items():
            field.setAccessibleName(f"Lane {name}: {label}")

    def choice(self) -> LaneChoice:
        return LaneChoice(
            self.draft.model_name, self.k.value(), self.rule.name, self.confidence.value(), self.tree.shape
        )


class LaneEditor(QDialog):
    submitted = Signal()

    def __init__(self, choices: Sequence[LaneChoice], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Lanes of the next comparison")
        self.setMinimumWidth(980)
        self.rows: list[LaneRow] = []
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.add = buttons.addButton("&Add a lane", QDialogButtonBox.ButtonRole.ResetRole)
        buttons.addButton("&Start", QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        self.add.clicked.connect(lambda: self._add(self.rows[-1].choice()))
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(self.submitted)
        self._column = QVBoxLayout(self)
        self._column.addWidget(QLabel(_ABOUT))
        self._column.addStretch()
        self._column.addWidget(buttons)
        for choice in choices[:MAX_LANES]:
            self._add(choice)

    def choices(self) -> list[LaneChoice]:
        return [row.choice() for row in self.rows]

    def _add(self, choice: LaneChoice) -> None:
        row = LaneRow(choice)
        row.remove.clicked.connect(lambda: self._remove(row))
        self.rows.append(row)
        self._column.insertWidget(len(self.rows), row)
        self._renumber()

    def _remove(self, row: LaneRow) -> None:
        self.rows.remove(row)
        row.hide()
        row.deleteLater()
        self._renumber()

    def _renumber(self) -> None:
        for index, row in enumerate(self.rows):
            row.set_name(chr(ord("A") + index))
            row.remove.setEnabled(len(self.rows) > 1)
        self.add.setEnabled(len(self.rows) < MAX_LANES)
