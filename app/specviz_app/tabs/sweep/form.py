"""The form that chooses the drafts, the prompts, the temperature and the largest k.

Its defaults are those of the `compare` command.
"""

from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import (
    QDoubleSpinBox,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSpinBox,
    QWidget,
)

from specviz.errors import SpecvizError
from specviz.options import MAX_K
from specviz.prompts.choosing import chosen
from specviz.prompts.prompt import MAX_PROMPTS
from specviz.prompts.sets import PromptSet, bundled_prompts, read_prompts
from specviz.replay.prose.wording import counted
from specviz.trace.settings import LOOKUP
from specviz_app.tabs.sweep.choices import PromptsDialog
from specviz_app.tabs.sweep.controls import add_field, button, draft_box, narrow_box
from specviz_app.ui.form.model_box import ModelBox
from specviz_app.ui.page import Host
from specviz_app.ui.views.markup import literal

MOST_DRAFTS = 6
_DRAFTS_IN_A_ROW = 3
_FILE_TYPES = "Prompt files (*.txt *.json *.jsonl *.csv *.tsv *.parquet *.gz);;All files (*)"
_SAMPLE_OF_A_DATASET = 100
"""A file with too many prompts for one sweep starts with a limit of this many."""
_BUNDLED, _OWN_FILE = range(2)
"""Items of the Prompts box. The second is there once a file is chosen. The last item always opens a file."""


