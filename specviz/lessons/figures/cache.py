"""Each model's KV cache, with a column of keys and values for each position that it holds."""

from typing import Literal, NamedTuple

from specviz.lessons.board import Board
from specviz.lessons.facts import token_label
from specviz.lessons.material import Material
from specviz.lessons.view import View
from specviz.replay.frame import Frame
from specviz.replay.prose.wording import counted
from specviz.replay.rounds import Cache, Guess
from specviz.scene.core.canvas import LEFT, RIGHT, Rect
from specviz.scene.stage.parts import current_phase

_Status = Literal["held", "fresh", "dropped"]

_MOST_GUESSES = 8
_LAYERS = {"target": ("layer 1", "layer 2", "⋮", "last layer"), "draft": ("layer 1", "⋮")}
_LEGEND: dict[_Status, tuple[str, str]] = {
    "held": ("target/22", "stored earlier"),
    "fresh": ("target", "just computed"),
    "dropped": ("rejected", "dropped"),
}
# These two heights are in units of one row of tokens.
_LAYER_HEIGHT = 0.75
_HEADING_HEIGHT = 0.6

_TALLEST_UNIT = 100
_NARROW_UNIT = 44
_LEGEND_HEIGHT = 36
_BAND_GAP = 6
_LAYER_GAP = 3
_WIDEST_COLUMN = 200
_WIDEST_COUNT = 300


class _Slot(NamedTuple):
    position: int
    guess: Guess | None
    name: str
    """The name lasts when a rewind moves the slot."""


class _Columns(NamedTuple):
    """Places the positions across the figure. Those before `first` share one lump."""

    first: int
    cells: list[Rect]
    gutter: float
    lump_width: float

    def cell(self, band: Rect, position: int) -> Rect:
        return self.cells[position - self.first]._replace(y=band.y, h=band.h)

    def lump(self, band: Rect) -> Rect:
        return band.without_left(self.gutter).left_part(self.lump_width - 4)


def _check(material: Material) -> None:
    material.check_room("cache", _MOST_GUESSES)


def _draw(board: Board, rect: Rect, frame: Frame) -> None:
    replay, state = frame.replay, frame.round
    size = board.pick(wide=23, narrow=15)
    written = 0 if state.index is None else replay.rounds[state.index].tokens_before
    text = [*replay.header.prompt_ids, *(token.id for token in replay.tokens[:written])]
    caches = [cache for cache in state.caches if cache.model == "target"]
    if not replay.header.own_tokens:
        caches += [cache for cache in state.caches if cache.model == "draft"]
    bands, unit = _bands(board, rect, frame, caches)
    columns = _columns(board, rect, frame, len(text))

    for name in ("text", "guesses"):
        if name in bands and not board.narrow:
            gutter = bands[name].left_part(columns.gutter)
            board.canvas.label(f"{name}/name", gutter, name.capitalize(), "muted", size, LEFT, bold=True)
    _draw_text(board, bands["text"], columns, frame, text, size)
    slots = _slots(frame, caches, columns.first, len(text))
    for position, guess, _ in slots:
        if guess:
            cell = columns.cell(bands["guesses"], position)
            label = token_label(replay, guess.token.id)
            board.canvas.chip(f"guesses/{state.index}/{guess.node}", cell, label, guess.token.fate, size)

    shown: set[_Status] = set()
    for cache in caches:
        band = bands[cache.model]
        _draw_heading(board, band, cache, size)
        body = band.below(band.y + _HEADING_HEIGHT * unit)
        _draw_margin(board, body, columns, cache, size)
        for slot in slots:
            if status := _status(frame, cache, slot, len(text)):
                _draw_entry(board, columns.cell(body, slot.position), cache, slot, status)
                shown.add(status)
    entries = [entry for status, entry in _LEGEND.items() if status in shown]
    bottom = max(band.bottom for band in bands.values())
    legend = rect.without_left(columns.gutter).below(bottom + _BAND_GAP + 2)
    board.canvas.legend("key", legend, entries, board.pick(wide=19, narrow=14))


def _bands(board: Board, rect: Rect, frame: Frame, caches: list[Cache]) -> tuple[dict[str, Rect], float]:
    """Returns a band for the text, the guesses and each cache, and the height of one row of tokens."""
    heights = {"text": 1.0}
    if frame.replay.header.draft:
        heights["guesses"] = 1.0
    for cache in caches:
        heights[cache.model] = _LAYER_HEIGHT * len(_LAYERS[cache.model]) + _HEADING_HEIGHT
    fitting = (rect.h - _LEGEND_HEIGHT) / sum(heights.values())
    unit = board.pick(wide=min(_TALLEST_UNIT, fitting), narrow=_NARROW_UNIT)
    bands = {}
    top = 0.0
    for name, height in heights.items():
        bands[name] = rect.row(top, height * unit - _BAND_GAP)
        board.part(name, bands[name])
        top += height * unit
    return bands, unit


