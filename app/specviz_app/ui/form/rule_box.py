"""Chooses a rule, from the built-in ones and those of plugins."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox

from specviz.decoding.rules import RULES
from specviz_app.ui.views.markup import literal

_SHOWN_CHARACTERS = 14
_POPUP_PADDING = 30


class RuleBox(QComboBox):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Rule")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(_SHOWN_CHARACTERS)
        self.choose(next(iter(RULES)))

    @property
    def name(self) -> str:
        return str(self.currentData())

    def choose(self, name: str) -> None:
        """A rule whose plugin is not loaded stays on the list, so that no other takes its place unseen."""
        self.clear()
        for index, (key, rule) in enumerate(RULES.items()):
            title = rule.info.title if rule.info.lossless else f"{rule.info.title} (lossy)"
            self.addItem(title, key)
            self.setItemData(index, literal(f"{key}: {rule.info.promise}"), Qt.ItemDataRole.ToolTipRole)
        if name not in RULES:
            self.addItem(f"{name} (not loaded)", name)
        self.setCurrentIndex(self.findData(name))

    def showPopup(self) -> None:
        with QSignalBlocker(self):
            self.choose(self.name)
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + _POPUP_PADDING)
        super().showPopup()
