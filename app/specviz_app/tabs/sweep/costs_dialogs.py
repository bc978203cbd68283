"""The dialogs that give a sweep other costs: typed in, or calculated for a machine."""

from collections.abc import Sequence
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QLabel,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from specviz.errors import SpecvizError
from specviz.options import MAX_K
from specviz.roofline.checks import error_sentence
from specviz.roofline.hardware import HARDWARE, hardware_named
from specviz.roofline.passes import PRECISIONS
from specviz.sweep.costs import MAX_BATCH, Costs, needs_a_pass, typed_costs
from specviz.sweep.judging.calculated import calculated_costs, mean_context
from specviz.sweep.judging.verdict import short_names
from specviz.sweep.results import Results
from specviz.trace.settings import NO_DRAFT

_Button = QDialogButtonBox.StandardButton


def _plain_label(text: str = "", *, wraps: bool = True) -> QLabel:
    return QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wraps)


def _milliseconds(name: str) -> QDoubleSpinBox:
    """Makes a box for a time. It starts empty, since a default would pass for a measurement."""
    box = QDoubleSpinBox(decimals=3, maximum=1e6, suffix=" ms")
    box.setSpecialValueText("not given")
    box.setAccessibleName(name)
    return box


class _CostsDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, about: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.batch_size = QSpinBox(minimum=1, maximum=MAX_BATCH)
        self.problem = _plain_label()
        self._buttons = QDialogButtonBox(_Button.Ok | _Button.Cancel)
        self._buttons.accepted.connect(self._check)
        self._buttons.rejected.connect(self.reject)
        self._form = QFormLayout()
        self._form.addRow("&Batch size", self.batch_size)
        column = QVBoxLayout(self)
        column.addWidget(_plain_label(about))
        column.addLayout(self._form)
        column.addWidget(self.problem)
        column.addWidget(self._buttons)

    def costs(self) -> Costs:
        raise NotImplementedError

    def _check(self) -> None:
        try:
            self.costs()
            self.accept()
        except SpecvizError as error:
            self.problem.setText(str(error))


class CalculatedCostsDialog(_CostsDialog):
    def __init__(self, parent: QWidget) -> None:
        about = f"These costs come from a machine's peak bandwidth and arithmetic. {error_sentence()}"
        super().__init__(parent, "Pass costs, calculated", about)
        self._results: Results | None = None
        self.hardware = QComboBox(editable=True)
        self.hardware.addItems([each.name for each in HARDWARE.values()])
        self.hardware.setCurrentIndex(self.hardware.count() - 1)
        self.bits = QComboBox()
        for bits in PRECISIONS:
            self.bits.addItem(f"{bits} bits", bits)
        self.context = QSpinBox(maximum=10_000_000, suffix=" tokens")
        self._form.addRow("&Machine, or its GB/s,TFLOP/s", self.hardware)
        self._form.addRow("&Weights", self.bits)
        self._form.addRow("&Context", self.context)

    def ask_about(self, results: Results) -> None:
        if results is not self._results:
            self.context.setValue(mean_context(results))
        self._results = results
        self.problem.clear()

    def costs(self) -> Costs:
        assert self._results
        name = self.hardware.currentText()
        listed = {each.name: each for each in HARDWARE.values()}
        hardware = listed.get(name) or hardware_named(name)
        return calculated_costs(
            self._results, hardware, self.bits.currentData(), self.batch_size.value(), self.context.value()
        )


class TypedCostsDialog(_CostsDialog):
    def __init__(self, parent: QWidget) -> None:
        about = (
            "Give each time in milliseconds, for the whole batch, in your own engine. A pass that checks "
            "k guesses has k + 1 new positions; other sizes follow a straight line through your two."
        )
        super().__init__(parent, "Pass costs in your own engine", about)
        self.plain = _milliseconds("Plain target pass")
        self.guesses = QSpinBox(minimum=1, maximum=MAX_K, value=4)
        self.verify = _milliseconds("Verifying pass")
        self.drafts: dict[str, QDoubleSpinBox] = {}
        self._current: Sequence[str] = ()
        self._form.addRow("Target pass, &one new position", self.plain)
        self._form.addRow("&Guesses in the verifying pass that you timed", self.guesses)
        self._form.addRow("Target pass that &checks those guesses", self.verify)

    def ask_about(self, results: Results) -> None:
        """Shows a box for each of the sweep's drafts. The boxes of other drafts are hidden, and kept."""
        to_price = {*results.drafts, *results.going} - {NO_DRAFT}
        self._current = [draft for draft in results.lanes if draft in to_price]
        names = short_names(self._current)
        for draft in self._current:
            if draft not in self.drafts:
                box = _milliseconds(f"Draft pass of {names[draft]}")
                self.drafts[draft] = box
                box.setSpecialValueText("not given" if needs_a_pass(draft) else "free")
                self._form.addRow(_plain_label(f"One guess of {names[draft]}", wraps=False), box)
        for draft, box in self.drafts.items():
            self._form.setRowVisible(box, draft in self._current)
        tab_order: list[QWidget] = [self.verify, *self.drafts.values(), self._buttons]
        for before, after in pairwise(tab_order):
            self.setTabOrder(before, after)
        self.problem.clear()

    def costs(self) -> Costs:
        times = {draft: self.drafts[draft].value() for draft in self._current}
        needed = [self.plain.value(), self.verify.value()]
        needed += [time for draft, time in times.items() if needs_a_pass(draft)]
        if not all(needed):
            raise SpecvizError("Fill in every time that reads “not given”.")
        verify = {self.guesses.value(): self.verify.value()}
        return typed_costs(self.plain.value(), verify, times, self.batch_size.value())
