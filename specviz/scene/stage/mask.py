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

# A mask with words in its cells.
_CELL_GAP = 3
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
    gap = min(2, step / 6)
    square = Rect(grid.x, grid.y, step * count, step * count)
    canvas.box("mask/back", square, "muted/8", term="mask")
    lead = frame.column.lead
    focus = prefix_after(lead.node) if lead and not frame.column.extra else frame.selected
    for row in range(count):
        key = f"mask/{state.index}/{row}"
        line = square.row(row * step, step)
        canvas.box(key, line, "draft/22" if row == focus else "", place=Place(state.index, row))
        fill = "draft" if row == focus else "target/70"
        for column in seen_from(state, row):
            canvas.box(f"{key}/{column}", Rect(line.x + column * step, line.y, step - gap, step - gap), fill)
        if named:
            label = visible(frame.replay.label(state.nodes[row - 1].token.id)) if row else "text"
            name = Rect(area.x, line.y, _NAMES_WIDTH - _GAP, step)
            canvas.text(f"{key}/name", name, label, "text", min(13, int(step)), RIGHT, smallest=9)


def worded_mask(
    canvas: Canvas,
    key: str,
    lines: Sequence[Rect],
    mask: Sequence[Collection[int]],
    count: int,
    size: float,
    unseen: str = "",
) -> None:
    """Draws a large mask of `count` columns, with a word in each cell. `mask` holds what each row sees."""
    for row, (line, seen) in enumerate(zip(lines, mask, strict=True)):
        start = _ROWS_START_BY * row / len(lines)
        when = (start, start + (1 - _ROWS_START_BY))
        for column, cell in enumerate(line.columns(count, _CELL_GAP)):
            name = f"{key}/{row}/{column}"
            if column in seen:
                word = "sees" if cell.w > _NARROWEST_WORD else "✓"
                canvas.label(name, cell, word, "panel", size, fill="target/75", radius=3, when=when)
            else:
                canvas.label(name, cell, unseen, "muted", size, fill="muted/10", radius=3, when=when)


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
