"""Asks what to export."""

from pathlib import Path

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

from specviz.exporting.request import FORMATS, MOST_STEPS, VIEWS, Request
from specviz.replay.frame import Frame


class ExportDialog(QDialog):
    def __init__(self, frame: Frame, parent: QWidget, *, detail: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export the run")
        replay, last = frame.replay, len(frame.replay.events)
        self._frame = frame
        self.format, self.view, self.scope = QComboBox(), QComboBox(), QComboBox()
        self.detail = QCheckBox("In &detail")
        self.detail.setChecked(detail)
        for suffix, kind in FORMATS.items():
            self.format.addItem(f"{kind.title} ({suffix})", suffix)
        for name, title in VIEWS.items():
            self.view.addItem(title, name)
        self._scopes = {"This step": (frame.cursor, frame.cursor)}
        if frame.round.index is not None:
            span = replay.rounds[frame.round.index]
            self._scopes["This round"] = (span.start + 1, span.end)
        self._scopes["The whole run"] = (0, last)
        self.scope.addItems([*self._scopes, "A range"])
        self.first, self.last = QSpinBox(maximum=last), QSpinBox(maximum=last)
        self.seconds = QDoubleSpinBox(minimum=0.1, maximum=60, singleStep=0.5, value=1.5, decimals=1)
        self._to, self._problem = QLabel("to"), QLabel(wordWrap=True)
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
        return Request(
            path=path,
            steps=self.steps,
            view=self.view.currentData(),
            dark=dark,
            seconds=self.seconds.value(),
            detail=self.detail.isChecked(),
            logits=logits and self.detail.isChecked(),
            selection=frame.place
            if frame.chosen and self.steps == range(frame.cursor, frame.cursor + 1)
            else None,
        )

    def _lay_out(self) -> None:
        self._form, ends = QFormLayout(self), QHBoxLayout()
        for part in (self.first, self._to, self.last):
            ends.addWidget(part, part is not self._to)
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
            self._form.setRowVisible(row, self.suffix != ".json")
        self._form.setRowVisible(self.scope, kind.takes_range)
        self._form.setRowVisible(self.seconds, self.suffix == ".gif")
        self._first_label.setText("F&rom step" if kind.takes_range else "S&tep")
        for widget in (self._to, self.last):
            widget.setVisible(kind.takes_range)
        one_round = self.suffix == ".gif" and "This round" in self._scopes
        self.scope.setCurrentText(
            "This round" if one_round else "The whole run" if kind.whole_run else "This step"
        )
        self._on_scope()

    def _on_scope(self) -> None:
        if ends := self._scopes.get(self.scope.currentText()):
            for box, value in zip((self.first, self.last), ends, strict=True):
                box.blockSignals(True)
                box.setValue(value)
                box.blockSignals(False)
        self._check()

    def _on_steps(self) -> None:
        self.scope.setCurrentText("A range")
        self._check()

    def _check(self) -> None:
        problem = "" if self.steps else "The first step comes after the last."
        if len(self.steps) > MOST_STEPS and self.suffix != ".json":
            problem = f"Choose at most {MOST_STEPS} steps."
        self._problem.setText(problem)
        self._form.setRowVisible(self._problem, bool(problem))
        self.confirm.setEnabled(not problem)
