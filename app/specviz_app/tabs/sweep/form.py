"""Chooses the drafts, the prompts, the temperature and the largest k. It starts as `compare` does."""

from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSpinBox,
    QWidget,
)

from specviz.errors import SpecvizError
from specviz.prompts.choosing import chosen
from specviz.prompts.prompt import MAX_PROMPTS
from specviz.prompts.sets import PromptSet, bundled_prompts, read_prompts
from specviz.replay.prose.wording import counted
from specviz.trace.settings import LOOKUP, MAX_K
from specviz_app.tabs.sweep.choices import PromptsDialog, draft_box
from specviz_app.ui.form.model_box import ModelBox
from specviz_app.ui.page import Host
from specviz_app.ui.views.ink import literal

MOST_DRAFTS, _IN_A_ROW = 6, 3
_FILTERS = "Prompt files (*.txt *.json *.jsonl *.csv *.tsv *.parquet *.gz);;All files (*)"
_OF_A_DATASET = 100
_BUNDLED, _FROM_FILE = 0, "From a file…"


def button(text: str, tip: str, *, small: bool = False) -> QPushButton:
    made = QPushButton(text, autoDefault=True)
    made.setToolTip(tip)
    made.setProperty("small", small)
    return made


def add_field(row: QHBoxLayout, name: str, field: QWidget, stretch: int = 0) -> None:
    label = QLabel(name)
    label.setBuddy(field)
    field.setAccessibleName(name)
    row.addWidget(label)
    row.addWidget(field, stretch)


class SweepForm(QWidget):
    submitted = Signal()

    def __init__(self, host: Host, draft: str) -> None:
        super().__init__()
        self._host = host
        self.path: Path | None = None
        self._chosen = _BUNDLED
        self.boxes: dict[ModelBox, QPushButton] = {}
        """Each with the button that removes it."""
        self.add = button("+ Draft", "Compare one more draft")
        self.add.clicked.connect(lambda: self.add_draft(LOOKUP).setFocus())
        self.prompts = QComboBox()
        self.prompts.setToolTip("One prompt a line, or JSON, JSON Lines, CSV, TSV or Parquet")
        self.prompts.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.prompts.setMinimumContentsLength(12)
        self.prompts.addItems([f"Bundled set ({len(bundled_prompts().prompts)})", _FROM_FILE])
        self.prompts.activated.connect(self._prompts_chosen)
        self.which, self.which_dialog = button("All…", "Choose how many, and which"), PromptsDialog(self)
        self.which.clicked.connect(self.which_dialog.open)
        self.which_dialog.finished.connect(self._count)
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
        self.boxes[box] = remove = button("✕", "Leave this draft out")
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
        for column in range(_IN_A_ROW):
            self._drafts.setColumnStretch(2 * column, column < len(self.boxes))
        for number, (box, remove) in enumerate(self.boxes.items(), 1):
            row, column = divmod(number - 1, _IN_A_ROW)
            for offset, widget in enumerate((box, remove)):
                self._drafts.removeWidget(widget)
                self._drafts.addWidget(widget, row, 2 * column + offset)
            box.setAccessibleName(f"Draft {number}")
            remove.setAccessibleName(f"Remove draft {number}")
            remove.setEnabled(len(self.boxes) > 1)
        # A new box joins the chain at its end, so each is moved to just after the one before.
        order = [
            *(w for pair in self.boxes.items() for w in pair),
            self.add,
            self.prompts,
            self.which,
            self.temperature,
            self.most_k,
            self.run,
        ]
        for before, after in pairwise(order):
            self.setTabOrder(before, after)

    def drafts(self) -> list[str]:
        return list(dict.fromkeys(box.model_name for box in self.boxes))

    def prompt_set(self) -> PromptSet:
        """A file is read again if the user has mended it."""
        found, which = self._read(self.path if self._chosen != _BUNDLED else None), self.which_dialog
        prompts = chosen(found.prompts, limit=which.limit.value() or None, categories=which.ticked())
        return PromptSet(prompts, found.notes)

    def _read(self, path: Path | None) -> PromptSet:
        which = self.which_dialog
        key, all_turns = which.key.text().strip() or None, which.all_turns.isChecked()
        found = _file_prompts(path, _stamp(path), key, all_turns) if path else bundled_prompts()
        which.offer([*dict.fromkeys(prompt.category for prompt in found.prompts)])
        return found

    def _prompts_chosen(self, index: int) -> None:
        if index < self.prompts.count() - 1:
            self._chosen = index
            self._count()
        elif path := self._host.ask_to_open("Open a set of prompts", _FILTERS):
            self.use_file(path)
        self.prompts.setCurrentIndex(self._chosen)

    def use_file(self, path: Path) -> None:
        try:
            count = len(self._read(path).prompts)
        except SpecvizError as error:
            self._host.show_error(_in_window(error))
            return
        if self.path:
            self.prompts.removeItem(1)
        self.path, self._chosen = path, 1
        self.prompts.insertItem(1, f"{path.name} ({count:,})")
        self.prompts.setCurrentIndex(1)
        self.prompts.setToolTip(literal(f"{path}: {counted(count, 'prompt')}"))
        if count > MAX_PROMPTS and not self.which_dialog.limit.value():
            self.which_dialog.limit.setValue(_OF_A_DATASET)
        self._count()

    def _count(self) -> None:
        """The button says when only some of the prompts are taken."""
        which = self.which_dialog
        try:
            narrowed = (
                which.limit.value() or which.ticked() or which.key.text() or which.all_turns.isChecked()
            )
            self.which.setText(f"{len(self.prompt_set().prompts):,} chosen…" if narrowed else "All…")
        except SpecvizError as error:
            self._host.show_error(_in_window(error))


def _stamp(path: Path) -> object:
    try:
        return (status := path.stat()).st_mtime_ns, status.st_size
    except OSError:
        return None


@lru_cache(maxsize=1)
def _file_prompts(path: Path, stamp: object, key: str | None, all_turns: bool) -> PromptSet:
    """A published dataset takes seconds to read."""
    QGuiApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
    try:
        return read_prompts(path, key=key, all_turns=all_turns)
    finally:
        QGuiApplication.restoreOverrideCursor()


def _in_window(error: SpecvizError) -> str:
    return str(error).replace("--prompt-key", "the button beside Prompts")
