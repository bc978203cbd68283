"""Asks what to change in one round: the guess, a random draw, the rule or k."""

from dataclasses import replace
from unicodedata import east_asian_width

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractSlider,
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from specviz.decoding.fork import Fork
from specviz.replay.chart import prefix_text
from specviz.replay.frame import Frame
from specviz.replay.prose.evidence import reasoning
from specviz.replay.prose.wording import quoted
from specviz.replay.rounds import round_state
from specviz.scene.core.colours import MARKS
from specviz.trace.settings import MAX_K
from specviz_app.ui.form.rule_box import RuleBox
from specviz_app.ui.form.tree_box import TreeBox
from specviz_app.ui.views.ink import LEFT, RIGHT, inset, painting
from specviz_app.ui.views.theme import Theme

_STEPS = 1000


class DrawSlider(QAbstractSlider):
    """A number from 0 to 1. To the left of the chance, the guess is kept."""

    def __init__(self, theme: Theme) -> None:
        super().__init__(
            orientation=Qt.Orientation.Horizontal, maximum=_STEPS - 1, singleStep=10, pageStep=100
        )
        self.chance, self._theme = 0.0, theme
        self.setAccessibleName("The random draw, in thousandths")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(380, 50)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setValue(round(event.position().x() / self.width() * _STEPS))

    mouseMoveEvent = mousePressEvent

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, width, draw = self._theme, self.width(), self.value() / _STEPS
        with painting(self, theme) as ink:
            ink.painter.setOpacity(1 if self.isEnabled() else 0.35)
            split, x = width * self.chance, 4 + (width - 8) * draw
            ink.box(QRectF(0, 4, split, 22), theme.tint("accepted", 0.35), radius=2)
            ink.box(QRectF(split, 4, width - split, 22), theme.tint("rejected", 0.35), radius=2)
            ink.box(QRectF(x - 4, 0, 8, 30), theme.colour("target" if self.hasFocus() else "text"), radius=3)
            below = inset(QRectF(0, 31, width, 18), 1)
            fate, verb = ("accepted", "passes") if draw < self.chance else ("rejected", "fails")
            ink.text(
                below,
                f"{MARKS[fate]} a draw of {draw:.3f} {verb} (chance {self.chance:.3f})",
                fate,
                13,
                bold=True,
            )
            ink.text(below, "0", "muted", 12, LEFT)
            ink.text(below, "1", "muted", 12, RIGHT)


