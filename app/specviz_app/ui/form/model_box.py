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
from specviz_app.ui.views.markup import literal

HUB_ITEM = "Another model, by hub name…"
FOLDER_ITEM = "A folder on this computer…"
LAYERS_ITEM = "The target's first layers…"
GGUF_ITEM = "A GGUF file, for llama.cpp…"
SERVER_ITEM = "A running server, by URL…"
_USUAL_ADDRESS = "http://127.0.0.1:8080"
_SHOWN_CHARACTERS = 12
_SHOWN_ITEMS = 24
_POPUP_PADDING = 40
_ERROR_COLUMNS = 80


class ModelBox(QComboBox):
    chosen = Signal()

    def __init__(self, role: str, suggested: Sequence[tuple[str, bool]]) -> None:
        """`suggested` holds each preset model's name, and whether it has been tested."""
        super().__init__()
        self.setAccessibleName(f"{role.capitalize()} model")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(_SHOWN_CHARACTERS)
        self.setMaxVisibleItems(_SHOWN_ITEMS)
        self._role = role
        self._suggested = dict(suggested)
        self._cached: list[str] = []
        self._ggufs: list[str] = []
        self._own: list[str] = []
        self.model_name = ""
        self.activated.connect(self._chosen)

    def choose(self, name: str) -> None:
        self.model_name = name
        listed = [*self._suggested, *self._own, NO_DRAFT]
        if self._role == "draft":
            listed += listed_drafts()
        if name not in listed:
            self._own.append(name)
        self._fill()
        self.setToolTip(literal(name))
        self.chosen.emit()

    def showPopup(self) -> None:
        self._cached = cached_models(heads=self._role == "draft")
        self._ggufs = cached_ggufs()
        self._fill()
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + _POPUP_PADDING)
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
        self.addItems([HUB_ITEM, FOLDER_ITEM, GGUF_ITEM])
        if self._role == "target":
            self.addItem(SERVER_ITEM)
        self.setCurrentIndex(self.findData(self.model_name))

    def _section(self, heading: str, names: Sequence[str]) -> None:
        if not names:
            return
        self.addItem(heading.upper())
        items = self.model()
        assert isinstance(items, QStandardItemModel)
        items.item(self.count() - 1).setEnabled(False)
        for name in names:
            title = public_name(name) if is_url(name) else Path(name).name or name
            if not self._suggested.get(name, True):
                title += " (untested)"
            self.addItem(title, name)
            self.setItemData(self.count() - 1, literal(name), Qt.ItemDataRole.ToolTipRole)

    def _chosen(self, index: int) -> None:
        name = self.itemData(index)
        if name is None:
            name = self._ask(self.itemText(index))
        self.choose(name or self.model_name)

    def _ask(self, item: str) -> str:
        """Open the dialog behind an item. Return the model's name, or nothing if the user cancels."""
        if item == HUB_ITEM:
            return self._typed("Hub name, such as HuggingFaceTB/SmolLM2-360M-Instruct:")
        if item == SERVER_ITEM:
            label = f"The address of llama-server or vLLM. Any key comes from the variable {KEY_VARIABLE}."
            return self._typed(label, url=True)
        if item == GGUF_ITEM:
            kinds = "GGUF files (*.gguf);;All files (*)"
            name, _ = QFileDialog.getOpenFileName(self, f"Choose the {self._role}'s file", "", kinds)
            return name
        if item == LAYERS_ITEM:
            label = "How many of the target's layers make the draft? They need no more memory."
            count, accepted = QInputDialog.getInt(self, "Draft with the first layers", label, 8, 1, 999)
            return f"{LAYERS}{count}" if accepted else ""
        return QFileDialog.getExistingDirectory(self, f"Choose the {self._role}'s folder")

    def _typed(self, label: str, *, url: bool = False) -> str:
        """Ask for a name until it is usable. A URL with a secret in it gets no further than this dialog."""
        offered = _USUAL_ADDRESS if url else ""
        while True:
            typed, accepted = QInputDialog.getText(self, f"Choose the {self._role}", label, text=offered)
            typed = typed.strip()
            if not (accepted and typed):
                return ""
            if url and not is_url(typed):
                typed = f"http://{typed}"
            try:
                if is_url(typed):
                    check_url(typed)
                return typed
            except SpecvizError as error:
                label = fill(str(error), _ERROR_COLUMNS)
                offered = public_name(typed)
