"""The bar chart of p, q and the residual at the selected position."""

from collections.abc import Iterator, Sequence

from specviz.replay.chart import ChartRow, chart_note, chart_rows, logit_lengths, prefix_text
from specviz.replay.frame import Frame
from specviz.replay.prose.wording import percent_text, probability_text
from specviz.replay.replay import PROMPT
from specviz.replay.reported import reported
from specviz.scene.core.canvas import LEFT, RIGHT, Canvas, Rect
from specviz.scene.core.colours import MARKS
from specviz.scene.core.text import paragraph
from specviz.trace.header import NOT_REPORTED

BAR = "chart/bar/"
"""How the key of each bar starts."""
_TOP, _NOTE, _MOST_ROWS, _FEW_ROWS = 44, 34, 10, 5
_LOGITS_NOTE = (
    "Only the gaps between one model's logits matter, so each model's highest is drawn full length."
)

_Bar = tuple[str, float, str]
"""A role, a length from 0 to 1, and its number."""


def bars_scene(canvas: Canvas, rect: Rect, frame: Frame, *, detail: bool, logits: bool = False) -> None:
    replay, column, logits = frame.replay, frame.column, logits and detail
    if replay.header.server:
        _reported(canvas, rect, frame)
        return
    prefix = column.context[-3:] if column.position else ()
    words = [token for token in prefix if token != PROMPT]
    title = "Odds for the first token" if prefix else "What comes next?"
    if words:
        title = f"Odds after “{prefix_text(replay, words).removeprefix('…' * (PROMPT in prefix))}”"
    canvas.text("chart/title", rect.row(0, 21), title, "text", 15, LEFT, bold=True, smallest=12)
    area = Rect(rect.x, rect.y + _TOP, rect.w, rect.h - _TOP - _NOTE * detail)
    slots = max(3, min(_MOST_ROWS if detail else _FEW_ROWS, int(area.h / (27 if detail else 33))))
    # Logits do not add up, so they have no row for the others.
    rows = (
        chart_rows(replay, column, slots)[:-1]
        if logits
        else chart_rows(replay, column, slots - 1, detail=detail)
    )
    if not rows:
        paragraph(
            canvas,
            "chart/empty",
            rect.below(rect.y + 24),
            ("Each model's odds will show here.",),
            14,
            ink="muted",
        )
        return
    if detail:
        note = _LOGITS_NOTE if logits else chart_note(replay, column)
        paragraph(canvas, "chart/note", rect.below(area.bottom + 2), (note,), 12, ink="muted")

    table = list(_logit_bars(rows) if logits else _probability_bars(rows, detail))
    lossy = rows[0].emitted is not None
    _legend(
        canvas,
        rect.row(22, 18),
        {role for bars in table for role, _, _ in bars},
        detail and not logits,
        lossy,
    )
    third = any(role == "residual" for bars in table for role, _, _ in bars)
    names, number = min(120, area.w * 0.32), 52 if logits else 40
    free = max(20, area.w - names - number * (1 + third))
    # What a lossy rule emits is there to be compared with p, so it shares p's scale. The residual does not.
    unit = free * (1 if not third else 0.5 if lossy else 0.68)
    step = min(area.h / slots, 44)
    for index, (row, bars) in enumerate(zip(rows, table, strict=True)):
        key, line = f"chart/row/{row.token}", area.row(index * step, step - 1)
        canvas.box(key, line, f"{row.fate}/12" if row.fate else "", tip=_describe(row), when=(0, 0.3))
        name = Rect(line.x + 18 * bool(row.fate), line.y, names - 6 - 18 * bool(row.fate), line.h)
        if row.fate:
            canvas.text(f"{key}/mark", line.inset(3), MARKS[row.fate], f"{row.fate}/ink", 14, LEFT, bold=True)
        ink = "muted" if row.token is None else "text"
        canvas.text(
            f"{key}/name", name, row.label, ink, 15, RIGHT, bold=bool(row.fate), smallest=10, when=(0, 0.3)
        )
        paired, thick = sum(role != "residual" for role, _, _ in bars) > 1, min(15, step * 0.4)
        for role, length, text in bars:
            x, scale = (names + unit + number, free - unit) if role == "residual" else (names, unit)
            offset = {"target": -thick - 0.5, "draft": 0.5}.get(role) if paired else None
            bar = Rect(
                line.x + x,
                line.y + line.h / 2 + (-thick / 2 if offset is None else offset),
                length * scale,
                thick,
            )
            canvas.box(f"{BAR}{role}/{row.token}", bar, role, source=bar._replace(w=0), when=(0, 0.5))
            label = Rect(bar.right + 3, bar.y, 70, bar.h)
            canvas.text(
                f"{key}/{role}", label, text, f"{role}/ink", 12 if detail else 13, LEFT, when=(0, 0.5)
            )


def _reported(canvas: Canvas, rect: Rect, frame: Frame) -> None:
    """A server gives no odds, so their place says what it does give."""
    title, facts = reported(frame)
    canvas.text("chart/title", rect.row(0, 21), title, "text", 15, LEFT, bold=True, smallest=12)
    step = min(30, (rect.h - 26) / len(facts))
    for number, (name, value) in enumerate(facts):
        row, ink = rect.row(26 + number * step, step), "muted" if value == NOT_REPORTED else "text"
        words = row._replace(w=row.w - canvas.measure(value, 14, True) - 6)
        canvas.text(f"chart/fact/{number}", words, name, ink, 14, LEFT, smallest=11)
        canvas.text(
            f"chart/fact/{number}/value", row, value, ink, 14, RIGHT, bold=ink == "text", when=(0, 0.3)
        )


def _probability_bars(rows: Sequence[ChartRow], detail: bool) -> Iterator[list[_Bar]]:
    spelt = probability_text if detail else percent_text
    for row in rows:
        third = (row.residual if row.emitted is None else row.emitted) or None
        values = {"target": row.target, "draft": row.draft, "residual": third}
        yield [(role, value, spelt(value)) for role, value in values.items() if value is not None]


def _logit_bars(rows: Sequence[ChartRow]) -> Iterator[list[_Bar]]:
    for row, lengths in zip(rows, logit_lengths(rows), strict=True):
        entries = zip(("target", "draft"), lengths, (row.target_logit, row.draft_logit), strict=True)
        yield [
            (role, length, "−∞" if logit is None else f"{logit:.2f}".replace("-", "−"))
            for role, length, logit in entries
            if length is not None
        ]


def _legend(canvas: Canvas, rect: Rect, roles: set[str], letters: bool, lossy: bool) -> None:
    names = {"target": "target" + " p" * letters, "draft": "draft" + " q" * letters}
    x = rect.x
    for role, name in (names | {"residual": "emitted" if lossy else "residual"}).items():
        if role in roles:
            width, term = canvas.measure(name, 13, False), "" if name == "emitted" else role
            canvas.box(f"chart/key/{role}", Rect(x, rect.y + 3, 12, 12), role, radius=2)
            canvas.text(
                f"chart/key/{role}/name",
                Rect(x + 16, rect.y, width, rect.h),
                name,
                "muted",
                13,
                LEFT,
                term=term,
            )
            x += width + 30


def _describe(row: ChartRow) -> str:
    values = {
        "target p": row.target,
        "draft q": row.draft,
        "residual": row.residual,
        "emitted": row.emitted,
        "target logit": row.target_logit,
        "draft logit": row.draft_logit,
    }
    name = "every other token" if row.token is None else f"{row.label}  (id {row.token})"
    return "\n".join([name, *(f"{key} = {value:.5g}" for key, value in values.items() if value is not None)])
