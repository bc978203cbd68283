"""The audit's three pictures: its verdict, the chance of each sequence, and a histogram of samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from specviz.auditing.findings import Findings, SequenceOdds
from specviz.auditing.tally import Bin
from specviz.replay.prose.wording import isolated
from specviz.scene.core.canvas import LEFT, RIGHT, Canvas, Rect
from specviz.scene.core.charts import Axes, grid_line
from specviz.scene.core.colours import MARKS
from specviz.scene.core.text import Span, Wording, height_of, plain, words

# The verdict.
_BADGE, _BADGE_PADDING = 48, 18
_HEADLINE, _MEANING, _METHOD = 56, 47, 52
VERDICT_HEIGHT = _HEADLINE + _MEANING + _METHOD
_FIGURE_GAP = 28
_FIGURE_VALUE, _FIGURE_NAME = 28, 20
_METHOD_SIZES = (13, 12, 11, 10)

# The table of sequences.
_HEAD, _FOOT = 20, 20
_ROW_LEAST, _ROW_MOST = 29, 44
_NUMBER_WIDTH = 68
_NAME_GAP = 12
_NAME_SHARE = 0.45
"""Names take at most this share of the width."""
_BAR_SHARE = 0.35
"""Each of a row's two bars takes this share of its height."""

# The histogram.
_Y_LABELS = 34
_ABOVE_BARS = 22
_TOKEN_LABEL, _TARGET_LABEL = 21, 20
_WIDEST_BIN = 190
_BAND_WIDTH, _BAR_WIDTH = 0.84, 0.5
"""These are shares of a bin's width."""
_LEVEL = 3
"""The thickness of the line at p."""


@dataclass(frozen=True)
class Verdict:
    headline: str
    role: str
    meaning: Wording
    figures: tuple[tuple[str, str], ...] = ()
    """Each is a value and its name."""
    method: tuple[str, ...] = ()
    """Each starts a line of small print."""

    @property
    def spoken(self) -> str:
        """All of it as one text, for a screen reader."""
        figures = [f"{name}: {value}." for value, name in self.figures]
        return " ".join([f"{self.headline}.", *figures, plain(self.meaning), *self.method])


def no_verdict(headline: str, reason: str) -> Verdict:
    return Verdict(headline, "muted", (Span(_one_line(reason)),))


def verdict_of(findings: Findings, origin: str) -> Verdict:
    """`origin` says which run p and q were taken from. It is empty if they were typed."""
    shown = findings.shown
    measure = f"(total variation, {shown.case.k + 1} tokens)"
    meaning = _one_line(f"{findings.meaning} {findings.remark}")
    if shown is findings:
        wording: Wording = (Span(meaning),)
        figures = [(findings.distance_text, f"distance from the target {measure}")]
        about = origin or f"The rule's own description: {findings.case.rule.info.promise}"
        method = [f"{findings.method} {findings.case.description}", about]
        if findings.only_raises:
            method = [findings.errors[0].message]
    else:
        before, table_name, after = meaning.partition(shown.case.name)
        wording = (Span(before), Span(table_name, bold=True), Span(after))
        figures = [
            (shown.distance_text, f"distance on the table {measure}"),
            (findings.distance_text, "on your p and q"),
        ]
        method = [f"{shown.method} The charts show the table.", shown.case.description]
    figures.append((findings.tokens_text, "tokens per round"))
    role = "accepted" if findings.lossless and not findings.errors else "rejected"
    headline = f"{MARKS[role]} {findings.headline}"
    return Verdict(headline, role, wording, tuple(figures), tuple(map(_one_line, method)))


def _one_line(text: str) -> str:
    """A plugin's error message may hold line breaks."""
    return " ".join(text.split())


