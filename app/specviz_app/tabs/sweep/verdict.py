"""The panel that shows the verdict, and chooses the costs that it rests on."""

from PySide6.QtWidgets import QComboBox, QMenu

from specviz.options import sampling_in_brief
from specviz.replay.prose.wording import counted, short_name
from specviz.sweep.judging.verdict import Recommendation
from specviz.sweep.results import Results
from specviz_app.tabs.sweep.controls import add_field, button
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Line, Panel, Paragraph

MEASURED, TYPED, CALCULATED = range(3)
"""The items of the Costs box."""
_LOOKS = {"pays": ("accepted", "✓"), "too close": ("text", "≈"), "loses": ("rejected", "✕")}
"""The colour and the mark of each outcome."""
_FLAGGED_LOOK = ("rejected", "⚠")


class RecommendationPanel(Panel):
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
        *,
        example: bool,
    ) -> None:
        """`example` is whether this is the bundled sweep."""
        self.source.setCurrentIndex(_source_of_costs(results))
        title = "A RECORDED EXAMPLE" if example else "VERDICT"
        self.title.show_text(" · ".join([title, *_about(results, category)]), theme)
        self._show_headline(results, found, theme)
        self.reason.show_text(found.reason if found else "", theme)
        self.basis.show_text(found.basis if found else "", theme)
        self._show_notes(results, theme)
        self.engines.setEnabled(found is not None)

    def _show_headline(self, results: Results, found: Recommendation | None, theme: Theme) -> None:
        if not found:
            text = "No verdict: it takes a draft, and the cost of a pass."
            self.headline.show_text(text, theme, role="muted", bold=True)
            return
        role, mark = _FLAGGED_LOOK if results.flag else _LOOKS[found.outcome]
        self.headline.show_text(f"{mark} {found.headline}", theme, role=role, bold=True)

    def _show_notes(self, results: Results, theme: Theme) -> None:
        """If any of the notes is a caution, they all show as a warning."""
        has_cautions = bool(results.cautions())
        self.notes.setVisible(not has_cautions)
        self.warnings.setVisible(has_cautions)
        text = " ".join(results.notes())
        if has_cautions:
            self.warnings.show_text(f"⚠ {text}", theme)
        else:
            self.notes.show_text(text, theme)


def _source_of_costs(results: Results) -> int:
    if not results.other_costs:
        return MEASURED
    return CALCULATED if results.other_costs.calculated_for else TYPED


def _about(results: Results, category: str | None) -> list[str]:
    """Says in a few words each what was swept."""
    done = len(results.places(category))
    if category is not None:
        prompts = f"{category} only, {counted(done, 'prompt')}"
    elif done == results.planned:
        prompts = counted(done, "prompt")
    else:
        prompts = f"{done} of {results.planned} prompts"
    settings = results.settings
    about = [short_name(settings.target), prompts, results.rule.title, sampling_in_brief(settings)]
    if settings.min_confidence:
        about.append(f"drafts end below {settings.min_confidence:g}")
    return about
