"""Attention masks: a row for each token of a pass, filled in blue where it can see another."""

from collections.abc import Collection, Sequence

from specviz.replay.frame import Frame
from specviz.replay.prose.wording import visible
from specviz.replay.replay import Place, prefix_after
from specviz.replay.rounds import RoundState
from specviz.scene.core.canvas import LEFT, RIGHT, Canvas, Rect

# The stage's small mask.
_TITLE_HEIGHT = 18
_NAMES_WIDTH = 52
_GAP = 4
_LARGEST_STEP = 22
_LEGIBLE_STEP = 11
"""Rows that are lower than this have no names."""
_MOST_ROWS = 65

# Every mask.
_CELL_GAP = 3
_CELL_RADIUS = 3
_SMALL_CELL = 18
"""In narrower cells, the gaps and the corners shrink in proportion."""
_NARROWEST_WORD = 38
_ROWS_START_BY = 0.6
"""The rows appear one after another, and all have begun by this point of a transition."""


def seen_from(state: RoundState, row: int) -> list[int]:
    """Returns the columns that a row sees: the text, and the guesses on the path to it."""
    return [0, *(prefix_after(guess.node) for guess in state.path_to(row))]


def mask_scene(canvas: Canvas, rect: Rect, frame: Frame) -> None:
    """Draws the mask of the frame's round, small enough to stand beside the stage."""
    state = frame.round
    assert state.index is not None
    heading = rect.row(0, _TITLE_HEIGHT)
    canvas.text(
        "mask/title", heading, "Mask: who sees whom", "text", 14, LEFT, bold=True, smallest=11, term="mask"
    )
    area = rect.below(heading.bottom + _GAP)
    count = min(_MOST_ROWS, len(state.nodes) + 1)
    named = min(area.w - _NAMES_WIDTH, area.h) / count >= _LEGIBLE_STEP
    grid = area.without_left(_NAMES_WIDTH) if named else area
    step = min(_LARGEST_STEP, grid.w / count, grid.h / count)
    square = Rect(grid.x, grid.y, step * count, step * count)
    canvas.box("mask/back", square, "muted/8", term="mask")
    lead = frame.column.lead
    focus = prefix_after(lead.node) if lead and not frame.column.extra else frame.selected
    lines = [square.row(row * step, step) for row in range(count)]
    for row, line in enumerate(lines):
        key = f"mask/{state.index}/{row}"
        canvas.box(key, line, "draft/22" if row == focus else "", place=Place(state.index, row))
        if named:
            label = visible(frame.replay.label(state.nodes[row - 1].token.id)) if row else "text"
            name = Rect(area.x, line.y, _NAMES_WIDTH - _GAP, step)
            canvas.text(f"{key}/name", name, label, "text", min(13, int(step)), RIGHT, smallest=9)
    inner = [line.inset(0, _shrunk(_CELL_GAP, step) / 2) for line in lines]
    mask = [seen_from(state, row) for row in range(count)]
    draw_mask(canvas, f"mask/{state.index}", inner, mask, count, focus=focus)


def draw_mask(
    canvas: Canvas,
    key: str,
    lines: Sequence[Rect],
    mask: Sequence[Collection[int]],
    count: int,
    *,
    focus: int | None = None,
    word_size: float = 0,
    unseen: str = "",
) -> None:
    """Draws `count` cells across each line. `mask` holds the columns that each row sees.

    With a `word_size`, each cell says whether it is seen, and the rows appear in turn. Without one, only the
    seen cells are drawn, since a large tree has thousands of the others.
    """
    for row, (line, seen) in enumerate(zip(lines, mask, strict=True)):
        pitch = line.w / count
        cells = line.columns(count, _shrunk(_CELL_GAP, pitch))
        radius = _shrunk(_CELL_RADIUS, pitch)
        fill = "draft" if row == focus else "target/75"
        if not word_size:
            for column in seen:
                canvas.box(f"{key}/{row}/{column}", cells[column], fill, radius=radius)
            continue
        start = _ROWS_START_BY * row / len(lines)
        when = (start, start + (1 - _ROWS_START_BY))
        for column, cell in enumerate(cells):
            name = f"{key}/{row}/{column}"
            if column in seen:
                word = "sees" if cell.w > _NARROWEST_WORD else "✓"
                canvas.label(name, cell, word, "panel", word_size, fill=fill, radius=radius, when=when)
            else:
                canvas.label(
                    name, cell, unseen, "muted", word_size, fill="muted/10", radius=radius, when=when
                )


def _shrunk(length: float, pitch: float) -> float:
    return length * min(1, pitch / _SMALL_CELL)


def column_names(canvas: Canvas, key: str, rect: Rect, names: Sequence[tuple[str, str]], size: float) -> None:
    """Draws a (name, role) over each column. Crowded names take the rectangle's two lines by turns."""
    cells = rect.row(0, rect.h / 2).columns(len(names), _CELL_GAP)
    crowded = any(canvas.measure(name, size - 2, False) > cells[0].w for name, _ in names)
    bounds = rect.inset(-_GAP)
    for index, (cell, (name, role)) in enumerate(zip(cells, names, strict=True)):
        if crowded:
            reach = min(cell.w * 0.95, cell.middle - bounds.x, bounds.right - cell.middle)
            cell = Rect(cell.middle - reach, cell.y + cell.h * (index % 2), 2 * reach, cell.h)
        else:
            cell = cell.moved(0, cell.h * 0.8)
        canvas.label(f"{key}/{index}", cell, name, role, size)
