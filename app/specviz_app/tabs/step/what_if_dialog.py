"""Asks what to change in one round: the guess, a random draw, the rule or k."""

from dataclasses import replace
from unicodedata import east_asian_width

from PySide6.QtCore import Qt, Signal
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
from specviz.options import MAX_K
from specviz.replay.chart import prefix_text
from specviz.replay.frame import Frame
from specviz.replay.prose.evidence import reasoning
from specviz.replay.prose.wording import quoted
from specviz.replay.replay import Replay
from specviz.replay.rounds import round_state
from specviz.scene.core.canvas import LEFT, RIGHT, Canvas, Rect
from specviz.scene.core.colours import MARKS
from specviz.scene.core.motion import Drawn
from specviz_app.ui.form.rule_box import RuleBox
from specviz_app.ui.form.tree_box import TreeBox
from specviz_app.ui.views.painter import area_of, built, paint_on
from specviz_app.ui.views.theme import Theme

_STEPS = 1000
_TRACK_TOP, _TRACK_HEIGHT = 4, 22
_HANDLE_WIDTH, _HANDLE_HEIGHT = 8, 30
_LABELS_TOP, _LABELS_HEIGHT = 31, 18
_DISABLED_OPACITY = 0.35
_OPENERS = "([{“‘/-"
"""No space comes between one of these and the next word."""
_QUOTED_CHARACTERS = 40


class DrawSlider(QAbstractSlider):
    """A number from 0 to 1. To the left of the chance, the guess is kept."""

    def __init__(self, theme: Theme) -> None:
        super().__init__(
            orientation=Qt.Orientation.Horizontal, maximum=_STEPS - 1, singleStep=10, pageStep=100
        )
        self.chance = 0.0
        # A dialog does not grow with the window.
        self._theme = replace(theme, scale=1)
        self.setAccessibleName("The random draw, in thousandths")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(380, 50)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setValue(round(event.position().x() / self.width() * _STEPS))

    mouseMoveEvent = mousePressEvent

    def paintEvent(self, event: QPaintEvent) -> None:
        opacity = 1 if self.isEnabled() else _DISABLED_OPACITY
        scene = built(self._lay_out, area_of(self, self._theme), self._theme)
        paint_on(self, [Drawn(item, item.rect, opacity) for item in scene.values()], self._theme)

    def _lay_out(self, canvas: Canvas, rect: Rect) -> None:
        draw = self.value() / _STEPS
        track = rect.row(_TRACK_TOP, _TRACK_HEIGHT)
        canvas.box("kept", track.left_part(track.w * self.chance), "accepted/35", radius=2)
        canvas.box("dropped", track.without_left(track.w * self.chance), "rejected/35", radius=2)
        handle = Rect((rect.w - _HANDLE_WIDTH) * draw, rect.y, _HANDLE_WIDTH, _HANDLE_HEIGHT)
        canvas.box("handle", handle, "target" if self.hasFocus() else "text", radius=3)

        labels = rect.row(_LABELS_TOP, _LABELS_HEIGHT).inset(1)
        fate, verb = ("accepted", "passes") if draw < self.chance else ("rejected", "fails")
        outcome = f"{MARKS[fate]} a draw of {draw:.3f} {verb} (chance {self.chance:.3f})"
        canvas.text("outcome", labels, outcome, f"{fate}/ink", 13, bold=True)
        canvas.text("0", labels, "0", "muted", 12, LEFT)
        canvas.text("1", labels, "1", "muted", 12, RIGHT)


def _earlier_draws(replay: Replay, index: int) -> dict[int, float]:
    """Returns the draws, by node, that the latest what-if in this round has set."""
    changes = [note.intervention for round_index, note in replay.forks if round_index == index]
    return dict(changes[-1].draws) if changes and changes[-1] else {}


def _follows_a_word(replay: Replay, index: int) -> bool:
    """Says whether a new word at the start of this round would need a space before it."""
    written = replay.rounds[index].tokens_before
    if written:
        before = replay.label(replay.tokens[written - 1].id)
    elif replay.header.chat:
        # The round starts the answer.
        return False
    else:
        before = replay.header.settings.prompt
    return bool(before) and not before[-1].isspace() and before[-1] not in _OPENERS


