"""Where each part of a round goes. A column is a depth, so a token has one column from top to bottom.

What does not fit is folded: the columns and the branches around the selection show, and the rest are counted.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from specviz.replay.frame import Frame
from specviz.replay.replay import prefix_after
from specviz.replay.rounds import Guess, RoundState
from specviz.scene.core.canvas import Rect
from specviz.trace.header import Header

NARROW = 600
"""Under this width, the rows' names go above them."""
CARD_ROW = 19
_GUTTER, _FOLD, _MASK, _NAME = 136, 46, 190, 17
_NARROWEST, _WIDEST = 62, 170
_BRANCH, _MOST_BRANCHES = 30, 10


@dataclass(frozen=True)
class Grid:
    rows: Mapping[str, Rect]
    """By name, from the top down. Each is as wide as the whole."""
    narrow: bool
    left: float
    pitch: float
    shown: range
    """The depths that have a column. Depth 0 is the text's last token."""
    depths: int
    branch: list[Guess]
    """The guesses through the selection. The target's answers and the caches are drawn for these."""
    chips: Mapping[int, Rect]
    """By prefix: where its last token is. Those that are folded away are absent."""
    folded: tuple[list[Guess], list[Guess]]
    """The leaves above and below the branches that show."""
    card_rows: int
    """0 where each answer is one token."""
    mask: Rect | None

    def cell(self, row: str, depth: int) -> Rect:
        band, pad = self.rows[row], 2 if self.pitch < 90 else 5
        return Rect(
            self.left + (depth - self.shown.start) * self.pitch + pad, band.y, self.pitch - 2 * pad, band.h
        )

    def across(self, row: str, first: int, last: int) -> Rect:
        """From one depth to another, as far as they show."""
        start, end = self.cell(row, max(first, self.shown.start)), self.cell(row, min(last, self.shown[-1]))
        return Rect(start.x, start.y, end.right - start.x, start.h)

    def prefix_at(self, depth: int) -> int:
        return prefix_after(self.branch[depth - 1].node) if depth else 0


def _leaves(state: RoundState) -> list[Guess]:
    found, due = [], list(reversed(state.columns[0].guesses))
    while due:
        children = state.columns[prefix_after((guess := due.pop()).node)].guesses
        due += reversed(children)
        found += [] if children else [guess]
    return found


def _has_cards(header: Header, detail: bool) -> bool:
    """A server reports no odds."""
    return not header.server and (detail or header.settings.temperature > 0)


def _heights(frame: Frame, narrow: bool, detail: bool) -> dict[str, tuple[float, float]]:
    """The least and the most that each row takes."""
    state, header, name = frame.round, frame.replay.header, _NAME * narrow
    branches = len(_leaves(state)) if state.branches else 1
    cards, caches = _has_cards(header, detail), max(1, len(state.caches)) * 24
    return {
        "above drafting": (name, name),
        "drafting": (0, 0) if header.draft is None else (14, 18) if state.branches else (26, 46),
        "guesses": (min(branches, 3) * 26, min(branches, _MOST_BRANCHES) * _BRANCH + 10),
        "inputs": (14, 18) if state.branches else (max(6, name), 20),
        "target": (34, 60 if state.branches else 70 if narrow else 110),
        "outputs": (16 + name, 28 if state.branches else 42),
        "answers": (2 * CARD_ROW + 6 + 16 * detail, (5 if detail else 2) * CARD_ROW + 6 + 16 * detail)
        if cards
        else (28, 40),
        "extra": (24, 28),
        "above caches": (2 + name, max(14, name)),
        "caches": (caches, caches * 1.3),
    }


def height_range(frame: Frame, width: float, detail: bool) -> tuple[float, float]:
    least, most = zip(*_heights(frame, width < NARROW, detail).values(), strict=True)
    return sum(least), sum(most)


def grid(frame: Frame, rect: Rect, detail: bool) -> Grid:
    state, header, narrow = frame.round, frame.replay.header, rect.w < NARROW
    heights = _heights(frame, narrow, detail)
    least, most = map(sum, zip(*heights.values(), strict=True))
    stretch, rows = max(0.0, min(1.0, (rect.h - least) / (most - least))), {}
    y = rect.y + max(0, rect.h - most) / 3
    for name, (low, high) in heights.items():
        rows[name] = Rect(rect.x, round(y), rect.w, round(low + stretch * (high - low)))
        y += rows[name].h

    branch = state.branch_through(frame.selected)
    deepest = max(guess.depth for guess in state.nodes) if state.branches else len(state.columns) - 1
    mask = None
    if state.branches and not narrow:
        top = rows["drafting"].y
        mask = Rect(rect.right - _MASK, top, _MASK, rows["answers"].bottom - top)
    left = rect.x + (0 if narrow else _GUTTER)
    room = rect.right - left - (_MASK + 12 if mask else 0)
    # Short drafts keep the spacing of full ones, so that the columns stay put from round to round.
    usual = header.settings.k if header.draft and (header.settings.tree or not state.branches) else 0
    depths = deepest + 2
    shown, pitch = range(depths), min(_WIDEST, max(_NARROWEST, room / (max(usual, deepest) + 2)))
    if depths * pitch > room + 0.01:
        left, room = left + _FOLD, room - 2 * _FOLD
        count = max(3, int(room / (_NARROWEST + 16 * (not narrow))))
        focus = frame.column.depth if frame.selected <= len(state.nodes) else frame.selected
        first = max(0, min(focus // (count - 1) * (count - 1), depths - count))
        shown, pitch = range(first, first + count), room / count

    chips: dict[int, Rect] = {}
    card_rows = int((rows["answers"].h - 6 - 16 * detail) / CARD_ROW) * _has_cards(header, detail)
    found = Grid(rows, narrow, left, pitch, shown, depths, branch, chips, ([], []), card_rows, mask)
    _place_chips(found, state, chips)
    return found


def _place_chips(found: Grid, state: RoundState, chips: dict[int, Rect]) -> None:
    """A leaf has a row to itself, and a parent is midway between its children."""
    band, leaves = found.rows["guesses"], _leaves(state)
    count = max(1, min(len(leaves), int(band.h / 26)))
    at = leaves.index(found.branch[-1]) if leaves else 0
    first = max(0, min(at - count // 2, len(leaves) - count))
    found.folded[0].extend(leaves[:first])
    found.folded[1].extend(leaves[first + count :])
    step = band.h / count
    height = min(step - 3, 34) if state.branches else band.h
    middles: dict[int, list[float]] = {0: [] if leaves else [band.y + band.h / 2]}
    for row, leaf in enumerate(leaves[first : first + count]):
        middles[prefix_after(leaf.node)] = [band.y + (row + 0.5) * step]
    for prefix in sorted(range(len(state.nodes) + 1), reverse=True):
        if not (ys := middles.get(prefix)):
            continue
        middle, depth = (min(ys) + max(ys)) / 2, state.columns[prefix].depth
        if prefix:
            middles.setdefault(state.nodes[prefix - 1].follows, []).append(middle)
        if depth in found.shown:
            cell = found.cell("guesses", depth).inset(found.pitch / 10 * state.branches)
            chips[prefix] = Rect(cell.x, middle - height / 2, cell.w, height)
