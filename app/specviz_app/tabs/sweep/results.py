"""The charts, tables and answers of a sweep, with the slider and the category that they follow."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QSlider,
    QStackedWidget,
    QTabBar,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from specviz.scene.sweeps import Subject
from specviz.sweep.files.read_export import ExportedResults
from specviz.sweep.results import Results
from specviz.sweep.rows import HEADINGS, INTERVALS, Row, headings
from specviz_app.tabs.sweep.answers import AnswersView
from specviz_app.tabs.sweep.charts import Chart, Key
from specviz_app.tabs.sweep.form import add_field
from specviz_app.tabs.sweep.listings import by_category, by_k, by_prompt
from specviz_app.tabs.sweep.table import LINK, Table
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Line

_SORTING = "Click a heading, or press S in its column, to sort"


class ResultsView(QWidget):
    category_changed = Signal()
    chosen = Signal()
    """The user has chosen a k or a draft."""
    run_chosen = Signal(int, str, int, object)
    """A prompt's place, a draft, a k, and the index of a round or None."""

    def __init__(self) -> None:
        super().__init__()
        self.subject: Subject | None = None
        self._results: Results | None = None
        self._theme, self._draft = Theme(), ""
        self.modes = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.modes.setObjectName("tabs")
        self.modes.setAccessibleName("What to show")
        self.modes.addTab("Figures")
        self.modes.addTab("Why a draft fails")
        self.answers, self._stack = AnswersView(), QStackedWidget()
        self.key = Key()
        self.categories = QComboBox()
        self.categories.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.categories.setMinimumContentsLength(11)
        self.categories.addItem("all", None)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setPageStep(1)
        self.slider.setTickPosition(QSlider.TickPosition.TicksBelow)
        self.slider.setAccessibleName("k, the guesses in a round")
        self._k = Line(size=16, bold=True, stretches=True)
        self.speed, self.tokens, self.positions = map(Chart, ("speed", "tokens", "positions"))
        wide, narrow = dict.fromkeys(HEADINGS, 185), dict.fromkeys(HEADINGS, 152)
        self.by_k = Table("Every draft and k", {"Draft": 0, "k": 50, **wide, "Counts": 130})
        self.by_category = Table("Categories", {"Category": 0, "Draft": 230, "Prompts": 85, **wide})
        self.by_prompt = Table("Prompts", {"Prompt": 0, "Category": 90, "Draft": 150, **narrow, LINK: 112})
        self.by_k.sortByColumn(2, Qt.SortOrder.DescendingOrder)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.tabBar().setAccessibleName("Tables")
        self.tabs.tabBar().setDrawBase(False)
        for table in (self.by_k, self.by_category, self.by_prompt):
            self.tabs.addTab(table, table.accessibleName())
        self._hint = Line(size=12, role="muted")
        self.tabs.setCornerWidget(self._hint)
        self._lay_out()

        self.slider.valueChanged.connect(self._moved)
        self.tabs.currentChanged.connect(self._refresh)
        self.modes.currentChanged.connect(self._refresh)
        self.categories.activated.connect(self.category_changed)
        for signal in (self.speed.plot.chosen, self.tokens.plot.chosen, self.by_k.chosen):
            signal.connect(self.slider.setValue)
        self.by_category.chosen.connect(self._choose_category)
        self.by_prompt.chosen.connect(lambda chosen: self.run_chosen.emit(*chosen, None))
        self.answers.changed.connect(self._choose_draft)
        self.answers.round_chosen.connect(self._choose_round)

    def _lay_out(self) -> None:
        bar, charts, figures = QHBoxLayout(), QHBoxLayout(), QWidget()
        bar.addWidget(self.modes)
        bar.addSpacing(8)
        bar.addWidget(self.key, 3)
        add_field(bar, "Category", self.categories)
        bar.addSpacing(12)
        bar.addWidget(self._k)
        bar.addWidget(self.slider, 1)
        for chart in (self.speed, self.tokens, self.positions):
            charts.addWidget(chart, 1)
        self.tabs.setMinimumHeight(90)
        column, above_tables = QVBoxLayout(self), QVBoxLayout(figures)
        for layout in (column, above_tables):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(4)
        above_tables.addLayout(charts, 1)
        above_tables.addWidget(self.tabs, 1)
        self._stack.addWidget(figures)
        self._stack.addWidget(self.answers)
        column.addLayout(bar)
        column.addWidget(self._stack, 1)

    @property
    def category(self) -> str | None:
        name: str | None = self.categories.currentData()
        return name

    def _choose_category(self, name: str) -> None:
        self.categories.setCurrentIndex(self.categories.findData(name))
        self.category_changed.emit()

    def _moved(self) -> None:
        self.chosen.emit()
        self._refresh()

    def _choose_draft(self) -> None:
        assert self.subject
        self._draft = [*self.subject.styles][self.answers.drafts.currentIndex()]
        self._moved()

    def _choose_round(self, place: int, index: int) -> None:
        assert self.subject
        self.run_chosen.emit(place, self.subject.draft, self.subject.k, index)

    def show_results(self, results: Results, best: Row | None, theme: Theme) -> None:
        """With `best`, it moves to that draft and k."""
        category = self.category
        if results is not self._results:
            self.categories.clear()
            self.categories.addItem("all", None)
        for name in results.categories[self.categories.count() - 1 :]:
            self.categories.addItem(name, name)
        self.categories.setCurrentIndex(max(0, self.categories.findData(category)))
        with QSignalBlocker(self.slider):
            self.slider.setRange(results.ks[0], results.ks[-1])
            self.slider.setValue(best.k if best else self.slider.value())
        self._results, self._theme, self._draft = results, theme, best.draft if best else self._draft
        self._refresh()

    def _refresh(self) -> None:
        if not (results := self._results):
            return
        theme, k = self._theme, min(results.ks, key=lambda each: abs(each - self.slider.value()))
        draft = self._draft if self._draft in results.drafts else results.drafts[0]
        self.subject = subject = Subject(results, k, draft, self.category)
        self._k.setFixedWidth(theme.px(66))
        self._k.show_text(f"k = {k}", theme)
        self._stack.setCurrentIndex(self.modes.currentIndex())
        if self.modes.currentIndex():
            self.key.show_entries([], theme)
            self.answers.show_subject(subject, theme)
            return
        self.key.show_entries(
            [(role, f"{mark} {name}") for name, role, mark in subject.styles.values()], theme
        )
        self._hint.show_text(f"Whiskers and brackets: {INTERVALS} · {_SORTING}", theme)
        for chart, marked in ((self.speed, k), (self.tokens, k), (self.positions, None)):
            chart.show_subject(subject, marked, theme)
        self.tabs.setTabText(1, f"Categories at k = {k}")
        self.tabs.setTabText(2, f"Prompts at k = {k}")
        self.tabs.setTabEnabled(2, not isinstance(results, ExportedResults))
        table, listing = ((self.by_k, by_k), (self.by_category, by_category), (self.by_prompt, by_prompt))[
            self.tabs.currentIndex()
        ]
        table.show_listing(listing(subject), dict(zip(HEADINGS, headings(results.price), strict=True)), theme)
