"""The charts and tables of a sweep, with the slider and the category that they follow."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSlider, QTabWidget, QVBoxLayout, QWidget

from specviz.analysis.sweep.columns import HEADINGS, INTERVALS, Cell, figure_cells
from specviz.analysis.sweep.costs import Costs
from specviz.analysis.sweep.results import Results, Row, problem_text
from specviz.analysis.sweep.updates import Skipped, Swept
from specviz.analysis.sweep.verdict import short_names
from specviz_app.sweep.charts import STYLES, Chart, Key, Series
from specviz_app.sweep.form import add_field
from specviz_app.sweep.table import LINK, Entry, Table
from specviz_app.views.theme import Theme
from specviz_app.views.widgets import Line

_SORTING = "Click a heading, or press S in its column, to sort"


def _text(text: str) -> Cell:
    return Cell(text, text.casefold())


class ResultsView(QWidget):
    category_changed = Signal()
    run_chosen = Signal(object, str)
    """The `Settings` of one prompt's live run."""

    def __init__(self) -> None:
        super().__init__()
        self._results: Results | None = None
        self._costs: Costs | None = None
        self._theme = Theme()
        self._names: dict[str, str] = {}
        self._styles: dict[str, tuple[str, str]] = {}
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
        self.speed = Chart("Forecast speed-up against k", "k", unit="×", par="1× is plain decoding")
        self.tokens = Chart("Tokens per target pass against k", "k")
        self.positions = Chart("Acceptance by position in the round", "guess", unit="%")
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

        self.slider.valueChanged.connect(self._refresh)
        self.tabs.currentChanged.connect(self._refresh)
        self.categories.activated.connect(self.category_changed)
        for signal in (self.speed.picked, self.tokens.picked, self.by_k.chosen):
            signal.connect(self.slider.setValue)
        self.by_category.chosen.connect(self._choose_category)
        self.by_prompt.chosen.connect(lambda chosen: self.run_chosen.emit(chosen[0](), chosen[1]))

    def _lay_out(self) -> None:
        bar, charts = QHBoxLayout(), QHBoxLayout()
        bar.addSpacing(4)
        bar.addWidget(self.key, 3)
        add_field(bar, "Category", self.categories)
        bar.addSpacing(12)
        bar.addWidget(self._k)
        bar.addWidget(self.slider, 1)
        for chart in (self.speed, self.tokens, self.positions):
            charts.addWidget(chart, 1)
        self.tabs.setMinimumHeight(90)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addLayout(bar)
        column.addLayout(charts, 1)
        column.addWidget(self.tabs, 1)

    @property
    def category(self) -> str | None:
        name: str | None = self.categories.currentData()
        return name

    def _choose_category(self, name: str) -> None:
        self.categories.setCurrentIndex(self.categories.findData(name))
        self.category_changed.emit()

    def show_results(self, results: Results, costs: Costs | None, theme: Theme) -> None:
        if results is not self._results:
            self.categories.clear()
            self.categories.addItem("all", None)
        for name in results.categories[self.categories.count() - 1 :]:
            self.categories.addItem(name, name)
        self._results = None
        self.slider.setRange(results.ks[0], results.ks[-1])
        self._results, self._costs, self._theme = results, costs, theme
        self._refresh()

    def _refresh(self) -> None:
        if not (results := self._results):
            return
        theme, costs, k, rows = self._theme, self._costs, self.slider.value(), results.rows(self.category)
        self._names, self._styles = (
            short_names(results.drafts),
            dict(zip(results.drafts, cycle(STYLES), strict=False)),
        )
        self._k.setFixedWidth(theme.px(66))
        self._k.show_text(f"k = {k}", theme)
        self.key.show_entries([(self._styles[d][0], self._draft(d).text) for d in results.drafts], theme)
        self._hint.show_text(f"Whiskers and brackets: {INTERVALS} · {_SORTING}", theme)

        lines = {draft: [row for row in rows if row.draft == draft] for draft in results.drafts}
        styles, chosen = self._styles, [row for row in rows if row.k == k]
        speeds = [Series(*styles[d], {row.k: row.speedup(costs) for row in of}) for d, of in lines.items()]
        tokens = [Series(*styles[d], {row.k: row.tokens_per_pass for row in of}) for d, of in lines.items()]
        shares = [Series(*styles[row.draft], dict(enumerate(row.by_position, 1))) for row in chosen]
        flag = " · estimate" * any(row.method == "estimate" for row in rows) + " · LOSSY" * (
            not results.rule.lossless
        )
        whose = "YOUR COSTS" if costs and not costs.measured else "ON THIS MACHINE"
        self.speed.show_series(f"FORECAST SPEED-UP, {whose}{flag}", speeds, results.ks, k, theme)
        self.tokens.show_series(f"TOKENS PER TARGET PASS{flag}", tokens, results.ks, k, theme)
        self.positions.show_series(
            f"ACCEPTED, BY POSITION IN THE ROUND{flag}", shares, range(1, k + 1), None, theme
        )

        self.tabs.setTabText(1, f"Categories at k = {k}")
        self.tabs.setTabText(2, f"Prompts at k = {k}")
        table, entries = (
            (self.by_k, self._k_entries),
            (self.by_category, self._category_entries),
            (self.by_prompt, self._prompt_entries),
        )[self.tabs.currentIndex()]
        table.show_entries(entries(results, k), theme)

    def _draft(self, draft: str) -> Cell:
        return Cell(f"{self._styles[draft][1]} {self._names[draft]}", self._names[draft].casefold())

    def _k_entries(self, results: Results, k: int) -> list[Entry]:
        def cells(row: Row) -> Sequence[Cell]:
            figures = figure_cells(row, self._costs)
            return [self._draft(row.draft), Cell(str(row.k), row.k), *figures, _text(results.label(row))]

        rows = results.rows(self.category)
        return [Entry(partial(cells, row), self._styles[row.draft][0], row.k, row.k == k) for row in rows]

    def _category_entries(self, results: Results, k: int) -> list[Entry]:
        def cells(name: str, draft: str) -> Sequence[Cell]:
            row = results.row(draft, k, results.within(name))
            count = Cell(str(row.prompts), row.prompts)
            return [_text(name), self._draft(draft), count, *figure_cells(row, self._costs)]

        return [
            Entry(partial(cells, name, draft), self._styles[draft][0], name, name == self.category)
            for name in results.categories
            for draft in results.drafts
        ]

    def _prompt_entries(self, results: Results, k: int) -> list[Entry]:
        def cells(swept: Swept, draft: str) -> Sequence[Cell]:
            figures = figure_cells(results.row(draft, k, [swept]), self._costs)
            about = [_text(swept.prompt.text), _text(swept.prompt.category), self._draft(draft)]
            return [*about, *figures, _text("Step through ▸")]

        def skipped(one: Skipped) -> Sequence[Cell]:
            about = [_text(problem_text(one)), _text(one.prompt.category), _text("✕ skipped")]
            return [*about, *[Cell("–", -1)] * len(HEADINGS), _text("")]

        return [Entry(partial(skipped, one), "rejected") for one in results.skipped] + [
            Entry(partial(cells, swept, d), self._styles[d][0], (partial(results.run_of, swept, d, k), d))
            for swept in results.within(self.category)
            for d in results.drafts
        ]
