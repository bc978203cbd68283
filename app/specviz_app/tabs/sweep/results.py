"""The charts, tables and answers of a sweep, with the slider and the category that they follow."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QHBoxLayout,
    QSlider,
    QStackedWidget,
    QTabBar,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from specviz.scene.sweeps import Subject
from specviz.sweep.results import Results
from specviz.sweep.rows import HEADINGS, INTERVALS, Row, headings
from specviz_app.tabs.sweep.answers import AnswersView
from specviz_app.tabs.sweep.charts import Chart, Key
from specviz_app.tabs.sweep.controls import add_field, narrow_box
from specviz_app.tabs.sweep.listings import by_category, by_k, by_prompt
from specviz_app.tabs.sweep.table import LINK, STRETCH, Table
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Line

_SORTING = "Click a heading, or press S in its column, to sort"
_FIGURES_MODE, _ANSWERS_MODE = range(2)
_BY_K_TAB, _BY_CATEGORY_TAB, _BY_PROMPT_TAB = range(3)
_SPEEDUP_COLUMN = 2
_K_LABEL_WIDTH = 66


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
        self._theme = Theme()
        self._draft = ""

        self.modes = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.modes.setObjectName("tabs")
        self.modes.setAccessibleName("What to show")
        self.modes.addTab("Figures")
        self.modes.addTab("Why a draft fails")
        self.answers = AnswersView()
        self._stack = QStackedWidget()
        self.key = Key()
        self.categories = narrow_box(11)
        self.categories.addItem("all", None)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setPageStep(1)
        self.slider.setTickPosition(QSlider.TickPosition.TicksBelow)
        self.slider.setAccessibleName("k, the guesses in a round")
        self._k = Line(size=16, bold=True, stretches=True)

        self.speed = Chart("speed")
        self.tokens = Chart("tokens")
        self.positions = Chart("positions")

        wide = dict.fromkeys(HEADINGS, 185)
        narrow = dict.fromkeys(HEADINGS, 152)
        self.by_k = Table("Every draft and k", {"Draft": STRETCH, "k": 50, **wide, "Counts": 130})
        self.by_category = Table("Categories", {"Category": STRETCH, "Draft": 230, "Prompts": 85, **wide})
        self.by_prompt = Table(
            "Prompts", {"Prompt": STRETCH, "Category": 90, "Draft": 150, **narrow, LINK: 112}
        )
        self.by_k.sortByColumn(_SPEEDUP_COLUMN, Qt.SortOrder.DescendingOrder)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.tabBar().setAccessibleName("Tables")
        self.tabs.tabBar().setDrawBase(False)
        for table in (self.by_k, self.by_category, self.by_prompt):
            self.tabs.addTab(table, table.accessibleName())
        self._hint = Line(size=12, role="muted")
        self.tabs.setCornerWidget(self._hint)
        self._lay_out()
        self._connect()

    def _connect(self) -> None:
        self.slider.valueChanged.connect(self._user_chose)
        self.tabs.currentChanged.connect(self._refresh)
        self.modes.currentChanged.connect(self._refresh)
        self.categories.activated.connect(self.category_changed)
        for signal in (self.speed.plot.chosen, self.tokens.plot.chosen, self.by_k.chosen):
            signal.connect(self.slider.setValue)
        self.by_category.chosen.connect(self._choose_category)
        self.by_prompt.chosen.connect(lambda chosen: self.run_chosen.emit(*chosen, None))
        self.answers.draft_chosen.connect(self._choose_draft)
        self.answers.round_chosen.connect(self._choose_round)

    def _lay_out(self) -> None:
        bar = QHBoxLayout()
        bar.addWidget(self.modes)
        bar.addSpacing(8)
        bar.addWidget(self.key, 3)
        add_field(bar, "Category", self.categories)
        bar.addSpacing(12)
        bar.addWidget(self._k)
        bar.addWidget(self.slider, 1)

        charts = QHBoxLayout()
        for chart in (self.speed, self.tokens, self.positions):
            charts.addWidget(chart, 1)
        self.tabs.setMinimumHeight(90)

        figures = QWidget()
        column = QVBoxLayout(self)
        figures_column = QVBoxLayout(figures)
        for layout in (column, figures_column):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(4)
        figures_column.addLayout(charts, 1)
        figures_column.addWidget(self.tabs, 1)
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

    def _user_chose(self) -> None:
        self.chosen.emit()
        self._refresh()

    def _choose_draft(self) -> None:
        assert self.subject
        self._draft = [*self.subject.styles][self.answers.drafts.currentIndex()]
        self._user_chose()

    def _choose_round(self, place: int, index: int) -> None:
        assert self.subject
        self.run_chosen.emit(place, self.subject.draft, self.subject.k, index)

    def show_results(self, results: Results, best: Row | None, theme: Theme) -> None:
        """Shows the results. If `best` is given, the view moves to its draft and k."""
        category = self.category
        if results is not self._results:
            self.categories.clear()
            self.categories.addItem("all", None)
        listed = self.categories.count() - 1  # The first item is "all".
        for name in results.categories[listed:]:
            self.categories.addItem(name, name)
        self.categories.setCurrentIndex(max(0, self.categories.findData(category)))
        with QSignalBlocker(self.slider):
            self.slider.setRange(results.ks[0], results.ks[-1])
            if best:
                self.slider.setValue(best.k)
                self._draft = best.draft
        self._results = results
        self._theme = theme
        self._refresh()

    def _refresh(self) -> None:
        results = self._results
        if not results:
            return
        theme = self._theme
        k = min(results.ks, key=lambda swept_k: abs(swept_k - self.slider.value()))
        draft = self._draft if self._draft in results.drafts else results.drafts[0]
        self.subject = Subject(results, k, draft, self.category)
        self._k.setFixedWidth(theme.px(_K_LABEL_WIDTH))
        self._k.show_text(f"k = {k}", theme)
        self._stack.setCurrentIndex(self.modes.currentIndex())
        if self.modes.currentIndex() == _ANSWERS_MODE:
            self.key.show_styles([], theme)
            self.answers.show_subject(self.subject, theme)
        else:
            self._show_charts(self.subject)
            self._show_table(self.subject)

    def _show_charts(self, subject: Subject) -> None:
        self.key.show_styles([*subject.styles.values()], self._theme)
        self.speed.show_subject(subject, subject.k, self._theme)
        self.tokens.show_subject(subject, subject.k, self._theme)
        self.positions.show_subject(subject, None, self._theme)

    def _show_table(self, subject: Subject) -> None:
        """Fills only the table that is on show."""
        self._hint.show_text(f"Whiskers and brackets: {INTERVALS} · {_SORTING}", self._theme)
        self.tabs.setTabText(_BY_CATEGORY_TAB, f"Categories at k = {subject.k}")
        self.tabs.setTabText(_BY_PROMPT_TAB, f"Prompts at k = {subject.k}")
        self.tabs.setTabEnabled(_BY_PROMPT_TAB, not subject.results.totals_only)
        renamed = dict(zip(HEADINGS, headings(subject.results.price), strict=True))
        if self.tabs.currentIndex() == _BY_K_TAB:
            self.by_k.show_listing(by_k(subject), renamed, self._theme)
        elif self.tabs.currentIndex() == _BY_CATEGORY_TAB:
            self.by_category.show_listing(by_category(subject), renamed, self._theme)
        else:
            self.by_prompt.show_listing(by_prompt(subject), renamed, self._theme)
