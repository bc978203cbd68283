"""Chooses one model: from a preset, the Hugging Face cache, the hub or a folder."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QStandardItemModel
from PySide6.QtWidgets import QComboBox, QFileDialog, QInputDialog

from specviz.decoding.drafters import listed_drafts
from specviz.models.finding.folders import cached_models
from specviz.trace.settings import LAYERS, NO_DRAFT
from specviz_app.views.ink import literal

HUB_ITEM, FOLDER_ITEM = "Another model, by hub name…", "A folder on this computer…"
LAYERS_ITEM = "The target's first layers…"


class ModelBox(QComboBox):
    def __init__(self, role: str, suggested: Sequence[tuple[str, bool]]) -> None:
        """`suggested` holds each preset model's name, and whether it has been tested."""
        super().__init__()
        self.setAccessibleName(f"{role.capitalize()} model")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(12)
        self.setMaxVisibleItems(24)
        self._role = role
        self._suggested = dict(suggested)
        self._cached: list[str] = []
        self._own: list[str] = []
        self.model_name = ""
        self.activated.connect(self._chosen)

    def choose(self, name: str) -> None:
        self.model_name = name
        if name not in (
            *self._suggested,
            *self._own,
            NO_DRAFT,
            *(listed_drafts() if self._role == "draft" else ()),
        ):
            self._own.append(name)
        self._fill()
        self.setToolTip(literal(name))

    def showPopup(self) -> None:
        self._cached = cached_models(heads=self._role == "draft")
        self._fill()
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 40)
        super().showPopup()

    def _fill(self) -> None:
        self.clear()
        if self._role == "draft":
            for name, drafter in listed_drafts().items():
                self.addItem(f"{name} ({drafter.title})" if drafter.title else name, name)
                self.setItemData(self.count() - 1, literal(drafter.description), Qt.ItemDataRole.ToolTipRole)
            self.addItem(LAYERS_ITEM)
        self._section("Downloaded", self._cached)
        self._section("Presets", [name for name in self._suggested if name not in self._cached])
        self._section("Yours", [name for name in self._own if name not in self._cached])
        self.insertSeparator(self.count())
        self.addItems([HUB_ITEM, FOLDER_ITEM])
        self.setCurrentIndex(self.findData(self.model_name))

    def _section(self, heading: str, names: Sequence[str]) -> None:
        if not names:
            return
        self.addItem(heading.upper())
        items = self.model()
        assert isinstance(items, QStandardItemModel)
        items.item(self.count() - 1).setEnabled(False)
        for name in names:
            note = "" if self._suggested.get(name, True) else " (untested)"
            self.addItem((Path(name).name or name) + note, name)
            self.setItemData(self.count() - 1, literal(name), Qt.ItemDataRole.ToolTipRole)

    def _chosen(self, index: int) -> None:
        name = self.itemData(index)
        if name is None and self.itemText(index) == HUB_ITEM:
            label = "Hub name, such as HuggingFaceTB/SmolLM2-360M-Instruct:"
            typed, accepted = QInputDialog.getText(self, f"Choose the {self._role}", label)
            name = typed.strip() if accepted else None
        elif name is None and self.itemText(index) == LAYERS_ITEM:
            label = "How many of the target's layers make the draft? They need no more memory."
            count, accepted = QInputDialog.getInt(self, "Draft with the first layers", label, 8, 1, 999)
            name = f"{LAYERS}{count}" if accepted else None
        elif name is None:
            name = QFileDialog.getExistingDirectory(self, f"Choose the {self._role}'s folder")
        self.choose(name or self.model_name)
