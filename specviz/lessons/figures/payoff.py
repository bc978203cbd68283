"""Sliders for α, k, the draft's cost and the batch, and the speed-up that they give."""

from specviz.lessons.figures.board import Board, Control, columns, left_of, right_of, rows
from specviz.lessons.figures.controls import slider, speedup_chart
from specviz.lessons.format import MAX_K
from specviz.lessons.payoff import MOST_USERS, Payoff
from specviz.scene.core.canvas import LEFT, Rect

_SLIDERS = (
    ("alpha", "α: chance to keep a guess", "accepted", 0, 100),
    ("k", "k: guesses in a round", "draft", 1, MAX_K),
    ("draft_cost", "Cost of a draft pass", "draft", 0, 100),
    ("batch", "Batch, on the measured CPU", "target", 1, MOST_USERS),
)
_TERMS = (
    ("tokens", "a round", "accepted", "÷ ("),
    ("drafting", "in plain passes", "draft", "+"),
    ("checking", "in plain passes", "target", ") ="),
)


def payoff_scene(board: Board, rect: Rect, picture: Payoff) -> None:
    summed, charted, batched = (part not in board.omitted for part in ("formula", "chart", "batch"))
    sliders = _SLIDERS[: 3 + batched]
    if board.narrow:
        formula, chart = rect.row(0, 70), rect.row(80 * summed, 180)
        controls = rect.row(80 * summed + 190 * charted, 66 * len(sliders) + 48 * batched)
    else:
        controls, results = left_of(rect, rect.w * 0.35), right_of(rect, rect.w * 0.38)
        chart, formula = results.row(0, results.h - 140 * summed), results.below(results.bottom - 126)
        formula = formula if charted else results.inset(0, results.h / 2 - 63)
    size, bands = (
        15 if board.narrow else 23,
        rows(controls.row(0, controls.h - 48 * batched), len(sliders), 8),
    )
    for band, (name, title, role, low, high) in zip(bands, sliders, strict=True):
        band = band.inset(0, band.h / 2 - 2 * size)
        board.part(name, band._replace(h=controls.bottom - band.y) if name == "batch" else band)
        slider(board, band, name, title, role, low, high, size)
    if batched:
        _switch(board, controls.below(controls.bottom - 44).inset(6), size)
    if charted:
        speedup_chart(board, chart, "Predicted speed-up for each k", "k", range(1, MAX_K + 1))
    if summed:
        _formula(board, formula)


def _switch(board: Board, line: Rect, size: float) -> None:
    title = "Checking costs just 1 plain pass"
    tick = Rect(line.x, line.y + (line.h - size - 6) / 2, size + 6, size + 6)
    board.label("free/tick", tick, "", "text", size, bold=True, line="text", weight=2, radius=4)
    board.bind("free/tick", text="free_checking text")
    board.label("free/title", right_of(line, tick.w + 10), title, "text", size, LEFT)
    board.controls.append(Control("switch", "free_checking", title, line))


def _formula(board: Board, rect: Rect) -> None:
    board.part("formula", rect)
    board.box("formula", rect, "muted/7", radius=8)
    size, gap = (20, 22) if board.narrow else (38, 52)
    cells = columns(rect.inset(6, 8), len(_TERMS) + 1, gap)
    figure, line = size * 1.35, size * 0.7
    for cell, (name, unit, role, sign) in zip(cells, _TERMS, strict=False):
        board.reading(f"formula/{name}", cell.row(0, figure), name, role, size)
        board.label(
            f"formula/{name}/name",
            cell.row(figure, line + 6),
            name,
            role,
            14 if board.narrow else 22,
            bold=True,
        )
        between = Rect(cell.right - gap / 2, cell.y, 2 * gap, figure)
        board.label(f"formula/{name}/sign", between, sign, "text", size - 6)
        if not board.narrow:
            board.label(f"formula/{name}/unit", cell.row(figure + line + 4, 22), unit, "muted", 17)
    board.reading("formula/speedup", cells[-1].row(0, figure), "speedup", "text", size, ink="verdict ink")
    below = cells[-1].row(figure, line + 6)
    board.reading("formula/verdict", below, "verdict", "text", 14 if board.narrow else 22, ink="verdict ink")
