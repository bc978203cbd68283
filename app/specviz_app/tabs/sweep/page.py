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
from specviz.sweep.files.read_export import ExportedResults
from specviz.sweep.files.write_export import write_export
from specviz.sweep.judging.verdict import Recommendation, verdict
from specviz.sweep.results import LIVE_RUN_NOTES, Results
from specviz.sweeping import planned, with_permissions
from specviz.trace.events import Committed, Judged
from specviz.trace.settings import LOOKUP, NO_DRAFT
from specviz_app.tabs.sweep.choices import AddDraftDialog
from specviz_app.tabs.sweep.dialogs import CalculatedCostsDialog, EnginesDialog, TypedCostsDialog
from specviz_app.tabs.sweep.figures import write_chart
from specviz_app.tabs.sweep.form import SweepForm
from specviz_app.tabs.sweep.results import ResultsView
from specviz_app.tabs.sweep.verdict import CALCULATED, TYPED, VerdictPanel
from specviz_app.tabs.sweep.work import SweepWork
from specviz_app.ui.page import Host, Page
from specviz_app.ui.preferences import LeftOff
from specviz_app.ui.storage import Storage
from specviz_app.ui.transport import add_action
from specviz_app.ui.views.theme import Theme
from specviz_resources import FIRST_SWEEP

_EMPTY = """<h2>Which draft should you deploy, and at what k?</h2>
<p>Choose the target, the drafts and the prompts above, and press <b>Run sweep</b>.
The first figures appear here when the target has answered the first prompt.</p>"""
_PAUSED = "The sweep is paused, with every finished prompt saved. To go on, press Resume in the Sweep tab."


def _judged(index: int, replay: Replay, cursor: int) -> bool:
    """At that round's rejection, or if it has none, at its commit."""
    event = replay.events[cursor - 1]
    over = isinstance(event, Committed) or (isinstance(event, Judged) and not event.accepted)
    return over and (replay.round_of[cursor] or 0) >= index


class SweepPage(Page):
    def __init__(self, host: Host, storage: Storage) -> None:
        super().__init__(host)
        self.work = SweepWork(host, storage, self)
        self.verdict: Recommendation | None = None
        self._shown: Results | None = None
        self._follows_verdict = True
        self.form = SweepForm(host, self._first_draft())
        self.welcome = QLabel(_EMPTY, wordWrap=True, alignment=Qt.AlignmentFlag.AlignCenter)
        self.welcome.setObjectName("panel")
        self.panel, self.view = VerdictPanel(), ResultsView()
        self.costs_dialog, self.calculated_dialog = TypedCostsDialog(self), CalculatedCostsDialog(self)
        self.engines_dialog, self.draft_dialog = EnginesDialog(self), AddDraftDialog(self)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(5)
        for widget, stretch in ((self.form, 0), (self.welcome, 1), (self.panel, 0), (self.view, 1)):
            column.addWidget(widget, stretch)
        self._connect()
        self.work.open_first()
        self._refresh()

    def _connect(self) -> None:
        attempt, panel = self.host.attempt, self.panel
        self.work.changed.connect(self._refresh)
        self.form.submitted.connect(lambda: attempt(self.start))
        self.view.category_changed.connect(self._refresh)
        self.view.run_chosen.connect(self._step_through)
        self.view.chosen.connect(self._stop_following)
        panel.source.activated.connect(self._source_chosen)
        panel.engines.clicked.connect(self._show_engines)
        panel.resume.clicked.connect(lambda: attempt(self.work.resume))
        panel.add.clicked.connect(self.draft_dialog.open)
        self.draft_dialog.accepted.connect(
            lambda: attempt(partial(self.work.resume, [self.draft_dialog.box.model_name]))
        )
        for dialog in (self.costs_dialog, self.calculated_dialog):
            dialog.finished.connect(partial(self._priced, dialog))
        for name, text in {"": "Every figure, as CSV or JSON", **CHARTS}.items():
            add_action(panel.exports, f"{text}…", partial(attempt, partial(self._export, name)))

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
        return "" if not self.results or isinstance(self.results, ExportedResults) else "sweep"

    @property
    def form_fields(self) -> frozenset[str]:
        return frozenset({"target", "tree", "rule"})

    def title(self) -> str:
        return path.name if (path := self.own_file()) else super().title()

    def own_file(self) -> Path | None:
        return None if self.work.path == FIRST_SWEEP else self.work.path

    def inputs(self) -> Sequence[Path]:
        return [*filter(None, [self.form.path, self.work.path])]

    def open(self, path: Path) -> None:
        self.work.open(path)

    def save(self, path: Path) -> None:
        self.work.save(path)

    def left_off(self) -> LeftOff | None:
        return LeftOff(str(path)) if (path := self.own_file()) else None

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

    def _refresh(self) -> None:
        results, theme, running = self.results, self.theme, bool(self.work.running)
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
            self._shown, self._follows_verdict = results, True
            self.engines_dialog.hide()
        category = self.view.category if self.view.category in results.categories else None
        self.verdict = verdict(results, results.price, category)
        best = self.verdict.best if self.verdict and self._follows_verdict else None
        self.view.show_results(results, best, theme)
        self.panel.show_verdict(
            results, self.verdict, self.view.category, theme, self.work.path == FIRST_SWEEP
        )
        self.panel.resume.setVisible(bool(self.noun) and not (running or results.complete))
        self.panel.add.setEnabled(bool(self.noun) and not running)

    def _step_through(self, place: int, draft: str, k: int, index: int | None) -> None:
        def step() -> None:
            assert self.results
            results, pause = self.results, _PAUSED * bool(self.work.running)
            (settings,) = with_permissions(
                [results.run_of(results.swept[place], draft, k)], self.host.settings()
            )
            caveat = " ".join(filter(None, [pause, LIVE_RUN_NOTES.get(results.infos[draft].method)]))
            self.host.step_through(
                settings, caveat or None, None if index is None else partial(_judged, index)
            )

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
        self._follows_verdict = self._follows_verdict or bool(accepted)
        if accepted:
            self.work.price(dialog.costs())
        self._refresh()

    def _show_engines(self) -> None:
        if self.results and self.verdict:
            self.engines_dialog.show_choice(
                self.results, self.verdict.best.draft, self.verdict.best.k, self.theme
            )
            self.engines_dialog.show()

    def _export(self, chart: str) -> None:
        assert self.results
        if not chart:
            if path := self.host.ask_to_save("Export the sweep", "sweep.csv", "CSV (*.csv);;JSON (*.json)"):
                write_export(path, self.results, self.results.price)
        elif path := self.host.ask_to_save(
            "Export the chart", f"{chart}.svg", "SVG, PDF or PNG (*.svg *.pdf *.png)"
        ):
            assert self.view.subject
            write_chart(path, self.view.subject, chart)
