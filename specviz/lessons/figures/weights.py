"""The weights being read, layer by layer; and the measured cost of a pass against its positions."""

from math import ceil

from specviz.lessons.figures.board import Board, columns, left_of, right_of, rows
from specviz.lessons.weights import PassCost, WeightsRead
from specviz.progress import size_text
from specviz.replay.prose.wording import counted, duration_text
from specviz.scene.core.canvas import LEFT, RIGHT, Rect

_FIGURES = {"reads": "Weights read", "bytes": "Per position", "time": "Time"}
_FEW = 4


def weights_scene(board: Board, rect: Rect, picture: WeightsRead) -> None:
    costs = {"one": picture.cost(1), "many": picture.cost(picture.positions)}
    slowest, narrow = max(cost.seconds for cost in costs.values()), board.narrow
    costs = {name: cost for name, cost in costs.items() if name not in board.omitted}
    area = rect._replace(h=235 * len(costs)) if narrow else rect.inset(0, rect.h / 8 * (len(costs) < 2))
    for lane, (name, cost) in zip(rows(area, len(costs) or 1, 12), costs.items(), strict=False):
        board.part(name, lane)
        board.frame(name, lane)
        inner, title = (
            lane.inset(10 if narrow else 16, 8),
            f"One pass over {counted(cost.positions, 'position')}",
        )
        board.label(f"{name}/title", inner.row(0, 32), title, "text", 18 if narrow else 24, LEFT, bold=True)
        model = inner.row(36, 112) if narrow else left_of(inner.below(inner.y + 42), inner.w * 0.6)
        _pass(board, name, model, cost.positions, picture.measured.layers, cost.seconds / slowest)
        figures = inner.below(inner.bottom - 60) if narrow else right_of(inner, inner.w * 0.61)
        values = (
            size_text(picture.measured.read_bytes),
            size_text(cost.bytes_each),
            duration_text(cost.seconds),
        )
        for cell, (part, words), value in zip(
            columns(figures, 3, 10 if narrow else 16), _FIGURES.items(), values, strict=True
        ):
            cell = cell if narrow else cell.inset(0, cell.h / 2 - 46)
            heading, figure = cell.row(0, cell.h * 0.38), cell.below(cell.y + cell.h * 0.38)
            board.label(f"{name}/{part}/name", heading, words, "muted", 14 if narrow else 19)
            board.label(f"{name}/{part}", figure, value, "text", 22 if narrow else 31, bold=True)
            board.part(part, *[figure.inset(0, 2)] * (name == "many"))


def _pass(board: Board, key: str, rect: Rect, positions: int, count: int, share: float) -> None:
    """It takes this `share` of the animation, as it does of the slower pass's time."""
    side, size = (36, 13) if board.narrow else (76, 19)
    band, foot = rect.row(0, rect.h - size - 12), rect.below(rect.bottom - size - 10)
    stack = band.inset(side)
    for index, layer in enumerate(columns(stack, count, 2 if board.narrow else 4)):
        start, end = share * index / count, share * (index + 1) / count
        board.box(f"{key}/layer/{index}", layer, "target/10", radius=3)
        board.box(f"{key}/read/{index}", layer, "target/55", radius=3, steady=True, when=(start, end))
    note = f"{count} layers of weights, each read once"
    board.label(f"{key}/note", foot.inset(side), note, "target", size, bold=True)
    ends = left_of(band, side), right_of(band, band.w - side)
    for name, place in zip(("in", "out"), ends, strict=True):
        board.label(f"{key}/{name}", place._replace(y=foot.y, h=foot.h), name, "muted", size)
    across = ceil(positions / 8)
    down = ceil(positions / across)
    step = min(26, band.h / down, (side - 4) / across)
    for index in range(positions):
        column, row = divmod(index, down)
        x, y = ends[0].middle + (column - across / 2) * step, band.y + band.h / 2 + (row - down / 2) * step
        dot = Rect(x, y, step, step).inset(1, 1)
        board.box(f"{key}/in/{index}", dot, "muted/60", radius=dot.w / 2)
        out = dot.moved(band.w - side, 0)
        board.box(
            f"{key}/out/{index}", out, "text", radius=dot.w / 2, source=dot, steady=True, when=(0, share)
        )


def costs_scene(board: Board, rect: Rect, picture: WeightsRead) -> None:
    costs, narrow = picture.charted, board.narrow
    names, size = (0, 14) if narrow else (190, 19)
    entries = [("muted/50", "a pass for each position"), ("target", "all in one pass")]
    area = rect.below(board.legend("key", right_of(rect, names), entries, 20) + 8)
    bands = rows(area._replace(h=72 * len(costs)) if narrow else area, len(costs), 8)
    board.part("few", bands[0]._replace(h=bands[_FEW - 1].bottom - bands[0].y))
    board.part("many", bands[_FEW]._replace(h=bands[-1].bottom - bands[_FEW].y))
    unit = (rect.w - names - 5 * size) / max(max(cost.seconds, cost.seconds_apart) for cost in costs)
    for band, cost in zip(bands, costs, strict=True):
        key, name = str(cost.positions), band.row(0, 20) if narrow else left_of(band, names - 14)
        text = counted(cost.positions, "position")
        board.label(key, name, text, "text", size + 2, LEFT if narrow else RIGHT, bold=True)
        apart, together = rows(band.below(name.bottom) if narrow else right_of(band, names), 2, 2)
        _bar(
            board,
            f"{key}/apart",
            apart,
            cost.seconds_apart * unit,
            "muted",
            duration_text(cost.seconds_apart),
        )
        _bar(
            board,
            f"{key}/together",
            together,
            cost.seconds * unit,
            "target",
            _together(cost, costs[0], narrow),
        )


def _together(cost: PassCost, one: PassCost, brief: bool) -> str:
    ratio = f"  ({cost.seconds / one.seconds:.1f}× {'one' if brief else 'the time of one position'})"
    return duration_text(cost.seconds) + ratio * (cost.positions > 1)


def _bar(board: Board, key: str, rect: Rect, length: float, role: str, text: str) -> None:
    bar, lit = left_of(rect, length), role == "target"
    board.box(key, bar, role if lit else f"{role}/50", radius=2, source=bar._replace(w=0))
    board.label(
        f"{key}/text", right_of(rect, length + 6), text, role, 14 if board.narrow else 19, LEFT, bold=lit
    )
