"""The Sweep tab. It starts the work and keeps its results; the views draw them."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from threading import Event as Flag
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QVBoxLayout

from specviz.analysis.prompts.prompt import Prompt
from specviz.analysis.sweep.costs import Costs
from specviz.analysis.sweep.report import write_report
from specviz.analysis.sweep.results import LIVE_RUN_NOTES, Results, problem_text
from specviz.analysis.sweep.runner import sweep
from specviz.analysis.sweep.updates import Failed, Skipped, Swept, Update
from specviz.analysis.sweep.verdict import Recommendation, verdict
from specviz.errors import SpecvizError
from specviz.models.progress import Progress, Report
from specviz.trace.settings import LOOKUP, NO_DRAFT, Settings
from specviz_app.shell.page import Host, Page
from specviz_app.sweep.dialogs import EnginesDialog, TypedCostsDialog
from specviz_app.sweep.form import SweepForm
from specviz_app.sweep.results import ResultsView
from specviz_app.sweep.verdict import MEASURED, TYPED, VerdictPanel
from specviz_app.views.theme import Theme

if TYPE_CHECKING:
    from specviz.engine import LoadedLane

_WELCOME = """<h2>Which draft should you deploy, and at what k?</h2>
<p><b>1.</b> Choose the target and the drafts above. The draft <i>lookup</i> needs no model.</p>
<p><b>2.</b> Choose prompts like the ones that you will serve: the bundled set, or a file of your own.</p>
<p><b>3.</b> Press <b>Run sweep</b>.</p>
<p>The target answers each prompt once, and every draft is scored along that answer for every k.
Results appear after the first prompt, and Cancel keeps them.</p>"""
_WAITING = """<h2>The sweep is under way</h2>
<p>The first figures appear here when the target has answered the first prompt.</p>"""


def _work(
    drafts: Sequence[str],
    prompts: Sequence[Prompt],
    ks: Sequence[int],
    loaded: Sequence["LoadedLane | SpecvizError"],
    report: Report,
    cancel: Flag,
) -> Iterator[Update]:
    lanes = dict(zip(drafts, loaded, strict=True))
    return sweep(lanes, prompts, ks, lambda *progress: report(Progress(*progress)), cancel)


class SweepPage(Page):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.results: Results | None = None
        """Those on show. They give way only when a new sweep has finished a prompt."""
        self.verdict: Recommendation | None = None
        self._running: Results | None = None
        self._typed: Costs | None = None
        self._follows_verdict = True
        self.form = SweepForm(host, self._first_draft())
        self.welcome = QLabel(_WELCOME, wordWrap=True, alignment=Qt.AlignmentFlag.AlignVCenter)
        self.welcome.setObjectName("panel")
        self.panel, self.view = VerdictPanel(), ResultsView()
        self.costs_dialog, self.engines_dialog = TypedCostsDialog(self), EnginesDialog(self)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(5)
        for widget, stretch in ((self.form, 0), (self.welcome, 1), (self.panel, 0), (self.view, 1)):
            column.addWidget(widget, stretch)

        self.form.submitted.connect(self.start)
        self.view.category_changed.connect(self._refresh)
        self.view.run_chosen.connect(self._step_through)
        self.view.slider.valueChanged.connect(self._slider_moved)
        self.panel.source.activated.connect(self._source_chosen)
        self.panel.engines.clicked.connect(self._show_engines)
        self.panel.export.clicked.connect(self._export)
        self.costs_dialog.finished.connect(self._costs_typed)
        self._refresh()

    def _first_draft(self) -> str:
        try:
            draft = self.host.settings().draft
        except SpecvizError:
            return LOOKUP
        return LOOKUP if draft == NO_DRAFT else draft

    @property
    def form_fields(self) -> frozenset[str]:
        return frozenset({"target", "tree", "rule", "temperature"})

    @property
    def costs(self) -> Costs | None:
        return self._typed or (self.results.costs if self.results else None)

    def set_theme(self, theme: Theme) -> None:
        super().set_theme(theme)
        self._refresh()

    def set_presenting(self, on: bool) -> None:
        self.form.setVisible(not on)

    def start(self) -> None:
        if self._running:
            return
        from specviz.engine import sweep_lanes

        drafts, ks = self.form.drafts(), list(range(1, self.form.most_k.value() + 1))
        try:
            chosen = self.form.prompt_set()
            named, ks = sweep_lanes(replace(self.host.settings(), prompt=chosen.prompts[0].text), drafts, ks)
            drafts, lanes = list(named), list(named.values())
            self._running = results = Results(lanes[0], drafts, ks, len(chosen.prompts))
        except SpecvizError as error:
            self.host.show_error(str(error))
            return
        results.remarks += chosen.notes
        self._refresh()
        work = partial(_work, drafts, chosen.prompts, ks)
        self.host.perform(lanes, work, partial(self._receive, results), self._finished)

    def _receive(self, results: Results, update: Update) -> None:
        results.add(update)
        if isinstance(update, Swept) and results is not self.results:
            self.results, self._follows_verdict = results, True
            self.engines_dialog.hide()
            self.costs_dialog.ask_about(results.drafts)
            if self._typed and not set(results.drafts) <= {NO_DRAFT, *self._typed.drafts}:
                self._typed = None
        # Costs come just before the prompt that they were timed on.
        if results is self.results and not isinstance(update, Costs):
            self._refresh()

    def _finished(self) -> None:
        results, self._running = self._running, None
        self._refresh()
        problems: list[Failed | Skipped] = [*results.failed, *results.skipped] if results else []
        if problems:
            more = f" ({len(problems) - 1} more: see the verdict's notes and the Prompts table.)" * (
                len(problems) > 1
            )
            self.host.show_error(problem_text(problems[0]) + more)

    def _refresh(self) -> None:
        results, theme = self.results, self.theme
        showing = bool(results and results.rows())
        self.form.run.setEnabled(not self._running)
        self.welcome.setText(_WAITING if self._running else _WELCOME)
        self.welcome.setFont(theme.font(17))
        self.welcome.setContentsMargins(theme.px(150), 0, theme.px(150), 0)
        self.welcome.setVisible(not showing)
        self.panel.setVisible(showing)
        self.view.setVisible(showing)
        if not (results and showing):
            return
        self.panel.source.setCurrentIndex(TYPED if self._typed else MEASURED)
        follows = self._follows_verdict
        self.view.show_results(results, self.costs, theme)
        self.verdict = verdict(results, self.costs, self.view.category)
        self.panel.show_verdict(results, self.verdict, self.view.category, results.notes(), theme)
        if self.verdict and follows:
            self.view.slider.setValue(self.verdict.best.k)
        self._follows_verdict = follows

    def inputs(self) -> Sequence[Path]:
        return [self.form.path] if self.form.path else []

    def _step_through(self, settings: Settings, draft: str) -> None:
        assert self.results
        assert self.results.began
        self.host.step_through(settings, LIVE_RUN_NOTES.get(self.results.began.methods[draft]))

    def _slider_moved(self) -> None:
        self._follows_verdict = False

    def _source_chosen(self, source: int) -> None:
        if source == TYPED:
            self.costs_dialog.open()
        else:
            self._typed, self._follows_verdict = None, True
            self._refresh()

    def _costs_typed(self, accepted: int) -> None:
        if accepted:
            self._typed, self._follows_verdict = self.costs_dialog.costs(), True
        self._refresh()

    def _show_engines(self) -> None:
        if self.results and self.verdict:
            self.engines_dialog.show_choice(
                self.results, self.verdict.best.draft, self.verdict.best.k, self.theme
            )
            self.engines_dialog.show()

    def _export(self) -> None:
        path = self.host.ask_to_save("Export the sweep", "sweep.csv", "CSV (*.csv);;JSON (*.json)")
        try:
            if path and self.results:
                write_report(path, self.results, self.costs)
        except SpecvizError as error:
            self.host.show_error(str(error))
