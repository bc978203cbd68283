"""Small controls that several parts of the tab use."""

from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QPushButton, QWidget

from specviz_app.ui.form.model_box import ModelBox
from specviz_app.ui.form.presets import presets


def button(text: str, tip: str, *, small: bool = False) -> QPushButton:
    made = QPushButton(text, autoDefault=True)
    made.setToolTip(tip)
    made.setProperty("small", small)
    return made


def narrow_box(characters: int) -> QComboBox:
    """Makes a combo box that has room for this many characters, however long its items are."""
    box = QComboBox()
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(characters)
    return box


def draft_box(name: str) -> ModelBox:
    box = ModelBox("draft", [(pair.draft, pair.tested) for pair in presets()])
    box.choose(name)
    return box


def add_field(row: QHBoxLayout, name: str, field: QWidget, stretch: int = 0) -> None:
    """Adds a field to the row, with a label before it."""
    label = QLabel(name)
    label.setBuddy(field)
    field.setAccessibleName(name)
    row.addWidget(label)
    row.addWidget(field, stretch)
