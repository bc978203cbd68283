"""The settings that do not fit on the bar. They apply to the next run."""

import re
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from specviz.engines.servers.program import PROGRAM_VARIABLE
from specviz.errors import SpecvizError
from specviz.options import DEVICES, DTYPES, FILTERS, OPTIONS, PENALTIES
from specviz.plugins.parameters import parse_assignments
from specviz.plugins.registry import declared
from specviz.trace.settings import Settings
from specviz_app.ui.form.numbers import decimal_box, number_box, show_number

_SAMPLING = tuple(option.name for option in (*FILTERS, *PENALTIES))
_NUMBERS = ("max_new_tokens", *_SAMPLING, "min_confidence", "accept_top", "accept_threshold")
_SWITCHES = ("checkpoint_defaults", "trust_remote_code", "allow_pickle")
_TEXT_HEIGHT = 64
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


def _unescaped(line: str) -> str:
    plain = {escape: char for char, escape in _ESCAPES.items()}
    return re.sub(r"\\[\\ntr]", lambda match: plain[match[0]], line)


class OptionsDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Settings for the next run")
        self.numbers = {name: number_box(name) for name in _NUMBERS}
        self.switches = {name: QCheckBox(OPTIONS[name].label) for name in _SWITCHES}
        self.seed = QLineEdit()
        self.chat = QCheckBox("Use the target's chat template, if it has one")

        from_checkpoint = self.switches["checkpoint_defaults"]
        from_checkpoint.setToolTip("From its generation_config.json, for each option that is off here")
        self.stay_greedy = QCheckBox("But stay greedy at temperature 0")
        self.stay_greedy.setEnabled(False)
        from_checkpoint.toggled.connect(self.stay_greedy.setEnabled)

        self.own_temperature = QCheckBox("Give the draft a temperature of its own")
        self.draft_temperature = decimal_box("draft_temperature")
        self.draft_temperature.setEnabled(False)
        self.own_temperature.toggled.connect(self.draft_temperature.setEnabled)

        self.stop = QPlainTextEdit(tabChangesFocus=True, placeholderText="One a line; \\n is a line break")
        self.stop.setMaximumHeight(_TEXT_HEIGHT)
        self.parameters = QPlainTextEdit(tabChangesFocus=True)
        self.parameters.setPlaceholderText("name=value, one a line. A sweep tries each of name=2,3,4")
        self.parameters.setMaximumHeight(_TEXT_HEIGHT)
        self.declared = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)

        self.device = QComboBox(editable=True)
        self.device.addItems(DEVICES)
        self.dtype = QComboBox()
        self.dtype.addItems(DTYPES)
        self.tuned = QCheckBox("Use the tuned path on a CPU, where it proves right and faster")
        self.llama_server = QLineEdit(placeholderText="For GGUF files, if it is not on the PATH")
        self.llama_server.setToolTip(f"The program's path. The variable {PROGRAM_VARIABLE} sets it for good.")
        self._lay_out()

    def _lay_out(self) -> None:
        form = QFormLayout(self)

        def add_field(name: str, field: QWidget) -> None:
            form.addRow(OPTIONS[name].label, field)

        def add_numbers(*names: str) -> None:
            for name in names:
                add_field(name, self.numbers[name])

        def add_unlabelled(*widgets: QWidget) -> None:
            for widget in widgets:
                form.addRow("", widget)

        add_numbers("max_new_tokens")
        add_field("seed", self.seed)
        add_unlabelled(
            self.chat, self.switches["checkpoint_defaults"], self.stay_greedy, self.own_temperature
        )
        add_field("draft_temperature", self.draft_temperature)
        add_numbers(*_SAMPLING)
        add_field("stop", self.stop)
        add_numbers("min_confidence", "accept_top", "accept_threshold")
        add_field("parameters", self.parameters)
        add_unlabelled(self.declared)
        add_field("device", self.device)
        add_field("dtype", self.dtype)
        add_unlabelled(self.tuned, self.switches["trust_remote_code"], self.switches["allow_pickle"])
        add_field("llama_server", self.llama_server)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        form.addRow(buttons)

    def show_for(self, settings: Settings) -> None:
        """Open the dialog, with a list of the parameters that these settings' plugins declare."""
        lines = [f"{name}={each.default}   {each.help}" for name, each in declared(settings).items()]
        self.declared.setText("\n".join(lines))
        self.declared.setVisible(bool(lines))
        self.show()

    def show_settings(self, settings: Settings) -> None:
        for name, box in self.numbers.items():
            show_number(box, getattr(settings, name))
        for name, switch in self.switches.items():
            switch.setChecked(getattr(settings, name))
        parameters = settings.parameters or {}
        self.parameters.setPlainText("\n".join(f"{name}={value}" for name, value in parameters.items()))
        self.seed.setText(str(settings.seed))
        self.chat.setChecked(not settings.raw)
        self.stay_greedy.setChecked("temperature" in settings.given)
        self.own_temperature.setChecked(settings.draft_temperature is not None)
        self.draft_temperature.setValue(settings.draft_temperature or 0)
        self.stop.setPlainText("\n".join(stop.translate(str.maketrans(_ESCAPES)) for stop in settings.stop))
        self.device.setCurrentText(settings.device)
        self.dtype.setCurrentText(settings.dtype)
        self.tuned.setChecked(not settings.stock)
        self.llama_server.setText(settings.llama_server)

    def typed_values(self) -> dict[str, Any]:
        """Read the fields that can be malformed, and raise an error if one is."""
        lines = [line.strip() for line in self.parameters.toPlainText().split("\n") if line.strip()]
        try:
            return {"seed": int(self.seed.text()), "parameters": parse_assignments(lines)}
        except ValueError:
            message = f"The seed is “{self.seed.text()}”, but must be a whole number. Change it under More."
            raise SpecvizError(message) from None

    def values(self) -> dict[str, Any]:
        """Read all the other fields."""
        stays_greedy = self.switches["checkpoint_defaults"].isChecked() and self.stay_greedy.isChecked()
        has_own_temperature = self.own_temperature.isChecked()
        return {
            **{name: box.value() for name, box in self.numbers.items()},
            **{name: switch.isChecked() for name, switch in self.switches.items()},
            "given": ("temperature",) if stays_greedy else (),
            "raw": not self.chat.isChecked(),
            "draft_temperature": self.draft_temperature.value() if has_own_temperature else None,
            "stop": tuple(_unescaped(line) for line in self.stop.toPlainText().split("\n") if line),
            "device": self.device.currentText().strip(),
            "dtype": self.dtype.currentText(),
            "stock": not self.tuned.isChecked(),
            "llama_server": self.llama_server.text().strip().strip('"'),
        }
