"""The verdict, with whose costs it rests on."""

from html import escape

from PySide6.QtWidgets import QComboBox, QMenu

from specviz.replay.prose.wording import counted, short_name
from specviz.sweep.judging.verdict import Recommendation
from specviz.sweep.results import Results
from specviz_app.tabs.sweep.form import add_field, button
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Line, Panel, Paragraph

MEASURED, TYPED, CALCULATED = range(3)
_LOOKS = {"pays": ("accepted", "✓"), "too close": ("text", "≈"), "loses": ("rejected", "✕")}
"""The colour and the mark of each outcome."""


class VerdictPanel(Panel):
    def __init__(self) -> None:
        super().__init__("Recommendation", title_stretches=True)
        self.headline = Paragraph(size=20, lines=1)
        self.reason = Line(size=13, stretches=True)
        self.basis = Line(size=13, role="muted", stretches=True)
        self.notes = Line(size=13, role="muted", stretches=True)
        self.warnings = Line(size=13, role="rejected", bold=True, stretches=True)
        self.source = QComboBox()
        self.source.setToolTip("Acceptance carries over to another engine; our timings do not")
        self.source.addItems(["as swept", "typed for my engine…", "calculated for a machine…"])
        self.resume = button("Resume", "Go on from the last finished prompt", small=True)
        self.resume.setProperty("primary", True)
        self.add = button("Add a draft…", "Try one more, without running the others again", small=True)
        self.engines = button("Engine settings…", "For llama.cpp, vLLM, transformers and mlx-lm", small=True)
        self.export = button(
            "Export", "Every figure as CSV or JSON, or one chart as SVG, PDF or PNG", small=True
        )
        self.exports = QMenu(self)
        self.export.setMenu(self.exports)
        self.export.setStyleSheet("padding-right: 18px")
        self.header.setSpacing(6)
        self.header.addWidget(self.title, 1)
        self.header.addWidget(self.resume)
        self.header.addWidget(self.add)
        add_field(self.header, "Costs", self.source)
        self.header.addWidget(self.engines)
        self.header.addWidget(self.export)
        self.body.setSpacing(0)
        for widget in (self.headline, self.reason, self.basis, self.notes, self.warnings):
            self.body.addWidget(widget)

    def show_verdict(
        self,
        results: Results,
        found: Recommendation | None,
        category: str | None,
        theme: Theme,
        example: bool,
    ) -> None:
        other = results.other_costs
        self.source.setCurrentIndex(MEASURED if not other else CALCULATED if other.calculated_for else TYPED)
        settings, done = results.settings, len(results.swept)
        prompts = (
            counted(done, "prompt") if done == results.planned else f"{done} of {results.planned} prompts"
        )
        if category is not None:
            prompts = f"{category} only, {counted(len(results.within(category)), 'prompt')}"
        about = [short_name(settings.target), prompts, results.rule.title, f"temp. {settings.temperature:g}"]
        if settings.min_confidence:
            about.append(f"drafts end below {settings.min_confidence:g}")
        self.title.show_text(" · ".join(["A RECORDED EXAMPLE" if example else "VERDICT", *about]), theme)

        role, text = "muted", "No verdict: it takes a draft, and the cost of a pass."
        if found:
            role, mark = _LOOKS[found.outcome]
            if results.flag:
                role, mark = "rejected", "⚠"
            text = f"{mark} {found.headline}"
        self.headline.show_html(f'<b style="color: {theme.ink(role).name()}">{escape(text)}</b>', theme)
        self.reason.show_text(found.reason if found else "", theme)
        self.basis.show_text(found.basis if found else "", theme)
        grave, notes = bool(results.cautions()), results.notes()
        self.notes.setVisible(not grave)
        self.warnings.setVisible(grave)
        (self.warnings if grave else self.notes).show_text("⚠ " * grave + " ".join(notes), theme)
        self.engines.setEnabled(found is not None)
