"""Other costs for a sweep, typed or calculated; and settings to copy out to an engine."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QPlainTextEdit,
    QSpinBox,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from specviz.errors import SpecvizError
from specviz.replay.noise import TOO_CLOSE
from specviz.roofline.checks import error_sentence
from specviz.roofline.hardware import HARDWARE, hardware_named
from specviz.roofline.passes import PRECISIONS
from specviz.sweep.costs import MAX_BATCH, Costs, needs_a_pass, typed_costs
from specviz.sweep.judging.calculated import calculated_costs, mean_context
from specviz.sweep.judging.standing import standing
from specviz.sweep.judging.verdict import short_names
from specviz.sweep.recipes import QUOTING, Recipe
from specviz.sweep.results import Results
from specviz.trace.settings import MAX_K, NO_DRAFT
from specviz_app.tabs.sweep.form import add_field, button
from specviz_app.ui.views.theme import Theme

_Button = QDialogButtonBox.StandardButton


def _plain(text: str = "", *, wraps: bool = True) -> QLabel:
    return QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wraps)


def _milliseconds(name: str) -> QDoubleSpinBox:
    """Empty at first: a default would pass for a measurement."""
    box = QDoubleSpinBox(decimals=3, maximum=1e6, suffix=" ms")
    box.setSpecialValueText("not given")
    box.setAccessibleName(name)
    return box


class _CostsDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, about: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.batch_size = QSpinBox(minimum=1, maximum=MAX_BATCH)
        self.problem = _plain()
        self._buttons = QDialogButtonBox(_Button.Ok | _Button.Cancel)
        self._buttons.accepted.connect(self._check)
        self._buttons.rejected.connect(self.reject)
        self._form = QFormLayout()
        self._form.addRow("&Batch size", self.batch_size)
        column = QVBoxLayout(self)
        column.addWidget(_plain(about))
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
        self.hardware, self.bits = QComboBox(editable=True), QComboBox()
        self.hardware.addItems([each.name for each in HARDWARE.values()])
        self.hardware.setCurrentIndex(self.hardware.count() - 1)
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
        hardware = next((each for each in HARDWARE.values() if each.name == name), None) or hardware_named(
            name
        )
        bits, batch = self.bits.currentData(), self.batch_size.value()
        return calculated_costs(self._results, hardware, bits, batch, self.context.value())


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
        """What was typed for a draft is kept, even while it is out of the sweep."""
        self._current = [
            draft for draft in results.lanes if draft in {*results.drafts, *results.going} - {NO_DRAFT}
        ]
        names, last = short_names(self._current), self.verify
        for draft in self._current:
            if draft not in self.drafts:
                self.drafts[draft] = box = _milliseconds(f"Draft pass of {names[draft]}")
                box.setSpecialValueText("not given" if needs_a_pass(draft) else "free")
                self._form.addRow(_plain(f"One guess of {names[draft]}", wraps=False), box)
        for draft, box in self.drafts.items():
            self._form.setRowVisible(box, draft in self._current)
            self.setTabOrder(last, last := box)
        self.setTabOrder(last, self._buttons)
        self.problem.clear()

    def costs(self) -> Costs:
        times = {draft: self.drafts[draft].value() for draft in self._current}
        needed = [self.plain.value(), self.verify.value(), *(t for d, t in times.items() if needs_a_pass(d))]
        if not all(needed):
            raise SpecvizError("Fill in every time that reads “not given”.")
        verify = {self.guesses.value(): self.verify.value()}
        return typed_costs(self.plain.value(), verify, times, self.batch_size.value())


def _offered(results: Results, draft: str, k: int) -> Sequence[Recipe]:
    """The settings to copy, after a word of warning unless they are known to pay."""
    found, costs = results.recipes(draft, k), results.price
    if not found:
        return [Recipe("Any engine", None, ("An export has settings only for its verdict's draft.",))]
    row = results.row_of(draft, k, None)
    outcome = standing(row, costs).outcome if costs else "pays"
    if not costs or outcome == "pays":
        return found
    speedup = row.speedup(costs)
    if costs.engine and (outcome == "loses" or (speedup.value or 0) < 1):
        lost = f"This setting did not pay: it measured {speedup.text('.2f')}× plain decoding."
        return [Recipe(recipe.engine, None, (lost,)) for recipe in found]
    warning = f"{TOO_CLOSE} whether this setting pays."
    if outcome == "loses":
        warning = "Under this sweep's costs, this setting does not pay."
    return [replace(recipe, notes=(warning, *recipe.notes)) for recipe in found]


class EnginesDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Settings for your engine")
        self.resize(860, 360)
        self._results: Results | None = None
        self.draft, self.k = QComboBox(), QComboBox()
        self.engines = QTabBar(expanding=False, drawBase=False)
        self.engines.setAccessibleName("Engine")
        self.text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.text.setAccessibleName("Settings to copy")
        self.notes = _plain()
        self.copy = button("Copy", "Put these settings on the clipboard")
        self.copy.clicked.connect(lambda: QGuiApplication.clipboard().setText(self.text.toPlainText()))
        buttons = QDialogButtonBox(_Button.Close)
        buttons.addButton(self.copy, QDialogButtonBox.ButtonRole.ActionRole)
        buttons.rejected.connect(self.reject)
        top = QHBoxLayout()
        add_field(top, "Draft", self.draft, 1)
        add_field(top, "k", self.k)
        column = QVBoxLayout(self)
        column.addLayout(top)
        for widget in (self.engines, self.text, self.notes, buttons):
            column.addWidget(widget)
        for signal in (self.draft.activated, self.k.activated, self.engines.currentChanged):
            signal.connect(self._refresh)

    def show_choice(self, results: Results, draft: str, k: int, theme: Theme) -> None:
        self._results = None
        self.text.setFont(theme.font(14, mono=True))
        self.draft.clear()
        for each, name in short_names([d for d in results.drafts if d != NO_DRAFT]).items():
            self.draft.addItem(name, each)
        self.draft.setCurrentIndex(self.draft.findData(draft))
        self.k.clear()
        self.k.addItems([str(each) for each in results.ks])
        self.k.setCurrentText(str(k))
        self._results = results
        self._refresh()

    def _refresh(self) -> None:
        if not (results := self._results):
            return
        found = _offered(results, self.draft.currentData(), int(self.k.currentText()))
        with QSignalBlocker(self.engines):
            if [self.engines.tabText(n) for n in range(self.engines.count())] != [r.engine for r in found]:
                while self.engines.count():
                    self.engines.removeTab(0)
                for recipe in found:
                    self.engines.addTab(recipe.engine)
        recipe = found[self.engines.currentIndex()]
        self.text.setPlainText(recipe.text or "")
        self.text.setPlaceholderText("Nothing to copy.")
        self.copy.setEnabled(recipe.text is not None)
        untimed = ["Costs differ between engines, so time this one before you trust a speed-up."]
        caveat = [QUOTING, *untimed * (results.infos[self.draft.currentData()].method != "measured")]
        self.notes.setText("\n".join([*recipe.notes, *(caveat if recipe.text else [])]))
