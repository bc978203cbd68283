"""Choose a rule, p, q and k, and see whether the rule keeps the target's distribution."""

from collections.abc import Callable, Mapping
from math import ceil

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout

from specviz.auditing.picked import picked
from specviz.auditing.tally import tally
from specviz.errors import SpecvizError
from specviz.replay.prose.evidence import ordinal
from specviz_app.tabs.audit.form import CaseForm
from specviz_app.tabs.audit.histogram import Histogram
from specviz_app.tabs.audit.job import SAMPLES, Job
from specviz_app.tabs.audit.outcomes import SequenceChart
from specviz_app.tabs.audit.verdict import FindingsPanel
from specviz_app.ui.page import Host, Page
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Legend, Line, Panel

_STOPS = (0, 1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, SAMPLES)
_TICK_MS, _TYPING_MS = 40, 300
_GROWTH = 1.06
"""For each tick, which takes the histogram from one run to all of them in about six seconds."""


class AuditPage(Page):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.job: Job | None = None
        self.runs = 0.0
        """How many of the job's samples the histogram should show."""
        self.playing = False
        self._problem = self._origin = ""
        self._shown: tuple[object, ...] = ()
        self.form, self.verdict = CaseForm(), FindingsPanel()
        self.outcomes, self.histogram = SequenceChart(), Histogram()
        self.play_button, self.step_button = QPushButton("Play"), QPushButton("Step")
        self._exact = Panel("Distribution of sequences", title_stretches=True)
        self._sampled = Panel("Sampled tokens", title_stretches=True)
        self._legends = Legend(stretches=True), Legend(stretches=True)
        self.comment = Line(size=14, stretches=True)
        self._lay_out()

        self._ticker = QTimer(self, interval=_TICK_MS)
        self._ticker.timeout.connect(self._tick)
        self._typing = QTimer(self, interval=_TYPING_MS, singleShot=True)
        self._typing.timeout.connect(self.start)
        self.form.changed.connect(self._typing.start)
        self.form.pick.clicked.connect(self.use_selected_position)
        self.play_button.clicked.connect(self._toggle)
        self.step_button.clicked.connect(self._step)

    def _lay_out(self) -> None:
        charts = QHBoxLayout()
        parts = zip((self._exact, self._sampled), self._legends, (self.outcomes, self.histogram), strict=True)
        for panel, legend, chart in parts:
            panel.header.addWidget(panel.title, 1)
            panel.body.addWidget(legend)
            panel.body.addWidget(chart, 1)
            charts.addWidget(panel, 1)
        for button in (self.step_button, self.play_button):
            button.setProperty("small", True)
            self._sampled.header.addWidget(button)
        self._sampled.body.addWidget(self.comment)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.form)
        column.addWidget(self.verdict)
        column.addLayout(charts, 1)

    def set_theme(self, theme: Theme) -> None:
        super().set_theme(theme)
        self._tick()

    def commands(self) -> Mapping[str, Callable[[], object]]:
        if self.job is None or self.job.error:
            return {}
        if self.job.findings is None:
            return {"stop": self._stop}
        return {
            "play": self._toggle,
            "step": self._step,
            "back": lambda: self._go(max((stop for stop in _STOPS if stop < self.runs), default=0)),
            "start": lambda: self._go(0),
            "end": lambda: self._go(SAMPLES),
        }

    def start(self) -> None:
        self._drop_job("")
        try:
            self.job = Job(self.form.case())
            self.destroyed.connect(self.job.cancel.set)
        except SpecvizError as error:
            self._problem = str(error)
        self._origin = self.form.picked.description if self.form.picked else ""
        self._go(0, playing=True)

    def use_selected_position(self) -> None:
        frame = self.host.frame()
        try:
            position = picked(frame)
        except SpecvizError as error:
            self.host.show_error(str(error))
            return
        assert frame
        self.form.fill(position, frame.replay.header.settings)
        self.start()

    def showEvent(self, event: QShowEvent) -> None:
        self.form.list_rules()
        if self.job is None:
            self.start()
        self._tick()

    def hideEvent(self, event: QHideEvent) -> None:
        # An unseen audit would slow a live run, and spoil its timings.
        if self._typing.isActive() or (self.job and self.job.thread.is_alive()):
            self._drop_job("")
        self._ticker.stop()

    def _drop_job(self, reason: str) -> None:
        self._typing.stop()
        if self.job:
            self.job.cancel.set()
            self.destroyed.disconnect(self.job.cancel.set)
        self.job, self._problem = None, reason

    def _stop(self) -> None:
        self._drop_job("You stopped the audit. Change the case, or press Ctrl+Enter to run it again.")
        self._go(0)

    def _toggle(self) -> None:
        self._go(0 if self.runs >= SAMPLES else self.runs, playing=not self.playing)

    def _step(self) -> None:
        self._go(next((stop for stop in _STOPS if stop > self.runs), SAMPLES))

    def _go(self, runs: float, *, playing: bool = False) -> None:
        self.runs, self.playing = runs, playing
        self._tick()

    def _tick(self) -> None:
        job = self.job
        # Asked first: whatever the thread did before it ended is then drawn below.
        working = bool(job and job.thread.is_alive())
        if job and job.findings and self.playing:
            grown = min(max(self.runs * _GROWTH, self.runs + 0.3), max(self.runs, len(job.tokens)))
            self.runs = min(SAMPLES, grown if self.theme.motion else SAMPLES)
        self.playing = self.playing and bool(job and not job.error) and self.runs < SAMPLES
        if not (working or self.playing):
            self._ticker.stop()
        elif not self._ticker.isActive():
            self._ticker.start()
        self._show()

    def _show(self) -> None:
        job, theme = self.job, self.theme
        problem = job.error if job else self._problem
        findings = job.findings if job and not problem else None
        shown = (job, findings, problem, theme, self.playing)
        if shown != self._shown:
            self._shown = shown
            if findings:
                self.verdict.show_findings(findings, self._origin, theme)
            elif problem:
                self.verdict.show_message("No verdict", "muted", problem, theme)
            else:
                self.verdict.show_message("Auditing…", "muted", "Running the rule's own code.", theme)
            charted = findings and findings.shown
            self.outcomes.show_findings(charted, theme)
            title = "ALL SEQUENCES"
            if charted:
                title = f"THE FIRST {charted.case.k + 1} TOKENS, {'EXACTLY' if charted.exact else 'SAMPLED'}"
                title += "" if charted is findings else ", ON THE TABLE"
            self._exact.title.show_text(title, theme)
            entries = (
                [("target", "the target alone"), ("residual", "draft, target and rule")],
                [("residual", "bar: share of the runs"), ("target", "line: p, with the range of luck")],
            )
            for legend, named in zip(self._legends, entries, strict=True):
                legend.show_entries(named if findings else [], theme)
            self.play_button.setText("Pause" if self.playing and findings else "Play")
            for button in (self.play_button, self.step_button):
                button.setEnabled(findings is not None)
            self.commands_changed.emit()
        self._show_samples(job if findings else None)

    def _show_samples(self, job: Job | None) -> None:
        title, comment, bins, top = "SAMPLED TOKENS", "", [], 1.0
        if job and job.findings:
            tokens = job.tokens[: ceil(self.runs)]
            charted = job.findings.shown
            target = charted.target_probs(job.position)
            bins = tally(charted.case.labels, target, tokens)
            top = max(*target, *charted.token_probs(job.position))
            runs = "1 RUN" if len(tokens) == 1 else f"{len(tokens):,} RUNS"
            title = f"THE {ordinal(job.position + 1).upper()} TOKEN, IN {runs}"
            comment = _comment(len(tokens), any(each.astray for each in bins))
        self._sampled.title.show_text(title, self.theme)
        self.comment.show_text(comment, self.theme)
        self.histogram.show_bins(bins, self.theme, top=top)


def _comment(runs: int, astray: bool) -> str:
    if astray:
        return "✕ marks a bar that is further from p than luck explains."
    if runs < 100:
        return "A few runs prove nothing: watch the bars settle."
    return "Every bar is within luck of p. The range narrows as the runs add up."
