"""The top of the stage: the draft, and its guesses."""

from itertools import accumulate, pairwise

import numpy as np

from specviz.replay.copies import excerpt
from specviz.replay.frame import Frame
from specviz.replay.prose.wording import count_text, counted, first_layers, visible
from specviz.replay.replay import PROMPT, Place, prefix_after
from specviz.replay.rounds import Guess
from specviz.scene.core.canvas import LEFT, Canvas, Rect
from specviz.scene.core.colours import FATE_NAMES, MARKS
from specviz.scene.stage.grid import Grid
from specviz.scene.stage.parts import chip, current_phase, layers, row_name
from specviz.trace.events import Drafted
from specviz.trace.header import ModelInfo

_SLIDING, _RUNNING, _EMERGING = (0, 0.25), (0.25, 0.7), (0.7, 1)


def _size(draft: ModelInfo) -> str:
    if draft.kind == "layers":
        return first_layers(draft.name)
    if draft.parameters:
        return f"{'head' if draft.reads else 'small'}: {count_text(draft.parameters)}"
    return "no model" * (draft.kind == "lookup")


def drafting_scene(canvas: Canvas, grid: Grid, frame: Frame) -> dict[int, Rect]:
    """Returns where each guess comes from, by node."""
    draft, state = frame.replay.header.draft, frame.round
    if draft is None:
        return {}
    lit = current_phase(frame) == "draft"
    band = grid.rows["drafting"]
    both = Rect(band.x, band.y, band.w, min(band.h + grid.rows["guesses"].h, 90))
    row_name(canvas, grid, "guesses/name", both, "Draft", "draft", lit, _size(draft))
    if both.h > 66 and not (state.branches or grid.narrow):
        k = Rect(both.x, both.y + both.h / 2 + 18, 120, 16)
        header = frame.replay.header
        most = header.settings.k
        length = f"k = {most} of its own" if header.own_tokens else f"k = {counted(most, 'guess')}"
        if header.server:
            length = f"k = {header.k} at most" if header.k else "k not reported"
        canvas.text("guesses/k", k, length, "muted", 13, LEFT, term="k")
    if state.branches:
        return {guess.node: grid.chips[guess.follows] for guess in state.nodes if guess.follows in grid.chips}
    if draft.kind == "lookup":
        return _copied_from(canvas, grid, frame)
    if state.own_tokens:
        return _own_tokens(canvas, grid, frame, lit)
    if draft.kind in ("plugin", "server"):
        return {}
    if frame.replay.header.in_blocks:
        return _block(canvas, grid, frame, lit)
    return {
        guess.node: _run(canvas, grid, frame, guess, lit and guess is state.nodes[-1])
        for guess in state.nodes
        if guess.depth in grid.shown and not guess.typed
    }


def _run(canvas: Canvas, grid: Grid, frame: Frame, guess: Guess, lit: bool) -> Rect:
    """The small model, between the token that it reads and the one that it guesses."""
    band, made = grid.rows["drafting"], grid.cell("guesses", guess.depth)
    key, width = f"guesses/{frame.round.index}/run/{guess.node}", min(40, grid.pitch / 2.6)
    model = Rect(made.middle - grid.pitch / 2 - width / 2, band.y + 1, width, min(30, band.h - 8))
    slide = -grid.pitch if guess.node else 0
    layers(canvas, key, model, 4, "draft/65" if lit else "draft/28", slide=slide, when=_SLIDING)
    line, weight, level = "draft" if lit else "draft/35", 2 if lit else 1.2, model.y + model.h / 2
    if guess.depth - 1 in grid.shown:
        read = (made.middle - grid.pitch + 6, made.y)
        canvas.link(f"{key}/in", read, (model.x - 2, level), line, "vh", weight=weight, when=_SLIDING)
    wrote = (made.middle - 6, made.y)
    canvas.link(f"{key}/out", (model.right + 2, level), wrote, line, "hv", weight=weight, when=(0.6, 0.85))
    if (
        guess.node
        and frame.replay.header.draft
        and frame.replay.header.draft.reads
        and guess.depth - 1 in grid.shown
    ):
        ends = (model.right - grid.pitch, model.y + 2), (model.x, model.y + 2)
        canvas.link(f"{key}/state", *ends, line, "hh", weight=3 if lit else 1.2, when=_SLIDING)
        if lit:
            name = Rect(ends[0][0], model.y - 14, grid.pitch - width, 15)
            canvas.text(f"{key}/state/name", name, "own state", "draft/ink", 12, bold=True, smallest=10)
    if lit:
        beam = model.inset(-3).row(0, model.h / 4)
        end = beam.moved(0, model.h - beam.h)
        canvas.box(f"{key}/beam", end, "draft/ink", source=beam, passing=True, steady=True, when=_RUNNING)
    return Rect(model.middle - made.w / 2, model.y, made.w, made.h)


