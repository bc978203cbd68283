"""Chooses one model: a preset, a download, a hub name, a folder, a GGUF file or a server."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QStandardItemModel
from PySide6.QtWidgets import QComboBox, QFileDialog, QInputDialog

from specviz.decoding.drafters import listed_drafts
from specviz.engines.torch.finding.cache import cached_models
from specviz.engines.torch.finding.ggufs import cached_ggufs
from specviz.errors import SpecvizError
from specviz.trace.addresses import KEY_VARIABLE, check_url, is_url, public_name
from specviz.trace.settings import LAYERS, NO_DRAFT
from specviz_app.ui.views.ink import literal

HUB_ITEM, FOLDER_ITEM = "Another model, by hub name…", "A folder on this computer…"
LAYERS_ITEM = "The target's first layers…"
GGUF_ITEM, SERVER_ITEM = "A GGUF file, for llama.cpp…", "A running server, by URL…"


class ModelBox(QComboBox):
    chosen = Signal()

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
        self._ggufs: list[str] = []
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
        self.chosen.emit()

    def showPopup(self) -> None:
        self._cached = cached_models(heads=self._role == "draft")
        self._ggufs = cached_ggufs()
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
        self._section("GGUF files, for llama.cpp", self._ggufs)
        self._section("Presets", [name for name in self._suggested if name not in self._cached])
        self._section("Yours", [name for name in self._own if name not in (*self._cached, *self._ggufs)])
        self.insertSeparator(self.count())
        self.addItems([HUB_ITEM, FOLDER_ITEM, GGUF_ITEM, *[SERVER_ITEM] * (self._role == "target")])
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
            self.addItem((public_name(name) if is_url(name) else Path(name).name or name) + note, name)
            self.setItemData(self.count() - 1, literal(name), Qt.ItemDataRole.ToolTipRole)

    def _chosen(self, index: int) -> None:
        name = self.itemData(index)
        if name is None and self.itemText(index) == HUB_ITEM:
            name = self._typed("Hub name, such as HuggingFaceTB/SmolLM2-360M-Instruct:")
        elif name is None and self.itemText(index) == SERVER_ITEM:
            label = f"The address of llama-server or vLLM. Any key comes from the variable {KEY_VARIABLE}."
            name = self._typed(label, url=True)
        elif name is None and self.itemText(index) == GGUF_ITEM:
            kinds = "GGUF files (*.gguf);;All files (*)"
            name, _ = QFileDialog.getOpenFileName(self, f"Choose the {self._role}'s file", "", kinds)
        elif name is None and self.itemText(index) == LAYERS_ITEM:
            label = "How many of the target's layers make the draft? They need no more memory."
            count, accepted = QInputDialog.getInt(self, "Draft with the first layers", label, 8, 1, 999)
            name = f"{LAYERS}{count}" if accepted else None
        elif name is None:
            name = QFileDialog.getExistingDirectory(self, f"Choose the {self._role}'s folder")
        self.choose(name or self.model_name)

    def _typed(self, label: str, *, url: bool = False) -> str:
        """A URL with a secret in it gets no further than this dialog."""
        offered = "http://127.0.0.1:8080" * url
        while True:
            typed, accepted = QInputDialog.getText(self, f"Choose the {self._role}", label, text=offered)
            if not (accepted and (typed := typed.strip())):
                return ""
            typed = f"http://{typed}" if url and not is_url(typed) else typed
            try:
                if is_url(typed):
                    check_url(typed)
                return typed
            except SpecvizError as error:
                label, offered = fill(str(error), 80), public_name(typed)