class SweepForm(QWidget):
    submitted = Signal()

    def __init__(self, host: Host, draft: str) -> None:
        super().__init__()
        self._host = host
        self.path: Path | None = None
        self._source = _BUNDLED
        self.boxes: dict[ModelBox, QPushButton] = {}
        """Each draft's box, with the button that removes it."""
        self.add = button("+ Draft", "Compare one more draft")
        self.add.clicked.connect(lambda: self.add_draft(LOOKUP).setFocus())
        self.prompts = narrow_box(12)
        self.prompts.setToolTip("One prompt a line, or JSON, JSON Lines, CSV, TSV or Parquet")
        self.prompts.addItems([f"Bundled set ({len(bundled_prompts().prompts)})", "From a file…"])
        self.prompts.activated.connect(self._prompts_chosen)
        self.which = button("All…", "Choose how many, and which")
        self.which_dialog = PromptsDialog(self)
        self.which.clicked.connect(self.which_dialog.open)
        self.which_dialog.finished.connect(self._show_count)
        self._read(None)
        self.temperature = QDoubleSpinBox(maximum=10, singleStep=0.1)
        self.temperature.setToolTip("0 is greedy")
        self.most_k = QSpinBox(minimum=1, maximum=MAX_K, value=8)
        self.run = button("Run sweep", "Load the models and try every draft at every k (Ctrl+Enter)")
        self.run.setProperty("primary", True)
        self.run.clicked.connect(self.submitted)

        self._drafts = QGridLayout()
        self._drafts.setSpacing(2)
        row = QHBoxLayout(self)
        row.setContentsMargins(4, 0, 0, 0)
        row.addWidget(QLabel("Drafts"))
        row.addLayout(self._drafts, 1)
        row.addWidget(self.add)
        add_field(row, "Prompts", self.prompts)
        row.addWidget(self.which)
        add_field(row, "Temp.", self.temperature)
        add_field(row, "k from 1 to", self.most_k)
        row.addWidget(self.run)
        for name in dict.fromkeys([draft, LOOKUP]):
            self.add_draft(name)

    def add_draft(self, name: str) -> ModelBox:
        box = draft_box(name)
        box.setMinimumWidth(60)
        remove = button("✕", "Leave this draft out")
        self.boxes[box] = remove
        remove.clicked.connect(partial(self._remove, box))
        self._renumber()
        return box

    def _remove(self, box: ModelBox) -> None:
        for widget in (box, self.boxes.pop(box)):
            self._drafts.removeWidget(widget)
            widget.hide()
            widget.deleteLater()
        self._renumber()
        self.add.setFocus()

    def _renumber(self) -> None:
        self.add.setEnabled(len(self.boxes) < MOST_DRAFTS)
        # Each draft takes two columns of the grid: one for its box, and one for its button.
        for slot in range(_DRAFTS_IN_A_ROW):
            self._drafts.setColumnStretch(2 * slot, 1 if slot < len(self.boxes) else 0)
        for number, (box, remove) in enumerate(self.boxes.items(), 1):
            row, slot = divmod(number - 1, _DRAFTS_IN_A_ROW)
            self._drafts.removeWidget(box)
            self._drafts.addWidget(box, row, 2 * slot)
            self._drafts.removeWidget(remove)
            self._drafts.addWidget(remove, row, 2 * slot + 1)
            box.setAccessibleName(f"Draft {number}")
            remove.setAccessibleName(f"Remove draft {number}")
            remove.setEnabled(len(self.boxes) > 1)
        # Qt puts a new box last in the tab order, so the whole order is set again.
        order: list[QWidget] = []
        for box, remove in self.boxes.items():
            order += [box, remove]
        order += [self.add, self.prompts, self.which, self.temperature, self.most_k, self.run]
        for before, after in pairwise(order):
            self.setTabOrder(before, after)

    def drafts(self) -> list[str]:
        return list(dict.fromkeys(box.model_name for box in self.boxes))

    def prompt_set(self) -> PromptSet:
        """Returns the chosen prompts. A file is read again if it has changed."""
        found = self._read(self.path if self._source == _OWN_FILE else None)
        which = self.which_dialog
        prompts = chosen(found.prompts, limit=which.limit.value() or None, categories=which.ticked())
        return PromptSet(prompts, found.notes)

    def _read(self, path: Path | None) -> PromptSet:
        """Reads a file, or the bundled set if there is none, and offers its categories in the dialog."""
        which = self.which_dialog
        if path:
            key = which.key.text().strip() or None
            found = _file_prompts(path, _stamp(path), key, which.all_turns.isChecked())
        else:
            found = bundled_prompts()
        which.offer([*dict.fromkeys(prompt.category for prompt in found.prompts)])
        return found

    def _prompts_chosen(self, index: int) -> None:
        if index < self.prompts.count() - 1:
            self._source = index
            self._show_count()
        elif path := self._host.ask_to_open("Open a set of prompts", _FILE_TYPES):
            self.use_file(path)
        self.prompts.setCurrentIndex(self._source)

    def use_file(self, path: Path) -> None:
        try:
            count = len(self._read(path).prompts)
        except SpecvizError as error:
            self._host.show_error(_in_window(error))
            return
        if self.path:
            self.prompts.removeItem(_OWN_FILE)
        self.path = path
        self._source = _OWN_FILE
        self.prompts.insertItem(_OWN_FILE, f"{path.name} ({count:,})")
        self.prompts.setCurrentIndex(_OWN_FILE)
        self.prompts.setToolTip(literal(f"{path}: {counted(count, 'prompt')}"))
        if count > MAX_PROMPTS and not self.which_dialog.limit.value():
            self.which_dialog.limit.setValue(_SAMPLE_OF_A_DATASET)
        self._show_count()

    def _show_count(self) -> None:
        """Shows on the button how many prompts are chosen, unless that is all of them."""
        if not self.which_dialog.is_changed():
            self.which.setText("All…")
            return
        try:
            self.which.setText(f"{len(self.prompt_set().prompts):,} chosen…")
        except SpecvizError as error:
            self._host.show_error(_in_window(error))


def _stamp(path: Path) -> object:
    """Returns a value that changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


@lru_cache(maxsize=1)
def _file_prompts(path: Path, stamp: object, key: str | None, all_turns: bool) -> PromptSet:
    """Reads a file's prompts, which can take seconds. `stamp` is there only to key the cache."""
    QGuiApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
    try:
        return read_prompts(path, key=key, all_turns=all_turns)
    finally:
        QGuiApplication.restoreOverrideCursor()


def _in_window(error: SpecvizError) -> str:
    return str(error).replace("--prompt-key", "the button beside Prompts")
