"""The measured time of one pass over several positions, against that of a pass for each."""

from specviz.lessons.board import Board
from specviz.lessons.figures.weights import PassCost, WeightsRead, read_weights
from specviz.lessons.view import View
from specviz.replay.prose.wording import counted, duration_text
from specviz.scene.core.canvas import LEFT, RIGHT, Rect

_FEW = (1, 2, 3, 5)
_MANY = (8, 16, 32)
_APART, _TOGETHER = "muted/50", "target"
_LEGEND = ((_APART, "a pass for each position"), (_TOGETHER, "all in one pass"))
_GAP = 8
_NAME_GAP = 14
_NARROW_BAND_HEIGHT = 72
_NARROW_NAME_HEIGHT = 20
_TIME_EMS = 5
"""The longest bar leaves this many times the type's size for its time."""


def _draw(board: Board, rect: Rect, weights: WeightsRead) -> None:
    canvas = board.canvas
    costs = [weights.cost(positions) for positions in (*_FEW, *_MANY)]
    gutter = board.pick(wide=190, narrow=0)
    size = board.pick(wide=19, narrow=14)
    legend_bottom = canvas.legend("key", rect.without_left(gutter), _LEGEND, board.pick(wide=20, narrow=14))
    area = rect.below(legend_bottom + _GAP)
    if board.narrow:
        area = area._replace(h=_NARROW_BAND_HEIGHT * len(costs))
    bands = area.rows(len(costs), _GAP)
    for part, group in (("few", bands[: len(_FEW)]), ("many", bands[len(_FEW) :])):
        board.part(part, group[0]._replace(h=group[-1].bottom - group[0].y))

    longest = max(max(cost.seconds, cost.seconds_apart) for cost in costs)
    unit = (rect.w - gutter - _TIME_EMS * size) / longest
    for band, cost in zip(bands, costs, strict=True):
        key = str(cost.positions)
        if board.narrow:
            name = band.row(0, _NARROW_NAME_HEIGHT)
            bars = band.below(name.bottom)
        else:
            name = band.left_part(gutter - _NAME_GAP)
            bars = band.without_left(gutter)
        align = board.pick(wide=RIGHT, narrow=LEFT)
        canvas.label(key, name, counted(cost.positions, "position"), "text", size + 2, align, bold=True)
        apart, together = bars.rows(2, 2)
        apart_text = duration_text(cost.seconds_apart)
        _draw_bar(board, f"{key}/apart", apart, cost.seconds_apart * unit, _APART, apart_text, size)
        together_text = _together_text(board, cost, costs[0])
        _draw_bar(board, f"{key}/together", together, cost.seconds * unit, _TOGETHER, together_text, size)


def _together_text(board: Board, cost: PassCost, one: PassCost) -> str:
    text = duration_text(cost.seconds)
    if cost.positions > 1:
        baseline = board.pick(wide="the time of one position", narrow="one")
        text += f"  ({cost.seconds / one.seconds:.1f}× {baseline})"
    return text


def _draw_bar(board: Board, key: str, rect: Rect, length: float, fill: str, text: str, size: float) -> None:
    bar = rect.left_part(length)
    board.canvas.box(key, bar, fill, radius=2, source=bar.left_part(0))
    role = fill.partition("/")[0]
    board.canvas.label(
        f"{key}/text", rect.without_left(length + 6), text, role, size, LEFT, bold=fill == _TOGETHER
    )


VIEW = View(("few", "many"), _draw, read_weights, measured=True)
