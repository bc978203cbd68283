"""A tree of guesses beside its attention mask."""

from specviz.lessons.figures.board import Board, columns, left_of, right_of, rows
from specviz.replay.frame import Frame
from specviz.replay.prose.wording import visible
from specviz.replay.replay import PROMPT, prefix_after
from specviz.scene.core.canvas import CENTRE, LEFT, RIGHT, Rect


def tree_scene(board: Board, rect: Rect, frame: Frame) -> None:
    state, narrow = frame.round, board.narrow
    tokens = (state.last_token, *(guess.token.id for guess in state.nodes))
    labels = ["prompt" if t == PROMPT else visible(frame.replay.label(t).strip(" ") or " ") for t in tokens]
    leaves = sum(not column.guesses for column in state.columns[: len(tokens)])
    if narrow:
        tree = rect.row(0, 28 + 42 * leaves)
        mask = rect.row(tree.h + 12, 66 + min(36, 300 / len(tokens)) * len(tokens))
    else:
        tree, mask = left_of(rect, rect.w * 0.42), right_of(rect, rect.w * 0.46)
    masked = "mask" not in board.omitted
    tree = tree if masked or narrow else rect.inset(rect.w * 0.18)
    size, align = (15, LEFT) if narrow else (22, CENTRE)
    for key, area, title in (("tree", tree, "The guesses"), ("mask", mask, "The mask: what each row sees"))[
        : 1 + masked
    ]:
        board.part(key, area)
        board.label(f"{key}/title", area.row(0, size + 8), title, "text", size, align, bold=True)
    _tree(board, tree.below(tree.y + size + 12), frame, labels, leaves)
    if masked:
        _mask(board, mask.below(mask.y + size + 10), frame, labels)


def _tree(board: Board, rect: Rect, frame: Frame, labels: list[str], leaves: int) -> None:
    state, lines = frame.round, iter(rows(rect, leaves))
    depths = columns(rect, max(guess.depth for guess in state.nodes) + 1, 22 if board.narrow else 44)
    height, chips = min(60, rect.h / leaves - 6), {}

    def place(prefix: int) -> float:
        """A leaf has a line to itself, and a parent is midway between its children."""
        ys = [place(prefix_after(guess.node)) for guess in state.columns[prefix].guesses]
        y = (ys[0] + ys[-1]) / 2 if ys else (line := next(lines)).y + line.h / 2
        chips[prefix] = depths[state.columns[prefix].depth]._replace(y=y - height / 2, h=height)
        return y

    place(0)
    for guess in state.nodes:
        parent, child, fate = chips[guess.follows], chips[prefix_after(guess.node)], guess.token.fate
        ends = (parent.right, parent.y + height / 2), (child.x, child.y + height / 2)
        board.link(f"edge/{guess.node}", *ends, "line" if fate == "unjudged" else fate, "hh", weight=2.5)
    for prefix, chip in chips.items():
        role = state.nodes[prefix - 1].token.fate if prefix else "muted"
        source = chips[state.nodes[prefix - 1].follows] if prefix else None
        board.chip(f"node/{prefix}", chip, labels[prefix], role, 16 if board.narrow else 26, source=source)


def _mask(board: Board, rect: Rect, frame: Frame, labels: list[str]) -> None:
    state, count = frame.round, len(labels)
    names, size = (64, 13) if board.narrow else (110, 20 if count <= 9 else 15)
    head, grid = rect.row(0, 2 * size + 8), right_of(rect.below(rect.y + 2 * size + 10), names)
    cells = columns(grid, count, 3)
    crowded = any(board.measure(label, size - 3, False) > cells[0].w for label in labels)
    for index, (cell, label) in enumerate(zip(cells, labels, strict=True)):
        name = cell._replace(y=head.y + head.h / 2 * (index % 2 if crowded else 1), h=head.h / 2)
        name = name.inset(-min(cell.w / 2, rect.right + 6 - cell.right) * crowded)
        board.label(f"head/{index}", name, label, "draft" if index else "text", size)
    for row, line in enumerate(rows(grid, count, 3)):
        board.part("row", *[line._replace(x=rect.x, w=rect.w)] * (row == frame.selected))
        name = Rect(rect.x, line.y, names - 8, line.h)
        board.label(f"name/{row}", name, labels[row], "draft" if row else "text", size, RIGHT, bold=True)
        seen = {0, *(prefix_after(guess.node) for guess in state.path_to(row))}
        for index, cell in enumerate(columns(line, count, 3)):
            fill, text = ("target/75", "sees" if cell.w > 38 else "✓") if index in seen else ("muted/10", "")
            when = (0.6 * row / count, 0.6 * row / count + 0.4)
            board.label(f"cell/{row}/{index}", cell, text, "panel", size - 1, fill=fill, radius=3, when=when)