def _columns(board: Board, rect: Rect, frame: Frame, length: int) -> _Columns:
    header = frame.replay.header
    # There is room for the whole round from its start, so that no column moves as it goes on.
    ahead = len(frame.replay.rounds[frame.round.index or 0].drafted) + 1
    most_columns = board.pick(wide=10, narrow=6)
    shown = min(length, max(1, most_columns - ahead))
    if header.chat:
        # The chat template's last tokens would tell a reader nothing.
        shown = max(1, min(shown, length - len(header.prompt_ids)))
    first = length - shown
    gutter = board.pick(wide=170, narrow=0)
    lump_width = board.pick(wide=76, narrow=30) if first else 0
    count = shown + ahead
    area = rect.without_left(gutter + lump_width)
    area = area.left_part(min(area.w, _WIDEST_COLUMN * count))
    return _Columns(first, area.columns(count, board.pick(wide=8, narrow=3)), gutter, lump_width)


def _slots(frame: Frame, caches: list[Cache], first: int, length: int) -> list[_Slot]:
    """Returns the text's positions, and then the guesses. Those that the target keeps come first."""
    kept = next((cache.kept for cache in caches if cache.model == "target"), ())
    guesses = sorted(frame.round.nodes, key=lambda guess: guess.node not in kept)
    slots = [_Slot(position, None, str(position)) for position in range(first, length)]
    slots += [
        _Slot(position, guess, str(length + guess.node)) for position, guess in enumerate(guesses, length)
    ]
    return slots


def _status(frame: Frame, cache: Cache, slot: _Slot, text_length: int) -> _Status | None:
    """Returns None if the cache has no entry for the slot."""
    if slot.guess:
        order = text_length + slot.guess.node
        present = slot.guess.node < cache.fed
        kept = slot.guess.node in cache.kept
    else:
        order = slot.position
        present = order < cache.length + cache.dropped
        kept = order < cache.length
    if not present:
        return None
    if cache.before_rewind is not None:
        return "held" if kept else "dropped"
    if frame.round.index is None:
        return "fresh"
    computing = current_phase(frame) == ("verify" if cache.model == "target" else "draft")
    before = frame.replay.rounds[frame.round.index].caches_before[cache.model]
    return "fresh" if computing and order >= before else "held"


def _draw_text(
    board: Board, band: Rect, columns: _Columns, frame: Frame, text: list[int], size: float
) -> None:
    header = frame.replay.header
    first = columns.first
    if first:
        earlier = board.pick(wide=f"{first} more", narrow=f"{first}…")
        board.canvas.label("text/earlier", columns.lump(band), earlier, "muted", size - 4)
    tokens = [(token, "muted") for token in text]
    tokens += [(token.id, token.fate) for token in frame.round.committed]
    for position, (token, role) in enumerate(tokens[first:], first):
        in_template = header.chat and position < len(header.prompt_ids)
        label = "prompt" if in_template else token_label(frame.replay, token)
        board.canvas.chip(f"text/{position}/{label}", columns.cell(band, position), label, role, size)


def _draw_heading(board: Board, band: Rect, cache: Cache, size: float) -> None:
    model = cache.model
    line = band.row(2, size + 6)
    title = f"The {model}'s KV cache"
    board.canvas.label(f"{model}/title", line.left_part(line.w / 2), title, model, size, LEFT, bold=True)
    count = counted(cache.length, "position")
    if cache.dropped:
        count = f"{cache.before_rewind} → {count}"
    place = line.without_left(line.w - min(line.w / 2, _WIDEST_COUNT))
    board.part("counts", place)
    role = "rejected" if cache.dropped else model
    board.canvas.label(f"{model}/count", place, count, role, size, RIGHT, bold=True)


def _draw_margin(board: Board, body: Rect, columns: _Columns, cache: Cache, size: float) -> None:
    """Draws the layers' names, and the lump that stands for the earlier positions."""
    model = cache.model
    if not board.narrow:
        lines = body.left_part(columns.gutter).rows(len(_LAYERS[model]), _LAYER_GAP)
        for name, line in zip(_LAYERS[model], lines, strict=True):
            board.canvas.label(f"{model}/{name}", line.inset(12), name, "muted", 18, LEFT)
    if columns.first:
        board.canvas.label(
            f"{model}/earlier", columns.lump(body), "…", "muted", size, fill=f"{model}/18", radius=4
        )


def _draw_entry(board: Board, rect: Rect, cache: Cache, slot: _Slot, status: _Status) -> None:
    model = cache.model
    line = ""
    if status == "dropped":
        fill, ink, line = "rejected/12", "rejected", "rejected"
    elif status == "held":
        fill, ink = f"{model}/22", "text"
    elif model == "target":
        fill, ink = "target", "panel"
    else:
        fill, ink = "draft/75", "text"
    size = board.pick(wide=19, narrow=13)
    layers = len(_LAYERS[model])
    for layer, band in enumerate(rect.rows(layers, _LAYER_GAP)):
        when = _layer_turn(layer, layers) if status == "fresh" else (0, 0.8)
        for half, letter in zip(band.columns(2, gap=2), "KV", strict=True):
            key = f"{model}/{slot.name}/{layer}/{letter}"
            text = "✕" if status == "dropped" else letter
            board.canvas.label(
                key, half, text, ink, size, bold=True, fill=fill, line=line, dashed=True, radius=3, when=when
            )


def _layer_turn(layer: int, layers: int) -> tuple[float, float]:
    """A pass fills all of its new positions together, one layer at a time."""
    start, length = 0.2, 0.7
    return start + length * layer / layers, start + length * (layer + 1) / layers


VIEW = View(("text", "guesses", "target", "draft", "counts"), _draw, check=_check)
