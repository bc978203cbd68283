"""Each model's KV cache, with a column of keys and values for each position that it holds."""

from typing import Any, NamedTuple

from specviz.lessons.figures.board import Board, columns, left_of, right_of, rows
from specviz.replay.frame import Frame
from specviz.replay.prose.wording import counted, visible
from specviz.replay.rounds import Cache, Guess
from specviz.scene.core.canvas import LEFT, RIGHT, Rect
from specviz.scene.stage.parts import current_phase

_LAYERS = {"target": 4, "draft": 2}
_KEY = {
    "held": ("target/22", "stored earlier"),
    "fresh": ("target", "just computed"),
    "dropped": ("rejected", "dropped"),
}


class _Slot(NamedTuple):
    position: int
    guess: Guess | None
    name: str
    """It lasts when a rewind moves the slot."""


def cache_scene(board: Board, rect: Rect, frame: Frame) -> None:
    replay, state, narrow = frame.replay, frame.round, board.narrow
    span = None if state.index is None else replay.rounds[state.index]
    text = [
        *replay.header.prompt_ids,
        *(token.id for token in replay.tokens[: span.tokens_before if span else 0]),
    ]
    # Room for the whole round from its start, so that no column moves as it goes on.
    ahead = len((span or replay.rounds[0]).drafted) + 1
    shown = min(len(text), max(1, (6 if narrow else 10) - ahead))
    if replay.header.chat:
        # The template's last tokens would tell a reader nothing.
        shown = max(1, min(shown, len(text) - len(replay.header.prompt_ids)))
    first = len(text) - shown
    gutter, size = (0, 15) if narrow else (170, 23)
    caches = [cache for cache in state.caches if cache.model == "target" or not replay.header.own_tokens]
    caches.sort(key=lambda cache: cache.model != "target")
    heights = {"text": 1.0, **({"guesses": 1.0} if replay.header.draft else {})}
    heights |= {cache.model: 0.75 * _LAYERS[cache.model] + 0.6 for cache in caches}
    unit, y, bands = 44 if narrow else min(100, (rect.h - 36) / sum(heights.values())), rect.y, {}
    for name, height in heights.items():
        bands[name] = Rect(rect.x, y, rect.w, height * unit - 6)
        board.part(name, bands[name])
        y += height * unit
    earlier = (30 if narrow else 76) * bool(first)
    area = right_of(rect, gutter + earlier)
    cells = columns(left_of(area, min(area.w, 200 * (shown + ahead))), shown + ahead, 3 if narrow else 8)

    def cell(band: Rect, position: int) -> Rect:
        return cells[position - first]._replace(y=band.y, h=band.h)

    for name in [] if narrow else [name for name in ("text", "guesses") if name in bands]:
        board.label(
            f"{name}/name", left_of(bands[name], gutter), name.capitalize(), "muted", size, LEFT, bold=True
        )
    if first:
        lump = left_of(right_of(bands["text"], gutter), earlier - 4)
        board.label("text/earlier", lump, f"{first}…" if narrow else f"{first} more", "muted", size - 4)
    tokens = [(token, "muted") for token in text] + [(token.id, token.fate) for token in state.committed]
    for position, (token, role) in enumerate(tokens[first:], first):
        label = _label(frame, token)
        if replay.header.chat and position < len(replay.header.prompt_ids):
            label = "prompt"
        board.chip(f"text/{position}/{label}", cell(bands["text"], position), label, role, size)
    kept = next((cache.kept for cache in caches if cache.model == "target"), ())
    guesses = sorted(state.nodes, key=lambda guess: guess.node not in kept)
    slots = [_Slot(position, None, str(position)) for position in range(first, len(text))]
    for position, guess in enumerate(guesses, len(text)):
        slots.append(_Slot(position, guess, str(len(text) + guess.node)))
        key, label = f"guesses/{state.index}/{guess.node}", _label(frame, guess.token.id)
        board.chip(key, cell(bands["guesses"], position), label, guess.token.fate, size)
    looks = set()
    for cache in caches:
        band = bands[cache.model]
        _heading(board, band, cache, size)
        body = band.below(band.y + 0.6 * unit)
        _names(board, left_of(body, gutter), cache)
        if first:
            lump = left_of(right_of(body, gutter), earlier - 4)
            board.label(
                f"{cache.model}/earlier", lump, "…", "muted", size, fill=f"{cache.model}/18", radius=4
            )
        for slot in slots:
            if look := _look(frame, cache, slot, len(text)):
                _entry(board, cell(body, slot.position), cache, slot, look)
                looks.add(look)
    entries = [entry for look, entry in _KEY.items() if look in looks]
    board.legend("key", right_of(rect, gutter).below(y + 2), entries, 19)


