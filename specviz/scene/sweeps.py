"""A sweep's charts: for a panel of the window, or each alone with all that a paper's reader needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

from specviz.errors import SpecvizError
from specviz.replay.prose.wording import counted, short_name
from specviz.scene.core import charts as plots
from specviz.scene.core.canvas import LEFT, Canvas, Rect
from specviz.scene.core.text import paragraph
from specviz.sweep.intervals import Ratio
from specviz.sweep.judging.verdict import short_names, verdict
from specviz.sweep.misses import miss_text, misses
from specviz.sweep.results import Results
from specviz.sweep.rows import Row
from specviz.sweep.trail import Miss

CHARTS = {
    "speed": "Speed-up against k",
    "tokens": "Tokens per target pass against k",
    "positions": "Acceptance by position in the round",
    "rejections": "Commonest rejections",
}
PAPER = Rect(0, 0, 560, 420)
_STYLES = (
    ("draft", "●"),
    ("target", "■"),
    ("correction", "▲"),
    ("accepted", "◆"),
    ("rejected", "▼"),
    ("muted", "○"),
)
_MOST_MISSES = 12


@dataclass(frozen=True)
class Subject:
    """What the charts show of a sweep."""

    results: Results
    k: int
    draft: str
    """The one whose rejections are shown."""
    category: str | None = None

    @classmethod
    def at_verdict(cls, results: Results) -> "Subject":
        if not results.rows():
            raise SpecvizError("This sweep has no finished prompt, so there is nothing to show.")
        row = found.best if (found := verdict(results, results.price)) else results.rows()[-1]
        return cls(results, row.k, row.draft)

    @cached_property
    def styles(self) -> dict[str, tuple[str, str, str]]:
        """Each draft's short name, colour and mark."""
        names = short_names(self.results.drafts)
        return {draft: (names[draft], *style) for draft, style in zip(names, cycle(_STYLES), strict=False)}

    @cached_property
    def misses(self) -> tuple[list[tuple[Miss, int]], int]:
        return misses(self.results, self.draft, self.k, self.category, most=_MOST_MISSES)

    def series(self, chart: str) -> list[plots.Series]:
        rows, costs = self.results.rows(self.category), self.results.price
        if chart == "positions":
            chosen = (row for row in rows if row.k == self.k)
            return [
                plots.Series(*self.styles[row.draft], dict(enumerate(row.by_position, 1))) for row in chosen
            ]

        def figure(row: Row) -> Ratio:
            return row.speedup(costs) if chart == "speed" else row.tokens_per_pass

        return [
            plots.Series(*style, {row.k: figure(row) for row in rows if row.draft == draft})
            for draft, style in self.styles.items()
        ]

    def title(self, chart: str) -> str:
        costs, results = self.results.price, self.results
        speed = "Forecast speed-up" + ", your costs" * bool(costs and not costs.measured)
        if costs and (costs.engine or costs.calculated_for):
            speed = "Measured speed-up" if costs.engine else "Calculated speed-up"
        name = {
            "speed": speed,
            "tokens": "Tokens per target pass",
            "positions": f"Accepted, by position (k = {self.k})",
            "rejections": f"Commonest rejections (k = {self.k})",
        }[chart]
        estimate = any(row.method == "estimate" for row in results.rows())
        flags = [results.flag, "partial" if results.shortfall() else "", "estimate" if estimate else ""]
        return " · ".join([name, *filter(None, flags)])

    def caption(self, chart: str) -> str:
        results, costs = self.results, self.results.price
        prompts = counted(len(results.places(self.category)), "prompt")
        said: Sequence[str | None] = [
            f"Target {short_name(results.settings.target)}; {results.rule.title}, temperature "
            f"{results.settings.temperature:g}; {prompts}{f' ({self.category})' * bool(self.category)}.",
            results.shortfall(),
            results.changes.in_words() if results.changes else None,
            self.misses_in_words() if chart == "rejections" else "Whiskers: 95% intervals.",
        ]
        found = verdict(results, costs, self.category) if chart == "speed" else None
        return " ".join(filter(None, [*said, found.basis if found else None]))

    def misses_in_words(self) -> str:
        return f"Guess → the target's token, of {counted(self.misses[1], 'rejection')}. A dot is a space."


def chart(canvas: Canvas, rect: Rect, subject: Subject, name: str, marked: int | None = None) -> None:
    """`marked` is a k, or the rank of a rejection."""
    if name == "rejections":
        bars = [(miss_text(miss), count) for miss, count in subject.misses[0]]
        plots.ranked(canvas, rect, bars, marked)
        canvas.text("none", rect, "" if bars else "No rejection is on record.", "muted")
        return
    plots.lines(
        canvas,
        rect,
        subject.series(name),
        range(1, subject.k + 1) if name == "positions" else subject.results.ks,
        unit={"speed": "×", "positions": "%"}.get(name, ""),
        par="1× is plain decoding" * (name == "speed"),
        marked=marked,
        x_name="guess" if name == "positions" else "k",
    )


def figure(canvas: Canvas, subject: Subject, name: str) -> None:
    """One chart on `PAPER`, with its title, key and caption."""
    if name not in CHARTS:
        raise SpecvizError(f"A sweep has no chart “{name}”. Choose one of {', '.join(CHARTS)}.")
    canvas.box("paper", PAPER, "panel")
    rect, series = PAPER.inset(14, 10), subject.series("tokens")
    canvas.text("title", rect.row(0, 22), subject.title(name), "text", 17, LEFT, bold=True, smallest=12)
    shown = [
        one
        for draft, one in zip(subject.styles, series, strict=True)
        if name != "rejections" or draft == subject.draft
    ]
    top = plots.key(canvas, rect.below(rect.y + 26), shown, 13) + 6
    caption, scratch = (subject.caption(name),), Canvas(canvas.measure)
    height = paragraph(scratch, "caption", rect.row(0, 112), caption, 11, ink="muted") - rect.y
    paragraph(canvas, "caption", rect.row(rect.h - height, 112), caption, 11, ink="muted")
    body = rect.below(top)._replace(h=rect.bottom - height - top - 8)
    if name != "rejections":
        body = body._replace(h=body.h - 18)
        axis = "Position of the guess in its round" if name == "positions" else "k, the guesses in a round"
        canvas.text("axis", Rect(body.x + 46, body.bottom, body.w - 46, 18), axis, "text", 13)
    chart(canvas, body, subject, name)
    canvas.scene.pop("x/name", None)
