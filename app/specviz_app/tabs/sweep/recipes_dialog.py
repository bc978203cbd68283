"""The dialog that shows a draft's recipes: the settings to copy into another engine."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLabel,
    QPlainTextEdit,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from specviz.replay.noise import TOO_CLOSE
from specviz.sweep.judging.standing import standing
from specviz.sweep.judging.verdict import short_names
from specviz.sweep.recipes import QUOTING, Recipe
from specviz.sweep.results import Results
from specviz.trace.settings import NO_DRAFT
from specviz_app.tabs.sweep.controls import add_field, button
from specviz_app.ui.views.theme import Theme

_UNTIMED = "Costs differ between engines, so time this one before you trust a speed-up."


def _offered(results: Results, draft: str, k: int) -> Sequence[Recipe]:
    """Returns the recipes, with a warning first in their notes unless the setting is known to pay."""
    recipes = results.recipes(draft, k)
    if not recipes:
        return [Recipe("Any engine", None, ("An export has settings only for its verdict's draft.",))]
    costs = results.price
    if not costs:
        return recipes
    row = results.row_of(draft, k, None)
    outcome = standing(row, costs).outcome
    if outcome == "pays":
        return recipes
    speedup = row.speedup(costs)
    if costs.engine and (outcome == "loses" or (speedup.value or 0) < 1):
        lost = f"This setting did not pay: it measured {speedup.text('.2f')}× plain decoding."
        return [Recipe(recipe.engine, None, (lost,)) for recipe in recipes]
    warning = f"{TOO_CLOSE} whether this setting pays."
    if outcome == "loses":
        warning = "Under this sweep's costs, this setting does not pay."
    return [replace(recipe, notes=(warning, *recipe.notes)) for recipe in recipes]


class RecipesDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Settings for your engine")
        self.resize(860, 360)
        self._results: Results | None = None
        self.draft = QComboBox()
        self.k = QComboBox()
        self.engines = QTabBar(expanding=False, drawBase=False)
        self.engines.setAccessibleName("Engine")
        self.text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.text.setAccessibleName("Settings to copy")
        self.notes = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.copy = button("Copy", "Put these settings on the clipboard")
        self.copy.clicked.connect(lambda: QGuiApplication.clipboard().setText(self.text.toPlainText()))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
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
        self._results = None  # Nothing is refreshed while the boxes are being filled.
        self.text.setFont(theme.font(14, mono=True))
        self.draft.clear()
        drafts = [each for each in results.drafts if each != NO_DRAFT]
        for each, name in short_names(drafts).items():
            self.draft.addItem(name, each)
        self.draft.setCurrentIndex(self.draft.findData(draft))
        self.k.clear()
        self.k.addItems([str(each) for each in results.ks])
        self.k.setCurrentText(str(k))
        self._results = results
        self._refresh()

    def _refresh(self) -> None:
        if not self._results:
            return
        draft = self.draft.currentData()
        recipes = _offered(self._results, draft, int(self.k.currentText()))
        self._show_tabs([recipe.engine for recipe in recipes])
        recipe = recipes[self.engines.currentIndex()]
        self.text.setPlainText(recipe.text or "")
        self.text.setPlaceholderText("Nothing to copy.")
        self.copy.setEnabled(recipe.text is not None)
        notes = [*recipe.notes]
        if recipe.text:
            notes.append(QUOTING)
            if self._results.infos[draft].method != "measured":
                notes.append(_UNTIMED)
        self.notes.setText("\n".join(notes))

    def _show_tabs(self, engines: list[str]) -> None:
        if engines == [self.engines.tabText(index) for index in range(self.engines.count())]:
            return
        with QSignalBlocker(self.engines):
            while self.engines.count():
                self.engines.removeTab(0)
            for engine in engines:
                self.engines.addTab(engine)