def _block(canvas: Canvas, grid: Grid, frame: Frame, lit: bool) -> dict[int, Rect]:
    """One wide run of the head, over all its guesses."""
    shown = [guess for guess in frame.round.nodes if guess.depth in grid.shown and not guess.typed]
    if shown:
        span = grid.across("drafting", shown[0].depth, shown[-1].depth)
        model, key = span.row(1, min(30, span.h - 8)), f"guesses/{frame.round.index}/block"
        layers(canvas, key, model, 4, "draft/65" if lit else "draft/28", when=_SLIDING)
    return {guess.node: grid.cell("drafting", guess.depth) for guess in shown}


def _own_tokens(canvas: Canvas, grid: Grid, frame: Frame, lit: bool) -> dict[int, Rect]:
    """Each stands over the part of the guesses that has its text."""
    state, band = frame.round, grid.rows["drafting"]
    guessed = [len(frame.replay.label(guess.token.id)) for guess in state.nodes]
    own = [len(label) for label in state.own_tokens]
    # The first may begin in the text's last token, which the draft has written again.
    ends = [0, *accumulate(guessed)]
    edges = [max(0, sum(guessed) - sum(own[at:])) for at in range(len(own) + 1)]
    xs: list[float] = [
        grid.left + (1 - grid.shown.start + x) * grid.pitch for x in np.interp(edges, ends, range(len(ends)))
    ]
    xs[0] -= grid.pitch / 2 * (sum(own) > sum(guessed))
    if len(set(xs)) < len(xs):
        xs = np.linspace(xs[0], xs[-1], len(xs)).tolist()
    for number, (label, (left, right)) in enumerate(zip(state.own_tokens, pairwise(xs), strict=True)):
        left, right = max(left, grid.left), min(right, grid.left + len(grid.shown) * grid.pitch)
        if right - left > 12:
            box, when = Rect(left + 3, band.y, right - left - 6, band.h - 6), (number / len(own) * 0.6, 0.7)
            canvas.text(
                f"guesses/{state.index}/own/{number}",
                box,
                visible(label),
                "text" if lit else "muted",
                15,
                smallest=10,
                fill=f"draft/{45 if lit else 14}",
                radius=3,
                when=when,
                tip="One of the draft's own tokens",
            )
    return {g.node: grid.cell("drafting", g.depth) for g in state.nodes if g.depth in grid.shown}


def _copied_from(canvas: Canvas, grid: Grid, frame: Frame) -> dict[int, Rect]:
    band, sources = grid.rows["drafting"], []
    row = Rect(grid.left, band.y, band.right - grid.left, min(24, band.h - 4))
    tokens = [(visible(label), part) for label, part in excerpt(frame.replay, frame.round)]
    lead = "Earlier:" if tokens else "" if frame.round.index is None else "Nothing came up before to copy."
    if not tokens and frame.replay.header.server and (frame.round.nodes or not frame.round.index):
        lead = "Where these were copied from is not reported." * bool(frame.round.nodes)
    canvas.text("guesses/copy", row, lead, "muted", 13, LEFT)
    x = row.x + 56
    widths = [canvas.measure(label, 13, False) + 6 for label, _ in tokens]
    while sum(widths) > row.right - x and len(tokens) > 1:
        end = -1 if tokens[-1][1] == "around" and tokens[0][1] != "around" else 0
        del tokens[end], widths[end]
    for number, ((label, part), width) in enumerate(zip(tokens, widths, strict=True)):
        box = Rect(x, row.y, min(width - 1, row.right - x), row.h)
        fill = {"copied": "draft/35", "matched": "muted/18"}.get(part, "")
        key, ink = f"guesses/{frame.round.index}/copy/{number}", "muted" if part == "around" else "text"
        canvas.text(key, box, label, ink, 13, fill=fill, radius=3, when=_SLIDING)
        sources += [box] * (part == "copied")
        x += width
    return dict(zip(reversed(range(len(frame.round.nodes))), reversed(sources), strict=False))