def verdict_scene(canvas: Canvas, rect: Rect, verdict: Verdict) -> None:
    role = verdict.role
    badge = Rect(rect.x, rect.y, canvas.measure(verdict.headline, 26, True) + 2 * _BADGE_PADDING, _BADGE)
    canvas.label(
        "verdict/badge", badge, verdict.headline, role, 26, bold=True, fill=f"{role}/18", line=role, radius=8
    )

    x = badge.right + _FIGURE_GAP
    for number, (value, name) in enumerate(verdict.figures):
        width = max(canvas.measure(value, 24, True), canvas.measure(name, 14, False))
        top = Rect(x, rect.y, max(0, min(width, rect.right - x)), _FIGURE_VALUE)
        canvas.text(f"verdict/figure/{number}", top, value, "text", 24, LEFT, bold=True, smallest=14)
        canvas.label(f"verdict/figure/{number}/name", top.row(top.h, _FIGURE_NAME), name, "muted", 14, LEFT)
        x += width + _FIGURE_GAP

    words(canvas, "verdict/meaning", rect.row(_HEADLINE, _MEANING), verdict.meaning, 17)
    _small_print(canvas, rect.row(_HEADLINE + _MEANING, _METHOD), verdict.method)


def _small_print(canvas: Canvas, rect: Rect, texts: Sequence[str]) -> None:
    """Writes the texts under one another, at the largest size at which they all fit."""
    for size in _METHOD_SIZES:
        if sum(height_of((Span(text),), rect.w, size, canvas.measure) for text in texts) <= rect.h:
            break
    y = rect.y
    for number, text in enumerate(texts):
        y = words(canvas, f"verdict/method/{number}", rect.below(y), text, size, "muted")


def sequences_shown(findings: Findings, height: float) -> list[SequenceOdds]:
    """Returns the sequences that a table of this height has room for."""
    return findings.outcomes(max(1, int((height - _HEAD - _FOOT) / _ROW_LEAST)))


def sequence_name(findings: Findings, sequence: SequenceOdds) -> str:
    return " ".join(isolated(findings.case.labels[token]) for token in sequence.tokens)


def sequences_scene(canvas: Canvas, rect: Rect, findings: Findings) -> None:
    """Draws the chance of each sequence of k + 1 tokens, under the target alone and under the rule."""
    sequences = sequences_shown(findings, rect.h)
    names = [sequence_name(findings, sequence) for sequence in sequences]
    widest = max(canvas.measure(name, 15, False) for name in names)
    name_width = min(widest + _NAME_GAP, rect.w * _NAME_SHARE)
    full_length = max(0, rect.w - name_width - 3 * _NUMBER_WIDTH - _NAME_GAP / 2)
    likeliest = max(max(sequence.target, sequence.emitted) for sequence in sequences)
    height = min(_ROW_MOST, (rect.h - _HEAD - _FOOT) / len(sequences))

    headings = [("target", "target"), ("rule", "residual"), ("difference", "muted")]
    _numbers(canvas, "sequences/head", rect.row(0, _HEAD), headings, 12)
    for index, (sequence, name) in enumerate(zip(sequences, names, strict=True)):
        key = f"sequences/{index}"
        row = rect.row(_HEAD + index * height, height)
        canvas.box(f"{key}/line", row.row(0, 1), "line")
        canvas.text(f"{key}/name", row.left_part(name_width - _NAME_GAP), name, "text", 15, LEFT, smallest=10)
        thickness = round(height * _BAR_SHARE)
        upper = Rect(row.x + name_width, row.centre_y - thickness, full_length, thickness)
        lower = upper.moved(0, thickness + 1)
        canvas.box(f"{key}/target", upper.left_part(full_length * sequence.target / likeliest), "target")
        canvas.box(f"{key}/emitted", lower.left_part(full_length * sequence.emitted / likeliest), "residual")
        numbers = [
            (f"{sequence.target:.4f}", "target"),
            (f"{sequence.emitted:.4f}", "residual"),
            _difference(sequence, findings),
        ]
        _numbers(canvas, f"{key}/number", row, numbers, 14)

    note = findings.selection(len(sequences))
    if not findings.exact:
        note += " Sampled, so small differences are luck."
    canvas.text("sequences/note", rect.below(rect.bottom - _FOOT), note, "muted", 12, LEFT)


