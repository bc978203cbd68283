"""Sliders, options and a chart of speed-ups, each of which follows a picture's readings."""

from collections.abc import Sequence

from specviz.lessons.figures.board import Board, Control, columns, left_of, right_of
from specviz.scene.core.canvas import LEFT, RIGHT, Rect


def slider(
    board: Board, rect: Rect, name: str, title: str, role: str, low: int, high: int, size: float
) -> None:
    top = rect.row(0, rect.h / 2).inset(6)
    width = min(top.w - 3.2 * size, board.measure(title, size, False))
    board.label(f"{name}/title", left_of(top, width), title, "text", size, LEFT)
    board.reading(f"{name}/value", right_of(top, width + size / 2), f"{name} text", role, size + 1, LEFT)
    track = rect.below(top.bottom).inset(20)
    rail, unit = track.row(track.h / 2 - 4, 8), track.w / (high - low)
    board.box(f"{name}/rail", rail, "line", radius=4)
    board.box(f"{name}/filled", rail._replace(w=-low * unit), role, radius=4)
    board.bind(f"{name}/filled", {name: Rect(0, 0, unit, 0)})
    knob = Rect(rail.x - low * unit - 12, rail.y - 8, 24, 24)
    board.box(f"{name}/knob", knob, "panel", "text", weight=3, radius=12)
    board.bind(f"{name}/knob", {name: Rect(unit, 0, 0, 0)})
    board.controls.append(Control("across", name, title, track, low, high, 5 if high == 100 else 1))


def options(board: Board, rect: Rect, name: str, title: str, texts: Sequence[str], size: float) -> None:
    widths = [board.measure(text, size, False) + 22 for text in texts]
    x, unit = rect.x, (rect.w + 4) / sum(widths)
    for index, (text, width) in enumerate(zip(texts, widths, strict=True)):
        key, cell = f"{name}/{index}", Rect(x, rect.y, width * unit - 4, rect.h)
        board.label(key, cell, text, "text", size, line="muted", radius=6)
        board.bind(key, fill=f"{name}{index} fill", ink=f"{name}{index} ink")
        board.controls.append(Control("option", name, f"{title}: {text}", cell, index))
        x += width * unit


def speedup_chart(board: Board, rect: Rect, title: str, axis: str, names: Sequence[object]) -> None:
    board.part("chart", rect)
    size, side = (13, 40) if board.narrow else (19, 76)
    board.label("chart/title", rect.row(0, size + 10).inset(6), title, "text", size + 2, LEFT, bold=True)
    plot = Rect(rect.x + side, rect.y + 2 * size + 16, rect.w - side - 4, rect.h - 3 * size - 26)
    up, foot = Rect(0, -plot.h, 0, 0), plot.row(plot.h, 0)
    margin = Rect(rect.x, foot.y, side - 6, size + 8)
    board.label("chart/axis", margin, axis, "muted", size, RIGHT)
    board.label(
        "chart/plain",
        margin.moved(0, -margin.h / 2),
        "1×" if board.narrow else "plain 1×",
        "muted",
        size,
        RIGHT,
    )
    board.bind("chart/plain", {"level": up})
    gap = 2 if board.narrow else 8
    for index, (slot, name) in enumerate(zip(columns(foot, len(names), gap), names, strict=True)):
        key, bar = f"chart/{index}", f"bar{index}"
        board.box(key, slot, radius=2)
        board.bind(key, {bar: up._replace(h=plot.h)}, fill=f"{bar} fill")
        board.label(f"{key}/value", slot.row(-size - 5, size + 3).inset(-gap / 2), "", "text", size)
        board.bind(f"{key}/value", {f"{bar} lift": up}, text=f"{bar} text", ink=f"{bar} ink")
        board.label(f"{key}/name", slot.row(0, size + 8), str(name), "muted", size)
    board.box("chart/level", foot.row(-0.75, 1.5), "text")
    board.bind("chart/level", {"level": up})
