"""A sweep's charts: for a panel of the window, or each alone with all that a paper's reader needs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

from specviz.errors import SpecvizError
from specviz.replay.prose.wording import counted, short_name
from specviz.scene.core import charts as plots
from specviz.scene.core.canvas import LEFT, Canvas, Rect
from specviz.scene.core.text import paragraph
from specviz.sweep.intervals import Ratio
from specviz.sweep.judging.verdict import short_names, verdict
from specviz.sweep.results import Misses, Results
from specviz.sweep.rows import Row
from specviz.sweep.trail import miss_text

CHARTS = {
    "speed": "Speed-up against k",
    "tokens": "Tokens per target pass against k",
    "positions": "Acceptance by position in the round",
    "rejections": "Commonest rejections",
}
PAPER = Rect(0, 0, 560, 420)
"""The size of a chart that is exported alone."""
_MARGIN_X, _MARGIN_Y = 14, 10
_TITLE_HEIGHT = 22
_KEY_TOP = 26
_GAP_BELOW_KEY = 6
_GAP_ABOVE_CAPTION = 8
_MOST_CAPTION_HEIGHT = 112
_CAPTION_SIZE = 11
_AXIS_NAME_HEIGHT = 18
_Y_AXIS_WIDTH = 46
_ROLES_AND_MARKS = (
    ("draft", "●"),
    ("target", "■"),
    ("correction", "▲"),
    ("accepted", "◆"),
    ("rejected", "▼"),
    ("muted", "○"),
)
_MOST_MISSES = 12


class DraftStyle(NamedTuple):
    """How the charts and the tables show one draft."""

    name: str
    role: str
    """The role whose colour it has."""
    mark: str

    @property
    def label(self) -> str:
        return f"{self.mark} {self.name}"


@dataclass(frozen=True)
class Subject:
    """What the charts show of a sweep. Its methods take the name of a chart, which is a key of `CHARTS`."""

    results: Results
    k: int
    draft: str
    """The draft whose rejections are shown."""
    category: str | None = None

    @classmethod
    def at_verdict(cls, results: Results) -> "Subject":
        """Chooses the draft and k of the verdict, or the last row's if there is no verdict."""
        if not results.rows():
            raise SpecvizError("This sweep has no finished prompt, so there is nothing to show.")
        found = verdict(results, results.price)
        row = found.best if found else results.rows()[-1]
        return cls(results, row.k, row.draft)

    @cached_property
    def styles(self) -> dict[str, DraftStyle]:
        names = short_names(self.results.drafts)
        return {
            draft: DraftStyle(names[draft], role, mark)
            for draft, (role, mark) in zip(names, cycle(_ROLES_AND_MARKS), strict=False)
        }

    @cached_property
    def misses(self) -> Misses:
        return self.results.misses(self.draft, self.k, self.category, most=_MOST_MISSES)

    def series(self, name: str) -> list[plots.Series]:
        """Returns a line of the chart for each draft."""
        rows = self.results.rows(self.category)
        if name == "positions":
            return [
                plots.Series(*self.styles[row.draft], dict(enumerate(row.by_position, 1)))
                for row in rows
                if row.k == self.k
            ]

        def point(row: Row) -> Ratio:
            return row.speedup(self.results.price) if name == "speed" else row.tokens_per_pass

        return [
            plots.Series(*style, {row.k: point(row) for row in rows if row.draft == draft})
            for draft, style in self.styles.items()
        ]

    def title(self, name: str) -> str:
        results = self.results
        titles = {
            "speed": self._speed_title(),
            "tokens": "Tokens per target pass",
            "positions": f"Accepted, by position (k = {self.k})",
            "rejections": f"Commonest rejections (k = {self.k})",
        }
        parts = [titles[name]]
        if results.flag:
            parts.append(results.flag)
        if results.shortfall():
            parts.append("partial")
        if any(row.method == "estimate" for row in results.rows()):
            parts.append("estimate")
        return " · ".join(parts)

    def _speed_title(self) -> str:
        costs = self.results.price
        if costs and costs.engine:
            return "Measured speed-up"
        if costs and costs.calculated_for:
            return "Calculated speed-up"
        if costs and not costs.measured:
            return "Forecast speed-up, your costs"
        return "Forecast speed-up"

    def caption(self, name: str) -> str:
        results = self.results
        settings = results.settings
        prompts = counted(len(results.places(self.category)), "prompt")
        if self.category:
            prompts += f" ({self.category})"
        sampling = f"{results.rule.title}, temperature {settings.temperature:g}"
        sentences = [f"Target {short_name(settings.target)}; {sampling}; {prompts}."]
        if shortfall := results.shortfall():
            sentences.append(shortfall)
        if results.changes:
            sentences.append(results.changes.in_words())
        sentences.append(self.misses_in_words() if name == "rejections" else "Whiskers: 95% intervals.")
        found = verdict(results, results.price, self.category) if name == "speed" else None
        if found and found.basis:
            sentences.append(found.basis)
        return " ".join(sentences)

    def misses_in_words(self) -> str:
        return f"Guess → the target's token, of {counted(self.misses.total, 'rejection')}. A dot is a space."


