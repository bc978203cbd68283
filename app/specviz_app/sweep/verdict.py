"""The verdict, with whose costs it rests on."""

from html import escape

from PySide6.QtWidgets import QComboBox

from specviz.analysis.sweep.results import Results
from specviz.analysis.sweep.verdict import Recommendation
from specviz.replay.prose.wording import counted, short_name
from specviz_app.sweep.form import add_field, button
from specviz_app.views.theme import Theme
from specviz_app.views.widgets import Line, Panel, Paragraph

MEASURED, TYPED = 0, 1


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
        self.source.addItems(["measured here", "typed for my engine…"])
        self.engines = button("Engine settings…", "For llama.cpp, vLLM, transformers and mlx-lm", small=True)
        self.export = button("Export…", "Save every figure as CSV or JSON", small=True)
        self.header.setSpacing(6)
        self.header.addWidget(self.title, 1)
        add_field(self.header, "Pass costs", self.source)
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
        notes: list[str],
        theme: Theme,
    ) -> None:
        settings, done = results.settings, len(results.swept)
        prompts = (
            counted(done, "prompt") if done == results.planned else f"{done} of {results.planned} prompts"
        )
        if category is not None:
            prompts = f"{category} only, {counted(len(results.within(category)), 'prompt')}"
        about = [short_name(settings.target), prompts, results.rule.title, f"temp. {settings.temperature:g}"]
        if settings.min_confidence:
            about.append(f"drafts end below {settings.min_confidence:g}")
        self.title.show_text(" · ".join(["VERDICT", *about]), theme)

        role, text = "muted", "No verdict: it takes a draft, and the cost of a pass."
        if found:
            role = "accepted" if found.speculate and results.rule.lossless else "rejected"
            mark = "✕" if not found.speculate else "✓" if results.rule.lossless else "⚠"
            text = f"{mark} {found.headline}"
        self.headline.show_html(f'<b style="color: {theme.ink(role).name()}">{escape(text)}</b>', theme)
        self.reason.show_text(found.reason if found else "", theme)
        self.basis.show_text(found.basis if found else "", theme)
        problems = results.failed or results.skipped or results.warnings or results.repetition()
        grave = bool(problems or not results.rule.lossless)
        self.notes.setVisible(not grave)
        self.warnings.setVisible(grave)
        (self.warnings if grave else self.notes).show_text("⚠ " * grave + " ".join(notes), theme)
        self.engines.setEnabled(found is not None)
