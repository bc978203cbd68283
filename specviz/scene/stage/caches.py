"""The foot of the stage: each cache, with a cell under each token that it holds."""

from specviz.replay.frame import Frame
from specviz.replay.prose.wording import counted, visible
from specviz.replay.replay import PROMPT
from specviz.replay.rounds import Cache
from specviz.scene.core.canvas import LEFT, Canvas, Rect
from specviz.scene.stage.grid import Grid
from specviz.scene.stage.parts import current_phase, row_name
from specviz.trace.events import Prefilled

_STUB = 12


def caches_scene(canvas: Canvas, grid: Grid, frame: Frame) -> None:
    band, caches = grid.rows["caches"], sorted(frame.round.caches, key=lambda cache: cache.model)
    step, rewinding = band.h / max(1, len(caches)), current_phase(frame) == "rewind"
    if server := frame.replay.header.server:
        row_name(canvas, grid, "caches/name", band, "Caches", "target", rewinding, term="cache")
        text = f"What they hold is not reported by {server.engine}."
        canvas.text(
            "caches/unreported",
            band._replace(x=grid.left + 5, w=band.right - grid.left - 5),
            text,
            "muted",
            13,
            LEFT,
        )
        return
    if grid.narrow:
        name = "Caches: the draft's, then the target's" if len(caches) > 1 else "The target's cache"
        row_name(canvas, grid, "caches/name", band, name, "target", rewinding, term="cache")
    for number, cache in enumerate(caches):
        row = band.row(number * step, step - 4)
        reading = isinstance(frame.event, Prefilled) and frame.event.model == cache.model
        if not grid.narrow:
            name, key = f"{cache.model.capitalize()}'s cache", f"caches/{cache.model}/name"
            row_name(canvas, grid, key, row, name, cache.model, rewinding or reading, term="cache")
        if cache.model == "draft" and frame.replay.header.own_tokens:
            # Its tokens have no columns.
            text = (
                f"{cache.before_rewind} → " * bool(cache.dropped)
                + f"{counted(cache.length, 'token')} of its own"
            )
            box, fill = (
                row._replace(x=grid.left, w=min(200, row.right - grid.left)),
                f"draft/{45 if rewinding else 18}",
            )
            canvas.text(
                "caches/draft/own", box, text, "text", 13, smallest=10, fill=fill, radius=5, term="cache"
            )
        else:
            _cache(canvas, grid, frame, cache, row, rewinding or reading)


def _cache(canvas: Canvas, grid: Grid, frame: Frame, cache: Cache, row: Rect, lit: bool) -> None:
    state, role, key = frame.round, cache.model, f"caches/{frame.round.index}/{cache.model}"
    tokens = [state.last_token] * cache.whole_text
    tokens += [guess.token.id for guess in grid.branch if guess.node < cache.fed]
    held = len(tokens)
    if cache.before_rewind is not None:
        held = cache.whole_text + sum(guess.node in cache.kept for guess in grid.branch)
    # The target's cells appear as its pass ends, and the draft's as its own does.
    when = (0.15, 0.8) if current_phase(frame) == "rewind" else (0.55, 0.8)

    start = grid.left - _STUB * (not grid.narrow)
    end = grid.left + max(0, min(held, grid.shown.stop) - grid.shown.start) * grid.pitch
    if cache.length:
        bar = Rect(start, row.y, end - start, row.h)
        fill, empty = f"{role}/{45 if lit else 18}", bar._replace(w=0)
        canvas.box(f"caches/{role}/bar", bar, fill, radius=5, source=empty, when=when, term="cache")
    for depth, token in enumerate(tokens):
        if depth not in grid.shown:
            continue
        cell = grid.cell("caches", depth)._replace(y=row.y + 2, h=row.h - 4)
        label = "the prompt" if token == PROMPT else visible(frame.replay.label(token))
        fill, line, ink = f"{role}/8", "", "text" if lit else "muted"
        if depth >= held:
            cell, label, fill, line, ink = (
                cell.moved(6, 5).inset(3),
                f"✕ {label}",
                "panel",
                "rejected/45",
                "rejected/ink",
            )
        canvas.text(
            f"{key}/{depth}/{token}",
            cell,
            label,
            ink,
            14,
            smallest=10,
            fill=fill,
            line=line,
            radius=4,
            when=when,
        )
    if cache.dropped and grid.shown.start <= held <= grid.shown.stop:
        cut = Rect(end - 1, row.y - 2, 4, row.h + 4)
        far = cut._replace(x=grid.left + (min(len(tokens), grid.shown.stop) - grid.shown.start) * grid.pitch)
        canvas.box(f"{key}/cut", cut, "rejected", source=far, when=when)

    x = grid.left + max(0, min(len(tokens), grid.shown.stop) - grid.shown.start) * grid.pitch + 8
    box = Rect(x, row.y, row.right - x, row.h)
    wordy = (
        f"{cache.before_rewind} → {cache.length} tokens" if cache.dropped else counted(cache.length, "token")
    )
    text = next(
        (t for t in (wordy, wordy.rpartition(" ")[0]) if canvas.measure(t, 12, lit) < box.w),
        str(cache.length),
    )
    ink = "rejected/ink" if cache.dropped else "muted"
    canvas.text(f"caches/{role}/count", box, text, ink, 13, LEFT, bold=lit, smallest=11, when=when)
