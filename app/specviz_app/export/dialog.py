"""Asks how to export a run."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QSpinBox,
    QWidget,
)

from specviz.exporting.request import FORMATS, MOST_STEPS, Request
from specviz.replay.frame import Frame
from specviz.scene.panels import EXPORT_VIEWS

_STEP = "This step"
_ROUND = "This round"
_RUN = "The whole run"
_RANGE = "A range"


def _scopes(frame: Frame) -> dict[str, tuple[int, int]]:
    """Return the first and the last step of each ready-made choice."""
    scopes = {_STEP: (frame.cursor, frame.cursor)}
    if frame.round.index is not None:
        span = frame.replay.rounds[frame.round.index]
        scopes[_ROUND] = (span.start + 1, span.end)
    scopes[_RUN] = (0, len(frame.replay.events))
    return scopes


class ExportDialog(QDialog):
    def __init__(self, frame: Frame, parent: QWidget, *, detail: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export the run")
        self._frame = frame
        self._scopes = _scopes(frame)
        self.format = QComboBox()
        self.view = QComboBox()
        self.scope = QComboBox()
        self.detail = QCheckBox("In &detail")
        self.detail.setChecked(detail)
        for suffix, kind in FORMATS.items():
            self.format.addItem(f"{kind.title} ({suffix})", suffix)
        for name, title in EXPORT_VIEWS.items():
            self.view.addItem(title, name)
        self.scope.addItems([*self._scopes, _RANGE])
        self.first = QSpinBox(maximum=len(frame.replay.events))
        self.last = QSpinBox(maximum=len(frame.replay.events))
        self.seconds = QDoubleSpinBox(minimum=0.1, maximum=60, singleStep=0.5, value=1.5, decimals=1)
        self._to = QLabel("to")
        self._problem = QLabel(wordWrap=True)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.confirm = self.buttons.addButton("Export…", QDialogButtonBox.ButtonRole.AcceptRole)
        self.confirm.setDefault(True)
        self._lay_out()
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.format.currentIndexChanged.connect(self._on_format)
        self.scope.currentIndexChanged.connect(self._on_scope)
        for box in (self.first, self.last):
            box.valueChanged.connect(self._on_steps)
        self._on_format()

    @property
    def suffix(self) -> str:
        return str(self.format.currentData())

    @property
    def steps(self) -> range:
        last = self.last if FORMATS[self.suffix].takes_range else self.first
        return range(self.first.value(), last.value() + 1)

    def request(self, path: Path, *, dark: bool, logits: bool) -> Request:
        frame = self._frame
        # A selection belongs to the step on show.
        keeps_selection = frame.chosen and self.steps == range(frame.cursor, frame.cursor + 1)
        return Request(
            path=path,
            steps=self.steps,
            view=self.view.currentData(),
            dark=dark,
            seconds=self.seconds.value(),
            detail=self.detail.isChecked(),
            logits=logits and self.detail.isChecked(),
            selection=frame.place if keeps_selection else None,
        )

    def _lay_out(self) -> None:
        self._form = QFormLayout(self)
        ends = QHBoxLayout()
        ends.addWidget(self.first, stretch=1)
        ends.addWidget(self._to)
        ends.addWidget(self.last, stretch=1)
        self._first_label = QLabel()
        self._first_label.setBuddy(self.first)
        self._form.addRow("&Format", self.format)
        self._form.addRow("&View", self.view)
        self._form.addRow("", self.detail)
        self._form.addRow("&Steps", self.scope)
        self._form.addRow(self._first_label, ends)
        self._form.addRow("Seconds &a step", self.seconds)
        self._form.addRow(self._problem)
        self._form.addRow(self.buttons)
        self._form.setSizeConstraint(QFormLayout.SizeConstraint.SetFixedSize)
        for widget, name in (
            (self.format, "Format"),
            (self.view, "View"),
            (self.scope, "Steps"),
            (self.first, "First step"),
            (self.last, "Last step"),
            (self.seconds, "Seconds a step"),
        ):
            widget.setAccessibleName(name)

    def _on_format(self) -> None:
        kind = FORMATS[self.suffix]
        for row in (self.view, self.detail):
            self._form.setRowVisible(row, kind.has_pictures)
        self._form.setRowVisible(self.scope, kind.takes_range)
        self._form.setRowVisible(self.seconds, self.suffix == ".gif")
        self._first_label.setText("F&rom step" if kind.takes_range else "S&tep")
        for widget in (self._to, self.last):
            widget.setVisible(kind.takes_range)
        self.scope.setCurrentText(self._usual_scope())
        self._on_scope()

    def _usual_scope(self) -> str:
        if self.suffix == ".gif" and _ROUND in self._scopes:
            return _ROUND
        return _RUN if FORMATS[self.suffix].whole_run else _STEP

    def _on_scope(self) -> None:
        if ends := self._scopes.get(self.scope.currentText()):
            for box, value in zip((self.first, self.last), ends, strict=True):
                with QSignalBlocker(box):
                    box.setValue(value)
        self._check()

    def _on_steps(self) -> None:
        self.scope.setCurrentText(_RANGE)
        self._check()

    def _check(self) -> None:
        problem = ""
        if not self.steps:
            problem = "The first step comes after the last."
        elif len(self.steps) > MOST_STEPS and FORMATS[self.suffix].has_pictures:
            problem = f"Choose at most {MOST_STEPS} steps."
        self._problem.setText(problem)
        self._form.setRowVisible(self._problem, bool(problem))
        self.confirm.setEnabled(not problem)