def guesses_scene(canvas: Canvas, grid: Grid, frame: Frame, sources: dict[int, Rect]) -> None:
    state, phase = frame.round, current_phase(frame)
    key, on_branch = f"guesses/{state.index}", {guess.node for guess in grid.branch}
    fresh = {node.id for node in frame.event.nodes} if phase and isinstance(frame.event, Drafted) else set()
    shown = [guess for guess in state.nodes if prefix_after(guess.node) in grid.chips]
    if not state.branches:
        for depth in grid.shown:
            if len(state.nodes) < depth < grid.depths - 1:
                slot = grid.cell("guesses", depth)
                canvas.box(f"guesses/slot/{depth}", slot, "", "line", radius=7, when=_SLIDING)
    for guess in shown if state.branches else ():
        if parent := grid.chips.get(guess.follows):
            child, fate, main = (
                grid.chips[prefix_after(guess.node)],
                guess.token.fate,
                guess.node in on_branch,
            )
            ends = (parent.right, parent.y + parent.h / 2), (child.x, child.y + child.h / 2)
            line = "line" if fate == "unjudged" else fate
            canvas.link(f"{key}/edge/{guess.node}", *ends, line, "hh", weight=3 if main else 1.2)
    _last_token(canvas, grid, frame)
    for guess in shown:
        fate, judged = guess.token.fate, guess is frame.column.lead and (phase == "judge" or frame.chosen)
        lit = guess.node in fresh or judged or phase == "verify" or (phase == "commit" and fate == "accepted")
        label = visible(frame.replay.label(guess.token.id))
        chip(
            canvas,
            f"{key}/{guess.node}",
            grid.chips[prefix_after(guess.node)],
            f"{MARKS[fate]} {label}" if state.branches and guess.evidence else label,
            fate,
            lit,
            place=guess.token.place
            if guess.evidence or not state.branches
            else Place(guess.token.place.round, prefix_after(guess.node)),
            tip=f"Guess {guess.node + 1}: {label} ({FATE_NAMES[fate]})",
            source=sources.get(guess.node) if guess.node in fresh else None,
            when=_EMERGING if guess.node in fresh else (0, 0.4),
        )
    _folds(canvas, grid, frame)


def _last_token(canvas: Canvas, grid: Grid, frame: Frame) -> None:
    state, replay = frame.round, frame.replay
    if 0 not in grid.chips:
        return
    label = "the prompt" if state.last_token == PROMPT else visible(replay.label(state.last_token))
    source = None
    if state.index:
        # It was the target's own token of the round before.
        depth = replay.rounds[state.index].tokens_before - replay.rounds[state.index - 1].tokens_before
        source = grid.cell("answers", min(depth, grid.shown[-1]))._replace(h=grid.chips[0].h)
    key, tip = f"guesses/{state.index or 0}/last", f"The text so far ends with: {label}"
    chip(canvas, key, grid.chips[0], label, "", False, source=source, when=(0, 0.3), tip=tip)


def _folds(canvas: Canvas, grid: Grid, frame: Frame) -> None:
    band, index = grid.rows["guesses"], frame.round.index

    def fold(side: str, rect: Rect, text: str, prefix: int) -> None:
        place, tip = None if index is None else Place(index, prefix), "Click, or press Ctrl+← or Ctrl+→"
        canvas.text(
            f"guesses/fold/{side}", rect, text, "muted", 13, bold=True, smallest=10, place=place, tip=tip
        )

    if before := grid.shown.start:
        prefix = grid.prefix_at(min(before - 1, len(grid.branch)))
        fold("left", Rect(grid.left - 46, band.y, 44, band.h), f"‹ {before}", prefix)
    if (after := grid.depths - 1 - grid.shown.stop) > 0:
        prefix = grid.prefix_at(min(grid.shown[-1], len(grid.branch)))
        fold("right", Rect(grid.cell("guesses", grid.shown.stop).x, band.y, 42, band.h), f"{after} ›", prefix)
    for side, leaves, y, arrow in zip(
        ("up", "down"), grid.folded, (band.y - 15, band.bottom - 1), "↑↓", strict=True
    ):
        if leaves:
            text, nearest = f"{arrow} {len(leaves)} more", leaves[-(side == "up")]
            rect = Rect(grid.cell("guesses", grid.shown[-1]).right - 80, y, 80, 15)
            fold(side, rect, text, prefix_after(nearest.node))