def _written_without_spaces(character: str) -> bool:
    """Chinese, Japanese, Thai and Lao put no spaces between words."""
    return east_asian_width(character) in ("W", "F") or "\u0e00" <= character <= "\u0eff"


class WhatIfDialog(QDialog):
    decided = Signal(object, str, int, str)
    """Gives a `Fork`, the rule, k and the tree."""

    def __init__(self, frame: Frame, theme: Theme, parent: QWidget, *, recorded: bool) -> None:
        super().__init__(parent, modal=True)
        replay, index = frame.replay, frame.round.index
        assert index is not None
        settings = replay.header.settings
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"What if, in round {index + 1}…")
        self._replay = replay
        self._start = replay.rounds[index].start
        self._draws = _earlier_draws(replay, index)
        self._after_a_word = _follows_a_word(replay, index)
        columns = round_state(replay, index, len(replay.events)).columns
        leads = [column.lead for column in columns if column.lead]
        self._typed = "".join(replay.label(guess.token.id) for guess in leads if guess.typed)

        self.guess = QLineEdit(self._typed, placeholderText="Empty: the draft guesses")
        self.spaced = QCheckBox()
        self.spaced.setChecked(not self._typed or self._typed.startswith(" "))
        self.spaced.setToolTip("A word's token holds the space before it, which shows as a dot")
        self.rule = RuleBox()
        self.rule.choose(settings.rule)
        self.k = QSpinBox(minimum=1, maximum=MAX_K, value=settings.k)
        self.tree = TreeBox(self.k)
        self.tree.choose(settings.tree)

        self.node = QComboBox()
        self.draw = DrawSlider(theme)
        self._reasons = {}
        for column in columns:
            for guess in column.guesses:
                reasons = reasoning(replay, replace(column, lead=guess))
                self._reasons[guess.node] = reasons
                if reasons.draw is not None:
                    label = quoted(replay.label(guess.token.id))
                    self.node.addItem(f"guess {guess.node + 1}, {label}", guess.node)
        if frame.column.lead:
            self.node.setCurrentIndex(max(0, self.node.findData(frame.column.lead.node)))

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
        if recorded:
            about += " This is a recording, so its models have to be loaded first."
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
        if not self.node.count():
            return
        node = self.node.currentData()
        reasons = self._reasons[node]
        draw = self._draws.get(node, reasons.draw or 0)
        self.draw.chance = reasons.chance or 0
        # Only a drag counts as a change to the draw.
        self.draw.blockSignals(True)
        self.draw.setValue(round(draw * _STEPS))
        self.draw.blockSignals(False)
        self.draw.update()

    def _dragged(self, value: int) -> None:
        self._draws[self.node.currentData()] = value / _STEPS

    @property
    def _wants_a_space(self) -> bool:
        first = self.guess.text()[:1]
        return self._after_a_word and first.isalnum() and not _written_without_spaces(first)

    @property
    def _text(self) -> str:
        if self._wants_a_space and self.spaced.isChecked():
            return f" {self.guess.text()}"
        return self.guess.text()

    def _enable(self) -> None:
        self.spaced.setEnabled(self._wants_a_space)
        label = "&Start a new word"
        if self._text:
            label += ": " + quoted(self._text[:_QUOTED_CHARACTERS]).replace("&", "&&")
        self.spaced.setText(label)
        # A draw belongs to one guess under one rule, so it can be changed only if nothing else is.
        settings = self._replay.header.settings
        same = (
            self._text == self._typed
            and self.rule.name == settings.rule
            and self.k.value() == settings.k
            and self.tree.shape == settings.tree
        )
        self.node.setEnabled(same)
        self.draw.setEnabled(same)

    def accept(self) -> None:
        draws = self._draws if self.draw.isEnabled() else {}
        fork = Fork(self._replay.header, self._replay.events[: self._start], self._text, draws)
        self.decided.emit(fork, self.rule.name, self.k.value(), self.tree.shape)
        super().accept()