class WhatIfDialog(QDialog):
    decided = Signal(object, str, int, str)
    """A `Fork`, the rule, k and the tree."""

    def __init__(self, frame: Frame, theme: Theme, parent: QWidget, *, recorded: bool) -> None:
        super().__init__(parent, modal=True)
        assert frame.round.index is not None
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"What if, in round {frame.round.index + 1}…")
        self._replay = replay = frame.replay
        self._start = replay.rounds[frame.round.index].start
        columns = round_state(replay, frame.round.index, len(replay.events)).columns
        earlier = [note.intervention for index, note in replay.forks if index == frame.round.index]
        self._draws = dict(earlier[-1].draws) if earlier and earlier[-1] else {}
        self._typed = "".join(
            replay.label(c.guess.id) for c in columns if c.lead and c.lead.typed and c.guess
        )
        written = replay.rounds[frame.round.index].tokens_before
        before = replay.label(replay.tokens[written - 1].id) if written else replay.header.settings.prompt
        self._after_a_word = (
            bool(before[-1:].strip()) and before[-1] not in "([{“‘/-" and (written or not replay.header.chat)
        )

        self.guess = QLineEdit(self._typed, placeholderText="Empty: the draft guesses")
        self.spaced = QCheckBox()
        self.spaced.setChecked(not self._typed or self._typed.startswith(" "))
        self.spaced.setToolTip("A word's token holds the space before it, which shows as a dot")
        self.rule, self.k = RuleBox(), QSpinBox(minimum=1, maximum=MAX_K, value=replay.header.settings.k)
        self.rule.choose(replay.header.settings.rule)
        self.tree = TreeBox(self.k)
        self.tree.choose(replay.header.settings.tree)
        self.node, self.draw = QComboBox(), DrawSlider(theme)
        guesses = [guess for column in columns for guess in column.guesses]
        self._reasons = {g.node: reasoning(replay, replace(columns[g.follows], lead=g)) for g in guesses}
        for guess in guesses:
            if self._reasons[guess.node].draw is not None:
                self.node.addItem(
                    f"guess {guess.node + 1}, {quoted(replay.label(guess.token.id))}", guess.node
                )
        self.node.setCurrentIndex(max(0, self.node.findData(frame.column.lead and frame.column.lead.node)))
        self._lay_out(prefix_text(replay, columns[0].context), recorded)
        self._show_draw()
        self._enable()
        self.node.currentIndexChanged.connect(self._show_draw)
        self.draw.valueChanged.connect(self._dragged)
        self.guess.textChanged.connect(self._enable)
        self.spaced.toggled.connect(self._enable)
        self.rule.currentIndexChanged.connect(self._enable)
        self.k.valueChanged.connect(self._enable)
        self.tree.currentTextChanged.connect(self._enable)

    def _lay_out(self, prefix: str, recorded: bool) -> None:
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        text = "Load the models and continue" if recorded else "Continue"
        self.go = buttons.addButton(text, QDialogButtonBox.ButtonRole.AcceptRole)
        self.go.setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        about = f"The text so far ends “{prefix}”. Change this round, and see what comes of it."
        about += " This is a recording, so its models have to be loaded first." * recorded
        form = QFormLayout(self)
        form.addRow(QLabel(about, wordWrap=True, textFormat=Qt.TextFormat.PlainText))
        if self._replay.header.draft:
            form.addRow("&Be the draft", self.guess)
            form.addRow("", self.spaced)
        if self.node.count():
            form.addRow("Drag the &draw of", self.node)
            form.addRow("", self.draw)
        else:
            form.addRow("Drag the draw", QLabel("No guess in this round was judged by a random draw."))
        form.addRow("&Rule from here on", self.rule)
        form.addRow("&k from here on", self.k)
        form.addRow("&Tree from here on", self.tree)
        form.addRow(buttons)

    def _show_draw(self) -> None:
        if self.node.count():
            reason = self._reasons[self.node.currentData()]
            self.draw.chance = reason.chance or 0
            self.draw.blockSignals(True)
            self.draw.setValue(round(self._draws.get(self.node.currentData(), reason.draw or 0) * _STEPS))
            self.draw.blockSignals(False)
            self.draw.update()

    def _dragged(self, value: int) -> None:
        self._draws[self.node.currentData()] = value / _STEPS

    @property
    def _wants_a_space(self) -> bool:
        """Chinese, Japanese and Thai put none between words."""
        first = self.guess.text()[:1]
        unspaced = first and (east_asian_width(first) in "WF" or "\u0e00" <= first <= "\u0eff")
        return bool(self._after_a_word and first.isalnum() and not unspaced)

    @property
    def _text(self) -> str:
        return " " * (self._wants_a_space and self.spaced.isChecked()) + self.guess.text()

    def _enable(self) -> None:
        self.spaced.setEnabled(self._wants_a_space)
        shown = f": {quoted(self._text[:40])}".replace("&", "&&") * bool(self._text)
        self.spaced.setText(f"&Start a new word{shown}")
        # A draw belongs to one guess under one rule.
        settings = self._replay.header.settings
        same = (self._text, self.rule.name, self.k.value()) == (self._typed, settings.rule, settings.k)
        same &= self.tree.shape == settings.tree
        self.node.setEnabled(same)
        self.draw.setEnabled(same)

    def accept(self) -> None:
        replay, draws = self._replay, self._draws if self.draw.isEnabled() else {}
        fork = Fork(replay.header, replay.events[: self._start], self._text, draws)
        self.decided.emit(fork, self.rule.name, self.k.value(), self.tree.shape)
        super().accept()
