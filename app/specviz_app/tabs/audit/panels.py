"""The Audit tab's three panels. Each shows a scene from `specviz.scene.audit`."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QPushButton

from specviz.auditing.findings import Findings, SequenceOdds
from specviz.auditing.tally import Bin, tally
from specviz.replay.prose.evidence import ordinal
from specviz.scene.audit import (
    VERDICT_HEIGHT,
    Verdict,
    histogram_scene,
    no_verdict,
    sequence_name,
    sequences_scene,
    sequences_shown,
    verdict_scene,
)
from specviz_app.ui.views.scene_view import MARGIN, SceneView
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Legend, Line, Panel

_SEQUENCES_LEGEND = (("target", "the target alone"), ("residual", "draft, target and rule"))
_SAMPLES_LEGEND = (("residual", "bar: share of the runs"), ("target", "line: p, with the range of luck"))
_FEW_RUNS = 100


class VerdictPanel(Panel):
    def __init__(self) -> None:
        super().__init__("Verdict")
        self.shown = no_verdict("", "")
        self.view = SceneView("Verdict")
        self.body.addWidget(self.view)

    def show_verdict(self, verdict: Verdict, theme: Theme) -> None:
        self.shown = verdict
        self.view.setFixedHeight(theme.px(VERDICT_HEIGHT + 2 * MARGIN))
        self.view.setAccessibleName(verdict.headline)
        self.view.show_scene(partial(verdict_scene, verdict=verdict), theme, words=verdict.spoken)


class _ChartPanel(Panel):
    """A chart under a title and a legend."""

    def __init__(self, name: str, chart_name: str) -> None:
        super().__init__(name, title_stretches=True)
        self.legend = Legend(stretches=True)
        self.view = SceneView(chart_name)
        self.header.addWidget(self.title, 1)
        self.body.addWidget(self.legend)
        self.body.addWidget(self.view, 1)

    def _show_empty(self, title: str, theme: Theme) -> None:
        self.title.show_text(title, theme)
        self.legend.show_entries((), theme)
        self.view.show_scene(lambda canvas, rect: None, theme)


class SequencesPanel(_ChartPanel):
    def __init__(self) -> None:
        super().__init__(
            "Distribution of sequences", "Chance of each sequence, under the target alone and under the rule"
        )
        self.rows: list[SequenceOdds] = []

    def show_findings(self, findings: Findings | None, theme: Theme) -> None:
        if findings is None:
            self.rows = []
            self._show_empty("ALL SEQUENCES", theme)
            return
        charted = findings.shown
        title = f"THE FIRST {charted.case.k + 1} TOKENS, {'EXACTLY' if charted.exact else 'SAMPLED'}"
        if charted is not findings:
            title += ", ON THE TABLE"
        self.title.show_text(title, theme)
        self.legend.show_entries(_SEQUENCES_LEGEND, theme)
        self.rows = sequences_shown(charted, self.view.area.h)
        words = "; ".join(
            f"{sequence_name(charted, row)}: {row.target:.4f}, {row.emitted:.4f}" for row in self.rows
        )
        self.view.show_scene(partial(sequences_scene, findings=charted), theme, words=words)


class SamplesPanel(_ChartPanel):
    def __init__(self) -> None:
        super().__init__("Sampled tokens", "Histogram of sampled tokens")
        self.bins: list[Bin] = []
        self.step_button = QPushButton("Step")
        self.play_button = QPushButton("Play")
        for button in (self.step_button, self.play_button):
            button.setProperty("small", True)
            self.header.addWidget(button)
        self.comment = Line(size=14, stretches=True)
        self.body.addWidget(self.comment)

    def show_nothing(self, theme: Theme) -> None:
        self.bins = []
        self.comment.show_text("", theme)
        self._show_empty("SAMPLED TOKENS", theme)

    def show_samples(self, findings: Findings, position: int, tokens: Sequence[int], theme: Theme) -> None:
        """`tokens` are what the rule wrote at `position`, in one run after another."""
        target = findings.target_probs(position)
        self.bins = tally(findings.case.labels, target, tokens)
        runs = "1 RUN" if len(tokens) == 1 else f"{len(tokens):,} RUNS"
        self.title.show_text(f"THE {ordinal(position + 1).upper()} TOKEN, IN {runs}", theme)
        self.legend.show_entries(_SAMPLES_LEGEND, theme)
        self.comment.show_text(_comment(len(tokens), self.bins), theme)
        highest = max(*target, *findings.token_probs(position))
        words = "; ".join(f"{each.label}: {each.share:.3f}, p {each.target:.3f}" for each in self.bins)
        self.view.show_scene(partial(histogram_scene, bins=self.bins, highest=highest), theme, words=words)


def _comment(runs: int, bins: Sequence[Bin]) -> str:
    if any(each.astray for each in bins):
        return "✕ marks a bar that is further from p than luck explains."
    if runs < _FEW_RUNS:
        return "A few runs prove nothing: watch the bars settle."
    return "Every bar is within luck of p. The range narrows as the runs add up."
