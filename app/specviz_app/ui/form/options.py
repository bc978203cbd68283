"""The settings that do not fit on the bar. They apply to the next run."""

import re
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QWidget,
)

from specviz.engines.servers.program import PROGRAM_VARIABLE
from specviz.errors import SpecvizError
from specviz.plugins.parameters import parse_assignments
from specviz.plugins.registry import declared
from specviz.trace.settings import DEVICES, DTYPES, Settings

_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


def decimal_box(low: float, high: float, step: float, at_lowest: str = "") -> QDoubleSpinBox:
    box = QDoubleSpinBox(minimum=low, maximum=high, singleStep=step, decimals=2)
    box.setSpecialValueText(at_lowest)
    return box


def _unescaped(line: str) -> str:
    plain = {escape: char for char, escape in _ESCAPES.items()}
    return re.sub(r"\\[\\ntr]", lambda match: plain[match[0]], line)


class OptionsDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Settings for the next run")
        self.max_new_tokens = QSpinBox(minimum=1, maximum=1_000_000)
        self.seed = QLineEdit()
        self.chat = QCheckBox("Use the target's chat template, if it has one")
        self.checkpoint_defaults = QCheckBox("Take sampling and token bans from the target's checkpoint")
        self.checkpoint_defaults.setToolTip(
            "From its generation_config.json, for each option that is off here"
        )
        self.stay_greedy = QCheckBox("But stay greedy at temperature 0")
        self.stay_greedy.setEnabled(False)
        self.checkpoint_defaults.toggled.connect(self.stay_greedy.setEnabled)
        self.own_temperature = QCheckBox("Give the draft a temperature of its own")
        self.draft_temperature = decimal_box(0, 100, 0.1, "0 (greedy)")
        self.draft_temperature.setEnabled(False)
        self.own_temperature.toggled.connect(self.draft_temperature.setEnabled)
        self.top_k = QSpinBox(maximum=1_000_000)
        self.top_k.setSpecialValueText("off")
        self.top_p = decimal_box(0.01, 1, 0.05)
        self.min_p = decimal_box(0, 1, 0.01, "off")
        self.repetition_penalty = decimal_box(0.01, 100, 0.05)
        self.stop = QPlainTextEdit(tabChangesFocus=True, placeholderText="One a line; \\n is a line break")
        self.stop.setMaximumHeight(64)
        self.device, self.dtype = QComboBox(editable=True), QComboBox()
        self.device.addItems(DEVICES)
        self.dtype.addItems(DTYPES)
        self.tuned = QCheckBox("Use the tuned path on a CPU, where it proves right and faster")
        self.min_confidence = decimal_box(0, 1, 0.05, "off")
        self.accept_top = QSpinBox(minimum=1, maximum=1_000_000)
        self.accept_threshold = decimal_box(0, 1, 0.05)
        self.trust_remote_code = QCheckBox("Let a model run its own Python code (until specviz closes)")
        self.allow_pickle = QCheckBox("Load pickled weights, .bin (until specviz closes)")
        self.llama_server = QLineEdit(placeholderText="For GGUF files, if it is not on the PATH")
        self.llama_server.setToolTip(f"The program's path. The variable {PROGRAM_VARIABLE} sets it for good.")
        self.parameters = QPlainTextEdit(tabChangesFocus=True)
        self.parameters.setMaximumHeight(64)
        self.declared = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        for label, field in (
            ("&New tokens, at most", self.max_new_tokens),
            ("&Seed", self.seed),
            ("", self.chat),
            ("", self.checkpoint_defaults),
            ("", self.stay_greedy),
            ("", self.own_temperature),
            ("Draft &temperature", self.draft_temperature),
            ("Top-&k", self.top_k),
            ("Top-&p (1 is off)", self.top_p),
            ("&Min-p", self.min_p),
            ("&Repetition penalty (1 is off)", self.repetition_penalty),
            ("St&op strings", self.stop),
            ("Stop drafting &under a confidence of", self.min_confidence),
            ("Rule top-n: keep the target's t&op", self.accept_top),
            ("Rule threshold: share of the &best p", self.accept_threshold),
            ("P&lugin's parameters", self.parameters),
            ("", self.declared),
            ("&Device", self.device),
            ("Dt&ype", self.dtype),
            ("", self.tuned),
            ("", self.trust_remote_code),
            ("", self.allow_pickle),
            ("ll&ama-server", self.llama_server),
        ):
            form.addRow(label, field)
        form.addRow(buttons)

    def show_for(self, settings: Settings) -> None:
        parameters = declared(settings).items()
        self.parameters.setPlaceholderText("name=value, one a line. A sweep tries each of name=2,3,4")
        self.declared.setText("\n".join(f"{name}={each.default}   {each.help}" for name, each in parameters))
        self.declared.setVisible(bool(parameters))
        self.show()

    def show_settings(self, settings: Settings) -> None:
        self.parameters.setPlainText(
            "\n".join(f"{name}={v}" for name, v in (settings.parameters or {}).items())
        )
        self.max_new_tokens.setValue(max(1, min(settings.max_new_tokens, self.max_new_tokens.maximum())))
        self.seed.setText(str(settings.seed))
        self.chat.setChecked(not settings.raw)
        self.checkpoint_defaults.setChecked(settings.checkpoint_defaults)
        self.stay_greedy.setChecked("temperature" in settings.given)
        self.own_temperature.setChecked(settings.draft_temperature is not None)
        self.draft_temperature.setValue(settings.draft_temperature or 0)
        self.top_k.setValue(max(0, min(settings.top_k, self.top_k.maximum())))
        self.top_p.setValue(settings.top_p)
        self.min_p.setValue(settings.min_p)
        self.repetition_penalty.setValue(settings.repetition_penalty)
        self.stop.setPlainText("\n".join(stop.translate(str.maketrans(_ESCAPES)) for stop in settings.stop))
        self.device.setCurrentText(settings.device)
        self.dtype.setCurrentText(settings.dtype)
        self.tuned.setChecked(not settings.stock)
        self.min_confidence.setValue(settings.min_confidence)
        self.accept_top.setValue(max(1, min(settings.accept_top, self.accept_top.maximum())))
        self.accept_threshold.setValue(settings.accept_threshold)
        self.trust_remote_code.setChecked(settings.trust_remote_code)
        self.allow_pickle.setChecked(settings.allow_pickle)
        self.llama_server.setText(settings.llama_server)

    def typed_values(self) -> dict[str, Any]:
        """The fields that can be malformed."""
        lines = [line.strip() for line in self.parameters.toPlainText().split("\n") if line.strip()]
        try:
            return {"seed": int(self.seed.text()), "parameters": parse_assignments(lines)}
        except ValueError:
            message = f"The seed is “{self.seed.text()}”, but must be a whole number. Change it under More."
            raise SpecvizError(message) from None

    def values(self) -> dict[str, Any]:
        own, defaults = self.own_temperature.isChecked(), self.checkpoint_defaults.isChecked()
        return {
            "checkpoint_defaults": defaults,
            "given": ("temperature",) * (defaults and self.stay_greedy.isChecked()),
            "max_new_tokens": self.max_new_tokens.value(),
            "raw": not self.chat.isChecked(),
            "draft_temperature": self.draft_temperature.value() if own else None,
            "top_k": self.top_k.value(),
            "top_p": self.top_p.value(),
            "min_p": self.min_p.value(),
            "repetition_penalty": self.repetition_penalty.value(),
            "stop": tuple(_unescaped(line) for line in self.stop.toPlainText().split("\n") if line),
            "device": self.device.currentText().strip(),
            "dtype": self.dtype.currentText(),
            "stock": not self.tuned.isChecked(),
            "min_confidence": self.min_confidence.value(),
            "accept_top": self.accept_top.value(),
            "accept_threshold": self.accept_threshold.value(),
            "trust_remote_code": self.trust_remote_code.isChecked(),
            "allow_pickle": self.allow_pickle.isChecked(),
            "llama_server": self.llama_server.text().strip().strip('"'),
        }
