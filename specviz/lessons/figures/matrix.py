"""One pass as a matrix: the causal mask, and the [positions × vocabulary] output."""

from specviz.lessons.figures.board import Board, columns, left_of, right_of, rows
from specviz.lessons.verification import Matrix
from specviz.replay.prose.wording import counted, probability_text
from specviz.scene.core.canvas import CENTRE, LEFT, Rect

_NAMES, _TOPS = 132, 136


def matrix_scene(board: Board, rect: Rect, picture: Matrix) -> None:
    count, masked = len(picture.rows), "mask" not in board.omitted
    if board.narrow:
        height = 62 + 38 * count
        mask = rect.row(0, height)
        output = mask.moved(0, (height + 14) * masked)
        tops = output.row(height + 14, 30 + 32 * count)
        for name, block in (("mask", mask), ("output", output))[not masked :]:
            _names(board, f"{name}/names", left_of(block, 66), picture)
        areas = {"mask": right_of(mask, 70), "output": right_of(output, 70), "tops": tops}
        lines = [_rows(board, block, picture) for block in (mask, output)[not masked :]]
    else:
        mask = left_of(rect, min(380, 76 * len(picture.inputs)) * masked)
        names, tops = left_of(right_of(rect, mask.w + 16), _NAMES), right_of(rect, rect.w - _TOPS)
        output = Rect(names.right + 16, rect.y, tops.x - names.right - 32, rect.h)
        _title(board, "names/title", names, "Position")
        _names(board, "names", names, picture)
        areas, lines = {"mask": mask, "output": output, "tops": tops}, [_rows(board, rect, picture)]
    if masked:
        board.part("mask", areas["mask"])
        _mask(board, areas["mask"], picture)
    for name in ("output", "tops"):
        board.part(name, areas[name])
    for name, index in (("row", picture.selected), ("last row", count - 1)):
        board.part(name, *(each[index] for each in lines))
    _output(board, areas["output"], picture)
    _tops(board, tops, picture)


def _rows(board: Board, area: Rect, picture: Matrix) -> list[Rect]:
    if board.narrow:
        return rows(area.below(area.y + 62), len(picture.rows), 4)
    return rows(area.below(area.y + 78), max(3, len(picture.rows)), 8)


def _title(board: Board, key: str, area: Rect, text: str, role: str = "text") -> None:
    size, align = (15, LEFT) if board.narrow else (21, CENTRE)
    board.label(key, area.row(0, size + 9), text, role, size, align, bold=True)


def _heads(board: Board, key: str, area: Rect, names: list[tuple[str, str]]) -> None:
    """Where they are crowded, they take two lines by turns."""
    size = 13 if board.narrow else 18
    cells = columns(area.row(*((24, 18) if board.narrow else (32, 22))), len(names), 3)
    crowded = any(board.measure(name, size - 2, False) > cells[0].w for name, _ in names)
    for index, (cell, (name, role)) in enumerate(zip(cells, names, strict=True)):
        cell = cell.moved(0, cell.h * (index % 2 if crowded else 0.8))
        if crowded:
            half = min(cell.w * 0.95, cell.middle - area.x + 4, area.right + 4 - cell.middle)
            cell = cell._replace(x=cell.middle - half, w=2 * half)
        board.label(f"{key}/{index}", cell, name, role, size)


def _chip_in(board: Board, row: Rect) -> Rect:
    return row if board.narrow else row.inset(2, max(0, row.h / 2 - 30))


def _names(board: Board, key: str, area: Rect, picture: Matrix) -> None:
    for index, (line, row) in enumerate(zip(_rows(board, area, picture), picture.rows, strict=False)):
        name, role = picture.inputs[row.sees - 1], "draft" if index else "muted"
        board.chip(f"{key}/{index}", _chip_in(board, line), name, role, 15 if board.narrow else 24)


def _mask(board: Board, area: Rect, picture: Matrix) -> None:
    _title(board, "mask/title", area, "Causal mask: what a row sees")
    given = len(picture.inputs) - picture.guesses
    _heads(
        board,
        "mask/head",
        area,
        [(n, "text" if i < given else "draft") for i, n in enumerate(picture.inputs)],
    )
    for index, (line, row) in enumerate(zip(_rows(board, area, picture), picture.rows, strict=False)):
        for seen, cell in enumerate(columns(line, len(picture.inputs), 3)):
            look = ("sees", "text", "muted/10") if seen < row.sees else ("blind", "panel", "muted/85")
            size, when = 13 if board.narrow else 18, (index / 8, 0.3 + index / 8)
            board.label(
                f"mask/{index}/{seen}", cell, look[0], look[1], size, fill=look[2], radius=3, when=when
            )


def _output(board: Board, area: Rect, picture: Matrix) -> None:
    _title(board, "output/title", area, f"Output: {counted(len(picture.rows), 'position')} × the vocabulary")
    names = [*picture.vocabulary, *["other"] * any(row.rest for row in picture.rows)]
    _heads(board, "output/head", area, [(name, "text") for name in names])
    for index, (line, row) in enumerate(zip(_rows(board, area, picture), picture.rows, strict=False)):
        cells = zip(columns(line, len(names), 2 if board.narrow else 4), (*row.probs, row.rest), strict=False)
        for column, (cell, chance) in enumerate(cells):
            text, top = "" if chance is None else probability_text(chance), column == row.top
            key, fill = f"output/{index}/{column}", f"target/{5 + 55 * (chance or 0):.0f}"
            board.box(f"{key}/cell", cell, fill, "target" * top, weight=2.5, radius=3)
            size = 13 if board.narrow else 21
            board.label(key, cell, text, "text" if chance else "muted", size, bold=top and not board.narrow)


def _tops(board: Board, area: Rect, picture: Matrix) -> None:
    _title(board, "tops/title", area, "Top choice", "target")
    lines = (
        rows(area.below(area.y + 28), len(picture.rows), 4) if board.narrow else _rows(board, area, picture)
    )
    for index, (line, row) in enumerate(zip(lines, picture.rows, strict=False)):
        if board.narrow:
            after = f"after “{picture.inputs[row.sees - 1]}”"
            board.label(f"tops/{index}/after", left_of(line, line.w / 2), after, "muted", 15, LEFT)
            line = right_of(line, line.w / 2)
        if row.top is not None:
            top = picture.vocabulary[row.top]
            board.chip(f"tops/{index}", _chip_in(board, line), top, "target", 15 if board.narrow else 24)
