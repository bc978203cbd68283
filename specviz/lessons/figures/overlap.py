"""Bars of p and q to drag, and how the kept guesses and the corrections add back up to p."""

from typing import Any

from specviz.lessons.figures.board import Board, Control, columns, left_of, right_of, rows
from specviz.lessons.figures.words import words
from specviz.lessons.overlap import Overlap
from specviz.scene.core.canvas import RIGHT, Rect

_CHARTS = (
    ("kept", "kept", "", "✓ Guesses kept", "accepted", "the overlap of p and q"),
    ("residual", "corrected", "+", "↻ Corrections", "correction", "the residual: p − q"),
    ("written", "written", "=", "What is written", "text", "the blue outline is p"),
)


class _Chart:
    """Upright bars, each as tall as a reading in hundredths."""

    def __init__(self, board: Board, key: str, rect: Rect, labels: tuple[str, ...], gap: float) -> None:
        self.board, self.key, self.size = board, key, 15 if board.narrow else 22
        line = self.size + 8
        self.title, self.base = rect.row(0, line), rect.bottom - 3 * line - 12 * board.narrow
        self.total = rect.row(self.base - rect.y + line + 4, line)
        self.note = rect.below(self.total.bottom)
        self.unit = (self.base - rect.y - 2 * line - 4) / 100
        self.slots = columns(Rect(rect.x, self.base, rect.w, 0).inset(gap / 2), len(labels), gap)
        board.box(f"{key}/axis", Rect(rect.x + 2, self.base, rect.w - 4, 1.5), "muted")
        for token, (slot, label) in enumerate(zip(self.slots, labels, strict=True)):
            board.label(f"{key}/{token}/name", slot.row(2, line).inset(-gap / 2), label, "text", self.size)

    def bar(self, key: str, foot: Rect, name: str, on: str = "", **look: Any) -> None:
        self.board.box(f"{self.key}/{key}", foot, **look)
        below = {on: Rect(0, -self.unit, 0, 0)} if on else {}
        self.board.bind(f"{self.key}/{key}", {name: Rect(0, -self.unit, 0, self.unit), **below})

    def value(self, foot: Rect, name: str, role: str) -> None:
        key, size = f"{self.key}/{name}/text", self.size - 2
        self.board.label(key, foot.row(-size - 10, size + 4).inset(-2), "", role, size, bold=True)
        self.board.bind(key, {name: Rect(0, -self.unit, 0, 0)}, text=f"{name} text")


def overlap_scene(board: Board, rect: Rect, picture: Overlap) -> None:
    labels, sign = picture.labels, 14 if board.narrow else 38
    shown = [chart for chart in _CHARTS if chart[0] not in board.omitted]
    count = len(shown) or 1
    if not board.narrow:
        # The first charts have the room of those that are still to come.
        share = (0.7, 0.5, 0.4, 0.34)[len(shown)]
        models = left_of(rect, rect.w * share).moved(0 if shown else rect.w * (1 - share) / 2, 0)
        charts = columns(right_of(rect, rect.w * (share + 0.025)), count, sign)
    elif len(labels) <= 3:
        models, charts = rect.row(0, 260), columns(rect.row(262, 260), count, sign)
    else:
        models, charts = rect.row(0, 260), rows(right_of(rect.row(262, 268 * count - 8), sign), count, 8)
    _models(board, models, labels)
    for area, (part, reading, operator, title, role, meaning) in zip(charts, shown, strict=False):
        board.part(part, area.inset(-sign / 2 + 2).moved(-sign / 2 + 2, 0) if operator else area)
        chart = _Chart(board, part, area, labels, 4 if board.narrow else 12)
        board.label(f"{part}/title", chart.title, title, role, chart.size, bold=True)
        if operator:
            between = Rect(area.x - sign + 4, area.y + area.h * 0.4, sign - 3, 40)
            board.label(f"{part}/sign", between, operator, "text", sign - 2, bold=True)
        board.reading(f"{part}/total", chart.total, reading, role, chart.size + 3)
        words(board, f"{part}/meaning", chart.note, meaning, chart.size - 3, "muted", 0.5)
        for token, slot in enumerate(chart.slots):
            _sum(chart, part, token, slot)
            chart.value(slot, f"{reading}{token}", role)


def _models(board: Board, rect: Rect, labels: tuple[str, ...]) -> None:
    chart = _Chart(board, "models", rect, labels, 20 if len(labels) <= 4 else 6)
    board.part("models", rect._replace(h=chart.total.y - rect.y))
    board.part("chances", rect.below(chart.total.y))
    board.legend("models/key", chart.title, [("target", "target p"), ("draft", "draft q")], 21)
    board.label("models/hint", chart.title.inset(6), "↕ drag", "muted", chart.size - 2, RIGHT)
    note = "chance to keep: p ÷ q, at most 100%"
    board.label("chances/note", chart.note.row(0, chart.size + 4), note, "muted", chart.size - 3)
    for token, slot in enumerate(chart.slots):
        for half, model, letter in zip(columns(slot, 2, 2), ("target", "draft"), "pq", strict=True):
            name, track = f"{model}{token}", half.row(-100 * chart.unit, 100 * chart.unit)
            board.box(f"models/{name}/track", track, "muted/6")
            chart.bar(name, half, name, fill=model)
            board.box(f"models/{name}/grip", Rect(half.middle - 12, half.y - 4, 24, 8), "text", radius=4)
            board.bind(f"models/{name}/grip", {name: Rect(0, -chart.unit, 0, 0)})
            chart.value(half, name, model)
            label = f"{model} {letter} of {labels[token]}, in %"
            board.controls.append(Control("upright", name, label, track, 0, 100, 5))
        cell = slot._replace(y=chart.total.y, h=chart.total.h)
        board.reading(f"chances/{token}", cell, f"chance{token}", "accepted", chart.size + 3)


def _sum(chart: _Chart, part: str, token: int, slot: Rect) -> None:
    kept, corrected = f"kept{token}", f"corrected{token}"
    if part == "kept":
        chart.bar(
            f"{token}/guessed",
            slot.inset(1).moved(0, 0.5),
            f"draft{token}",
            line="rejected",
            dashed=True,
            weight=1.5,
        )
        mark = f"kept/{token}/lost"
        chart.board.label(mark, slot.row(2, chart.size), "", "rejected", chart.size - 2, bold=True)
        chart.board.bind(mark, {f"draft{token}": Rect(0, -chart.unit, 0, 0)}, text=f"lost{token} text")
    if part != "residual":
        chart.bar(kept, slot, kept, fill="accepted")
    if part != "kept":
        chart.bar(corrected, slot, corrected, kept * (part == "written"), fill="correction")
    if part == "written":
        outline = slot.inset(-2).row(-3, 4)
        chart.bar(f"{token}/p", outline, f"target{token}", line="target", weight=3)