def chart(canvas: Canvas, rect: Rect, subject: Subject, name: str, marked: int | None = None) -> None:
    """Draws one of `CHARTS`, without its title. `marked` is a k, or the rank of a rejection."""
    if name == "rejections":
        bars = [(miss_text(miss), count) for miss, count in subject.misses.commonest]
        plots.ranked(canvas, rect, bars, marked)
        canvas.text("none", rect, "" if bars else "No rejection is on record.", "muted")
        return
    series = subject.series(name)
    ks = subject.results.ks
    if name == "positions":
        plots.lines(canvas, rect, series, range(1, subject.k + 1), unit="%", marked=marked, x_name="guess")
    elif name == "speed":
        plots.lines(canvas, rect, series, ks, unit="×", par="1× is plain decoding", marked=marked, x_name="k")
    else:
        plots.lines(canvas, rect, series, ks, marked=marked, x_name="k")


def chart_on_paper(canvas: Canvas, subject: Subject, name: str) -> None:
    """Draws one chart on `PAPER`, with its title, key and caption."""
    if name not in CHARTS:
        raise SpecvizError(f"A sweep has no chart “{name}”. Choose one of {', '.join(CHARTS)}.")
    canvas.box("paper", PAPER, "panel")
    rect = PAPER.inset(_MARGIN_X, _MARGIN_Y)
    title_rect = rect.row(0, _TITLE_HEIGHT)
    canvas.text("title", title_rect, subject.title(name), "text", 17, LEFT, bold=True, smallest=12)

    drafts = [subject.draft] if name == "rejections" else subject.styles
    key_entries = [plots.Series(*subject.styles[draft], {}) for draft in drafts]
    top = plots.key(canvas, rect.below(rect.y + _KEY_TOP), key_entries, 13) + _GAP_BELOW_KEY
    bottom = _draw_caption(canvas, rect, subject.caption(name)) - _GAP_ABOVE_CAPTION

    if name != "rejections":
        bottom -= _AXIS_NAME_HEIGHT
        axis_name = (
            "Position of the guess in its round" if name == "positions" else "k, the guesses in a round"
        )
        axis_rect = Rect(rect.x + _Y_AXIS_WIDTH, bottom, rect.w - _Y_AXIS_WIDTH, _AXIS_NAME_HEIGHT)
        canvas.text("axis", axis_rect, axis_name, "text", 13)
    chart(canvas, Rect(rect.x, top, rect.w, bottom - top), subject, name)
    # The axis has its full name here, so the chart's short one is not needed.
    canvas.scene.pop("x/name", None)


def _draw_caption(canvas: Canvas, rect: Rect, caption: str) -> float:
    """Draws the caption at the foot of `rect`, and returns its top."""
    # It is laid out once on a scratch canvas, to learn its height.
    room = rect.row(0, _MOST_CAPTION_HEIGHT)
    height = paragraph(Canvas(canvas.measure), "caption", room, (caption,), _CAPTION_SIZE) - room.y
    at_foot = room.moved(0, rect.h - height)
    paragraph(canvas, "caption", at_foot, (caption,), _CAPTION_SIZE, ink="muted")
    return at_foot.y