def _label(frame: Frame, token: int) -> str:
    label = frame.replay.label(token)
    return visible(label.strip(" ") or label)


def _heading(board: Board, band: Rect, cache: Cache, size: float) -> None:
    line, model = band.row(2, size + 6), cache.model
    board.label(
        f"{model}/title", left_of(line, line.w / 2), f"The {model}'s KV cache", model, size, LEFT, bold=True
    )
    count = f"{cache.before_rewind} → " * bool(cache.dropped) + counted(cache.length, "position")
    place = right_of(line, line.w - min(line.w / 2, 300))
    board.part("counts", place)
    board.label(
        f"{model}/count", place, count, "rejected" if cache.dropped else model, size, RIGHT, bold=True
    )


def _names(board: Board, gutter: Rect, cache: Cache) -> None:
    names = ("layer 1", "layer 2", "⋮", "last layer") if cache.model == "target" else ("layer 1", "⋮")
    for name, line in zip(names, rows(gutter, len(names), 3), strict=True) if gutter.w else ():
        board.label(f"{cache.model}/{name}", line.inset(12), name, "muted", 18, LEFT)


def _look(frame: Frame, cache: Cache, slot: _Slot, start: int) -> str:
    """ "held", "fresh" or "dropped"; or nothing, if the cache has no such entry."""
    if slot.guess is None:
        present, order = slot.position < cache.length + cache.dropped, slot.position
    else:
        present, order = slot.guess.node < cache.fed, start + slot.guess.node
    if not present:
        return ""
    if cache.before_rewind is not None:
        return (
            "held" if (slot.guess.node in cache.kept if slot.guess else order < cache.length) else "dropped"
        )
    if frame.round.index is None:
        return "fresh"
    computing = current_phase(frame) == ("verify" if cache.model == "target" else "draft")
    before = frame.replay.rounds[frame.round.index].caches_before[cache.model]
    return "fresh" if computing and order >= before else "held"


def _entry(board: Board, rect: Rect, cache: Cache, slot: _Slot, look: str) -> None:
    model, count = cache.model, _LAYERS[cache.model]
    strong = "target" if model == "target" else "draft/75"
    fill, ink, line = {
        "held": (f"{model}/22", "text", ""),
        "fresh": (strong, "panel" if model == "target" else "text", ""),
        "dropped": ("rejected/12", "rejected", "rejected"),
    }[look]
    for layer, band in enumerate(rows(rect, count, 3)):
        # A pass fills its new positions together, a layer at a time.
        when = (0.2 + 0.7 * layer / count, 0.2 + 0.7 * (layer + 1) / count) if look == "fresh" else (0, 0.8)
        for half, letter in zip(columns(band, 2, 2), "KV", strict=True):
            key, text = f"{model}/{slot.name}/{layer}/{letter}", "✕" if look == "dropped" else letter
            style: dict[str, Any] = {"fill": fill, "line": line, "dashed": True, "radius": 3, "when": when}
            board.label(key, half, text, ink, 13 if board.narrow else 19, bold=True, **style)