def _numbers(canvas: Canvas, key: str, row: Rect, cells: Sequence[tuple[str, str]], size: float) -> None:
    """Writes each text in its role's ink, in columns at the right end of the row."""
    columns = row.without_left(row.w - len(cells) * _NUMBER_WIDTH).columns(len(cells))
    for number, ((text, role), column) in enumerate(zip(cells, columns, strict=True)):
        canvas.label(f"{key}/{number}", column, text, role, size, RIGHT)


def _difference(sequence: SequenceOdds, findings: Findings) -> tuple[str, str]:
    """Returns how far the rule moved a sequence's chance, and the role that colours it."""
    gap = sequence.emitted - sequence.target
    if findings.exact and abs(gap) < 1e-12:
        return "= 0", "accepted"
    role = "muted" if findings.lossless else "rejected"
    return f"{gap:+.4f}".replace("-", "−"), role


def histogram_scene(canvas: Canvas, rect: Rect, bins: Sequence[Bin], highest: float) -> None:
    """Draws a bar for each token's share, a line at its p, and around that the range that luck explains.

    The scale reaches past `highest`, and not to the tallest bar, so that it holds still while bars move.
    """
    if not bins:
        return
    tenths = min(10, ceil(highest * 10 + 0.5))
    height = rect.h - _ABOVE_BARS - _TOKEN_LABEL - _TARGET_LABEL - 1
    axes = Axes(rect.without_left(_Y_LABELS).row(_ABOVE_BARS, height), 0, len(bins), tenths / 10)
    for tenth in range(0, tenths + 1, 1 if tenths <= 6 else 2):
        grid_line(canvas, axes, tenth / 10, f"{tenth / 10:g}", _Y_LABELS)
    for index, (shown, slot) in enumerate(zip(bins, axes.area.columns(len(bins)), strict=True)):
        _bin(canvas, f"bin/{index}", axes, slot, shown)


def _bin(canvas: Canvas, key: str, axes: Axes, slot: Rect, shown: Bin) -> None:
    def column(low: float, high: float, share_of_width: float) -> Rect:
        width = min(slot.w, _WIDEST_BIN) * share_of_width
        return Rect(slot.middle - width / 2, axes.y(high), width, axes.y(low) - axes.y(high))

    band = column(shown.low, shown.high, _BAND_WIDTH)
    bar = column(0, shown.share, _BAR_WIDTH)
    level = Rect(band.x, axes.y(shown.target) - _LEVEL / 2, band.w, _LEVEL)
    canvas.box(f"{key}/luck", band, "target/20")
    canvas.box(f"{key}/bar", bar, "residual")
    canvas.box(f"{key}/level", level, "target")

    # The number sits on its bar, unless the line at p would run through it.
    base = level.y if 0 < bar.y - level.centre_y < _ABOVE_BARS + 2 else bar.y
    share = _share_text(shown.share)
    ink = "residual/ink"
    if shown.astray:
        share = f"{MARKS['rejected']} {share}"
        ink = "rejected/ink"
    above = Rect(slot.x, base - _ABOVE_BARS, slot.w, _ABOVE_BARS - 2)
    canvas.text(f"{key}/share", above, share, ink, 16, bold=True, smallest=10)

    below = slot.row(slot.h + 3, _TOKEN_LABEL).inset(2)
    canvas.text(f"{key}/token", below, shown.label, "text", 16, bold=True, smallest=10)
    target = f"p {_share_text(shown.target)}"
    canvas.text(f"{key}/p", below.moved(0, _TARGET_LABEL), target, "target/ink", 14, smallest=10)


def _share_text(share: float) -> str:
    if share == 0:
        return "0"
    return "<.001" if share < 0.0005 else f"{share:.3f}"
