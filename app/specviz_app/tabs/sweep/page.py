"""The Sweep tab. It connects the form, the work and the views."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QVBoxLayout

from specviz.errors import SpecvizError
from specviz.replay.replay import Replay
from specviz.scene.sweeps import CHARTS
from specviz.sweep.files.write_export import write_export
from specviz.sweep.judging.verdict import Recommendation, verdict
from specviz.sweep.results import LIVE_RUN_NOTES, Results
from specviz.sweeping import planned, with_permissions
from specviz.trace.events import Committed, Judged
from specviz.trace.settings import LOOKUP, NO_DRAFT
from specviz_app.tabs.sweep.charts import write_chart
from specviz_app.tabs.sweep.choices import AddDraftDialog
from specviz_app.tabs.sweep.costs_dialogs import CalculatedCostsDialog, TypedCostsDialog
from specviz_app.tabs.sweep.form import SweepForm
from specviz_app.tabs.sweep.recipes_dialog import RecipesDialog
from specviz_app.tabs.sweep.results import ResultsView
from specviz_app.tabs.sweep.verdict import CALCULATED, TYPED, RecommendationPanel
from specviz_app.tabs.sweep.work import SweepWork
from specviz_app.ui.page import Host, Page
from specviz_app.ui.preferences import LeftOff
from specviz_app.ui.storage import Storage
from specviz_app.ui.transport import add_action
from specviz_app.ui.views.theme import Theme
from specviz_resources import FIRST_SWEEP

_WELCOME = """<h2>Which draft should you deploy, and at what k?</h2>
<p>Choose the target, the drafts and the prompts above, and press <b>Run sweep</b>.
The first figures appear here when the target has answered the first prompt.</p>"""
_PAUSED = "The sweep is paused, with every finished prompt saved. To go on, press Resume in the Sweep tab."


def _round_is_decided(round_index: int, replay: Replay, cursor: int) -> bool:
    """Whether the cursor has reached that round's rejection, or its commit if it has no rejection."""
    event = replay.events[cursor - 1]
    is_rejection = isinstance(event, Judged) and not event.accepted
    in_that_round = (replay.round_of[cursor] or 0) >= round_index
    return in_that_round and (is_rejection or isinstance(event, Committed))


