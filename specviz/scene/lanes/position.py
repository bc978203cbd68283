"""One position of a comparison: the target's p, and under it each draft's q."""

from collections.abc import Sequence

from specviz.replay.lanes.scores import ChartRow, Share
from specviz.scene.core.canvas import LEFT, RIGHT, Canvas, Rect
from specviz.scene.core.colours import MARKS

_NAMES = 68
_HEAD = 22
_ROW_LEAST, _ROW_MOST = 18, 30
_CELL_GAP = 5
_FAINT = 0.005
"""A smaller probability has no bar, and is written in grey."""


def least_height(rows: Sequence[ChartRow]) -> float:
    return _HEAD + _ROW_LEAST * len(rows)


def position_scene(canvas: Canvas, rect: Rect, labels: Sequence[str], rows: Sequence[ChartRow]) -> None:
    """Draws a column for each token's label, and a row for each model."""
    if not rows:
        return
    columns = max(2, len(labels))

    def cells(line: Rect) -> list[Rect]:
        return line.without_left(_NAMES).columns(columns, _CELL_GAP)

    for index, (label, cell) in enumerate(zip(labels, cells(rect.row(0, _HEAD)), strict=False)):
        canvas.text(f"position/token/{index}", cell, label, "text", 14, LEFT, smallest=10)
    height = min(_ROW_MOST, (rect.h - _HEAD) / len(rows))
    for number, row in enumerate(rows):
        key = f"position/{row.name}"
        line = rect.row(_HEAD + number * height, height).inset(0, 1)
        canvas.text(key, line, row.name, f"{row.role}/ink", 13, LEFT, bold=True)
        canvas.text(f"{key}/note", line.without_left(_NAMES), row.note, "muted", 12, LEFT)
        for index, (share, cell) in enumerate(zip(row.shares, cells(line), strict=False)):
            _share(canvas, f"{key}/{index}", cell, share, row.role)


def _share(canvas: Canvas, key: str, cell: Rect, share: Share, role: str) -> None:
    probability = share.probability or 0
    canvas.box(key, cell, f"{role}/7")
    ink = "muted"
    if probability >= _FAINT:
        ink = "text"
        canvas.box(f"{key}/bar", cell.left_part(max(1, cell.w * probability)), f"{role}/50")
    canvas.text(f"{key}/number", cell.inset(3), share.text, ink, 13, RIGHT)
    if share.fate:
        canvas.box(f"{key}/guess", cell, line=share.fate, weight=2, radius=2)
        canvas.text(f"{key}/mark", cell.inset(4), MARKS[share.fate], "text", 13, LEFT, bold=True)
