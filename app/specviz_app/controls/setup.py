"""The form that sets up the next run."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from specviz.decoding.rules import RULES
from specviz.errors import SpecvizError
from specviz.trace.settings import MAX_K, Settings
from specviz_app.controls.model_box import ModelBox
from specviz_app.controls.options import OptionsDialog, decimal_box
from specviz_app.presets import Preset, presets
from specviz_app.views.ink import literal


class PromptEdit(QPlainTextEdit):
    """One line high, until the prompt has more. Enter submits it; Shift+Enter adds a line."""

    submitted = Signal()

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True, placeholderText="Type a prompt, then press Enter")
        self.setObjectName("prompt")
        self.setAccessibleName("Prompt")
        self.setAcceptDrops(False)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def _fit(self) -> None:
        lines = max(1, min(3, int(self.document().size().height())))
        self.setFixedHeight(self.fontMetrics().lineSpacing() * lines + 15)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
        else:
            self.submitted.emit()


class SetupForm(QWidget):
    submitted = Signal()

    def __init__(self) -> None:
        super().__init__()
        pairs = presets()
        self.target = ModelBox("target", [(pair.target, pair.tested) for pair in pairs])
        self.draft = ModelBox("draft", [(pair.draft, pair.tested) for pair in pairs])
        self.k = QSpinBox(minimum=1, maximum=MAX_K)
        self.rule = QComboBox()
        for index, (name, rule) in enumerate(RULES.items()):
            self.rule.addItem(rule.info.title, name)
            self.rule.setItemData(index, literal(rule.info.promise), Qt.ItemDataRole.ToolTipRole)
        self.temperature = decimal_box(0, 100, 0.1)
        self.options = OptionsDialog(self)
        self.prompt = PromptEdit()
        self.prompt.submitted.connect(self.submitted)
        self.start = QPushButton("Start new run")
        self.start.clicked.connect(self.submitted)
        self.presets = QPushButton("Pairs")
        self.presets.setProperty("menu", True)
        self.presets.setMenu(QMenu(self))
        for pair in pairs:
            self.presets.menu().addAction(pair.title, partial(self._use_pair, pair))
        self.more = QPushButton("More…")
        self.more.clicked.connect(self.options.show)
        for widget, tip in (
            (self.presets, "Targets with a draft that suits them"),
            (self.k, "How many tokens the draft guesses in a round"),
            (self.rule, "How guesses are judged. At temperature 0, all come down to a match."),
            (self.temperature, "0 always takes the likeliest token; higher is more random"),
            (self.more, "Length, seed, top-p, stop strings, device…"),
            (self.start, "Load the models and begin (Ctrl+Enter)"),
        ):
            widget.setToolTip(tip)
        self._lay_out()

    def _lay_out(self) -> None:
        top, bottom = QHBoxLayout(), QHBoxLayout()
        top.addSpacing(4)
        top.addWidget(QLabel("<b>Next run</b>"))
        top.addWidget(self.presets)
        for row, name, field, stretch in (
            (top, "Target", self.target, 1),
            (top, "Draft", self.draft, 1),
            (top, "k", self.k, 0),
            (top, "Rule", self.rule, 0),
            (top, "Temperature", self.temperature, 0),
            (bottom, "Prompt", self.prompt, 1),
        ):
            label = QLabel(name)
            label.setBuddy(field)
            row.addSpacing(4)
            row.addWidget(label)
            row.addWidget(field, stretch)
        top.addWidget(self.more)
        bottom.addWidget(self.start)
        self.bottom_row = bottom
        rows = QVBoxLayout(self)
        rows.setContentsMargins(0, 0, 0, 0)
        rows.setSpacing(5)
        rows.addLayout(top)
        rows.addLayout(bottom)

    def _use_pair(self, pair: Preset) -> None:
        self.target.choose(pair.target)
        self.draft.choose(pair.draft)

    def show_settings(self, settings: Settings) -> None:
        self.target.choose(settings.target)
        self.draft.choose(settings.draft)
        self.k.setValue(max(1, min(settings.k, MAX_K)))
        self.rule.setCurrentIndex(max(0, self.rule.findData(settings.rule)))
        self.temperature.setValue(settings.temperature)
        self.prompt.setPlainText(settings.prompt)
        self.options.show_settings(settings)

    def settings(self, *, strict: bool = True) -> Settings:
        """With `strict` off, a malformed seed becomes 0 so that the rest can still be remembered."""
        try:
            seed = self.options.chosen_seed()
        except SpecvizError:
            if strict:
                raise
            seed = 0
        return Settings(
            target=self.target.model_name,
            draft=self.draft.model_name,
            prompt=self.prompt.toPlainText(),
            k=self.k.value(),
            rule=self.rule.currentData(),
            temperature=self.temperature.value(),
            seed=seed,
            **self.options.values(),
        )