class SweepPage(Page):
    def __init__(self, host: Host, storage: Storage) -> None:
        super().__init__(host)
        self.work = SweepWork(host, storage, self)
        self.verdict: Recommendation | None = None
        self._shown: Results | None = None
        self._follows_verdict = True
        """Whether the view moves with the verdict. It stops once the user chooses a draft or a k."""
        self.form = SweepForm(host, self._first_draft())
        self.welcome = QLabel(_WELCOME, wordWrap=True, alignment=Qt.AlignmentFlag.AlignCenter)
        self.welcome.setObjectName("panel")
        self.panel = RecommendationPanel()
        self.view = ResultsView()
        self.costs_dialog = TypedCostsDialog(self)
        self.calculated_dialog = CalculatedCostsDialog(self)
        self.recipes_dialog = RecipesDialog(self)
        self.draft_dialog = AddDraftDialog(self)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(5)
        column.addWidget(self.form)
        column.addWidget(self.welcome, 1)
        column.addWidget(self.panel)
        column.addWidget(self.view, 1)
        self._connect()
        self.work.open_first()
        self._refresh()

    def _connect(self) -> None:
        attempt = self.host.attempt
        panel = self.panel
        self.work.changed.connect(self._refresh)
        self.form.submitted.connect(lambda: attempt(self.start))
        self.view.category_changed.connect(self._refresh)
        self.view.run_chosen.connect(self._step_through)
        self.view.chosen.connect(self._stop_following)
        panel.source.activated.connect(self._source_chosen)
        panel.engines.clicked.connect(self._show_recipes)
        panel.resume.clicked.connect(lambda: attempt(self.work.resume))
        panel.add.clicked.connect(self.draft_dialog.open)
        self.draft_dialog.accepted.connect(lambda: attempt(self._add_draft))
        for dialog in (self.costs_dialog, self.calculated_dialog):
            dialog.finished.connect(partial(self._priced, dialog))
        add_action(panel.exports, "Every figure, as CSV or JSON…", lambda: attempt(self._export_figures))
        for name, text in CHARTS.items():
            export_chart = partial(self._export_chart, name)
            add_action(panel.exports, f"{text}…", partial(attempt, export_chart))

    def _first_draft(self) -> str:
        try:
            draft = self.host.settings().draft
        except SpecvizError:
            return LOOKUP
        return LOOKUP if draft in (NO_DRAFT, "") else draft

    @property
    def results(self) -> Results | None:
        return self.work.results

    @property
    def noun(self) -> str:  # type: ignore[override]
        return "sweep" if self._has_whole_log else ""

    @property
    def _has_whole_log(self) -> bool:
        """Whether there is a sweep that can be saved and added to. An export cannot be."""
        return self.results is not None and not self.results.totals_only

    @property
    def form_fields(self) -> frozenset[str]:
        return frozenset({"target", "tree", "rule"})

    def title(self) -> str:
        path = self.own_file()
        return path.name if path else super().title()

    def own_file(self) -> Path | None:
        return None if self.work.path == FIRST_SWEEP else self.work.path

    def inputs(self) -> Sequence[Path]:
        return [path for path in (self.form.path, self.work.path) if path]

    def open(self, path: Path) -> None:
        self.work.open(path)

    def save(self, path: Path) -> None:
        self.work.save(path)

    def left_off(self) -> LeftOff | None:
        path = self.own_file()
        return LeftOff(str(path)) if path else None

    def resume(self, place: LeftOff) -> None:
        self.open(Path(place.path))

    def set_theme(self, theme: Theme) -> None:
        super().set_theme(theme)
        self._refresh()

    def set_presenting(self, on: bool) -> None:
        self.form.setVisible(not on)

    def start(self) -> None:
        if not self.work.running:
            settings = replace(self.host.settings(), temperature=self.form.temperature.value())
            ks = range(1, self.form.most_k.value() + 1)
            self.work.start(planned(settings, self.form.drafts(), ks, self.form.prompt_set()))

    def _add_draft(self) -> None:
        self.work.resume([self.draft_dialog.box.model_name])

    def _refresh(self) -> None:
        results = self.results
        theme = self.theme
        running = bool(self.work.running)
        showing = bool(results and results.rows())
        self.form.run.setEnabled(not running)
        self.welcome.setFont(theme.font(17))
        self.welcome.setVisible(not showing)
        self.panel.setVisible(showing)
        self.view.setVisible(showing)
        self.commands_changed.emit()
        if not (results and showing):
            return
        if results is not self._shown:
            self._shown = results
            self._follows_verdict = True
            self.recipes_dialog.hide()
        category = self.view.category if self.view.category in results.categories else None
        self.verdict = verdict(results, results.price, category)
        best = self.verdict.best if self.verdict and self._follows_verdict else None
        self.view.show_results(results, best, theme)
        is_example = self.work.path == FIRST_SWEEP
        self.panel.show_verdict(results, self.verdict, self.view.category, theme, example=is_example)
        can_go_on = self._has_whole_log and not running
        self.panel.resume.setVisible(can_go_on and not results.complete)
        self.panel.add.setEnabled(can_go_on)

    def _step_through(self, place: int, draft: str, k: int, round_index: int | None) -> None:
        """Opens a live run of one prompt in the Step tab, and goes to that round if one is given."""

        def step() -> None:
            results = self.results
            assert results
            run = results.run_of(results.swept[place], draft, k)
            (settings,) = with_permissions([run], self.host.settings())
            caveats = []
            if self.work.running:
                caveats.append(_PAUSED)
            if note := LIVE_RUN_NOTES.get(results.infos[draft].method):
                caveats.append(note)
            goal = None if round_index is None else partial(_round_is_decided, round_index)
            self.host.step_through(settings, " ".join(caveats) or None, goal)

        self.host.attempt(step)

    def _stop_following(self) -> None:
        self._follows_verdict = False

    def _source_chosen(self, source: int) -> None:
        assert self.results
        if source in (TYPED, CALCULATED):
            dialog = self.costs_dialog if source == TYPED else self.calculated_dialog
            dialog.ask_about(self.results)
            dialog.open()
        else:
            self._follows_verdict = True
            self.work.price(None)

    def _priced(self, dialog: TypedCostsDialog | CalculatedCostsDialog, accepted: int) -> None:
        if accepted:
            self._follows_verdict = True
            self.work.price(dialog.costs())
        self._refresh()

    def _show_recipes(self) -> None:
        if self.results and self.verdict:
            best = self.verdict.best
            self.recipes_dialog.show_choice(self.results, best.draft, best.k, self.theme)
            self.recipes_dialog.show()

    def _export_figures(self) -> None:
        assert self.results
        if path := self.host.ask_to_save("Export the sweep", "sweep.csv", "CSV (*.csv);;JSON (*.json)"):
            write_export(path, self.results, self.results.price)

    def _export_chart(self, name: str) -> None:
        file_types = "SVG, PDF or PNG (*.svg *.pdf *.png)"
        if path := self.host.ask_to_save("Export the chart", f"{name}.svg", file_types):
            assert self.view.subject
            write_chart(path, self.view.subject, name)
