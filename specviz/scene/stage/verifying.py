"""The middle of the stage: the target's one pass, its answers, and the verdicts."""

from specviz.replay.chart import prefix_text, top_tokens
from specviz.replay.frame import Frame
from specviz.replay.prose.wording import count_text, counted, percent_text, visible
from specviz.replay.replay import Place
from specviz.replay.rounds import Column
from specviz.scene.core.canvas import LEFT, RIGHT, Canvas, Rect
from specviz.scene.core.colours import MARKS
from specviz.scene.stage.grid import CARD_ROW, Grid
from specviz.scene.stage.parts import chip, current_phase, layers, row_name
from specviz.trace.events import UNREPORTED, Prefilled, TokenEvidence

_ENTERING, _SWEEPING, _LANDING = (0, 0.22), (0.22, 0.72), (0.72, 1)


def _prefixes(grid: Grid, frame: Frame) -> list[tuple[int, int, Column]]:
    """The depth, the index and the column of each prefix on the branch whose answer shows."""
    indices = (
        (depth, grid.prefix_at(depth)) for depth in range(len(grid.branch) + 1) if depth + 1 in grid.shown
    )
    return [(depth, index, frame.round.columns[index]) for depth, index in indices]


def target_scene(canvas: Canvas, grid: Grid, frame: Frame) -> None:
    state, event, size = frame.round, frame.event, frame.replay.header.target.parameters
    passing = current_phase(frame) == "verify"
    lit = passing or (isinstance(event, Prefilled) and event.model == "target")
    block, key = grid.across("target", 0, grid.depths - 2), f"pass/{state.index}"
    row_name(
        canvas,
        grid,
        "pass/name",
        grid.rows["target"],
        "Target",
        "target",
        lit,
        f"large: {count_text(size)}" if size else "",
    )
    count = 8 if block.h > 56 else 5
    layers(
        canvas,
        "pass/layer",
        block,
        count,
        "target/34" if lit else "target/11",
        when=_SWEEPING if lit else (0, 0.3),
    )
    judging = frame.column.depth if current_phase(frame) == "judge" else None
    for depth in grid.shown if state.scored else ():
        if depth <= len(grid.branch):
            # At a verdict, this shows that the answer came from the token before, and not from the guess.
            line, weight = ("target", 2) if passing or depth == judging else ("target/25", 1.2)
            x, top = grid.cell("target", depth).middle, grid.rows["inputs"].y
            canvas.link(
                f"{key}/in/{depth}", (x, top), (x, block.bottom), line, "vv", weight=weight, when=_ENTERING
            )
            if depth + 1 in grid.shown:
                ends = (x, block.bottom), (x + grid.pitch, grid.rows["answers"].y)
                canvas.link(
                    f"scores/{state.index}/link/{depth}",
                    *ends,
                    line,
                    "vv",
                    weight=weight,
                    when=(0.68, 0.8) if passing else (0, 0.3),
                )
    if lit:
        beam = block.inset(-4).row(0, block.h / count)
        end = beam.moved(0, block.h - beam.h)
        canvas.box(
            f"pass/beam/{frame.cursor}",
            end,
            "target",
            radius=3,
            source=beam,
            passing=True,
            steady=True,
            when=_SWEEPING,
        )
    if not passing:
        return
    for prefix, rect in grid.chips.items():
        label = canvas.scene.get(f"guesses/{state.index or 0}/{prefix - 1 if prefix else 'last'}")
        if label:
            going = label._replace(rect=rect._replace(y=block.y), source=rect, passing=True, when=_ENTERING)
            canvas.scene[f"{key}/entering/{prefix}"] = going
    count = len(state.nodes)
    text = "one pass: 1 token" + f" + {counted(count, 'guess')}" * bool(count) + f" in, {count + 1} out"
    if frame.replay.header.server and state.index == 0:
        text = "the prompt's pass"
    width = min(block.w, canvas.measure(text, 15, True) + 24)
    label_box = Rect(block.middle - width / 2, block.y + block.h / 2 - 14, width, 26)
    canvas.text(
        f"scores/{state.index}/count",
        label_box,
        text,
        "panel",
        15,
        bold=True,
        smallest=10,
        fill="target",
        radius=13,
        term="pass",
        when=_LANDING,
    )


def answers_scene(canvas: Canvas, grid: Grid, frame: Frame, detail: bool) -> None:
    state, phase = frame.round, current_phase(frame)
    name = "Target's odds" if grid.card_rows else "Target's choice"
    if state.index is None or not state.scored:
        return
    row_name(canvas, grid, "scores/name", grid.rows["answers"], name, "target", phase in ("verify", "judge"))
    for depth, index, column in _prefixes(grid, frame):
        rect, key = grid.cell("answers", depth + 1), f"scores/{state.index}/{index}"
        lit = phase == "verify" or (
            index == frame.selected and (phase in ("judge", "commit") or frame.chosen)
        )
        # It comes out under the token that was read, and lands under the guess that it checks.
        shift = (-grid.pitch, grid.rows["target"].bottom - rect.y - rect.h / 2)
        tops = top_tokens(frame.replay, column, 5)
        tip = "\n".join(
            [f"After “{prefix_text(frame.replay, column.context)}”"]
            + [f"{percent_text(row.target or 0)}  {row.label}" for row in tops]
        )
        landing = _LANDING if phase == "verify" else (0, 0.4)
        common = {
            "place": Place(state.index, index),
            "tip": tip,
            "when": landing,
            "source": rect.moved(*shift),
        }
        if grid.card_rows:
            canvas.box(
                key, rect, "panel", "target" if lit else "line", weight=2 if lit else 1, radius=6, **common
            )
            _card(canvas, key, rect, frame, column, grid.card_rows, detail, shift, landing, lit)
            continue
        assert column.position
        target, told = column.position.target, next(iter(column.position.tokens), UNREPORTED)
        own = column.extra.id if column.extra else target.greedy_token if target else told
        label = visible(frame.replay.label(own)) if own is not None else tops[0].label if tops else ""
        role = column.extra.fate if column.extra else "target" if column.reached else "unjudged"
        chip(canvas, key, rect, label, role, lit and column.reached, **common)


def _card(
    canvas: Canvas,
    key: str,
    rect: Rect,
    frame: Frame,
    column: Column,
    count: int,
    detail: bool,
    shift: tuple[float, float],
    when: tuple[float, float],
    lit: bool,
) -> None:
    inner, ink = rect.inset(4, 3), "text" if lit or (detail and column.reached) else "muted"

    def put(name: str, box: Rect, text: str, ink: str, size: float, align: float, bold: bool = False) -> None:
        canvas.text(
            f"{key}/{name}",
            box,
            text,
            ink,
            size,
            align,
            bold=bold,
            smallest=10,
            source=box.moved(*shift),
            when=when,
        )

    if detail:
        prefixes = (prefix_text(frame.replay, column.context[start:]) for start in range(len(column.context)))
        fitting = (prefix for prefix in prefixes if canvas.measure(prefix, 11, False) < inner.w)
        put("prefix", inner.row(0, 15), next(fitting, ""), "muted", 11, LEFT)
    for number, row in enumerate(top_tokens(frame.replay, column, count)):
        line, share = inner.row(16 * detail + number * CARD_ROW, CARD_ROW - 1), row.target or 0
        bar, number_width = line._replace(w=line.w * share), 36 * (line.w > 76)
        canvas.box(
            f"{key}/{row.token}/bar",
            bar,
            "target/30" if lit else "target/13",
            source=bar.moved(*shift),
            when=when,
        )
        put(
            f"{row.token}/name",
            line._replace(w=line.w - number_width),
            row.label,
            ink,
            14,
            LEFT,
            bool(row.fate),
        )
        if number_width:
            put(f"{row.token}/share", line, percent_text(share), ink, 12, RIGHT)


def verdicts_scene(canvas: Canvas, grid: Grid, frame: Frame) -> None:
    state, phase = frame.round, current_phase(frame)
    for depth, index, column in _prefixes(grid, frame) if state.scored else ():
        guess = grid.branch[depth] if depth < len(grid.branch) else None
        if guess is None or guess.evidence is None:
            continue
        fate, key = guess.token.fate, f"verdicts/{state.index}/{guess.node}"
        lit = index == frame.selected and (phase == "judge" or frame.chosen)
        cell, top, bottom = grid.cell("target", depth + 1), grid.rows["inputs"].y, grid.rows["answers"].y
        line, start = fate if lit else f"{fate}/50", Rect(cell.middle, top, 0, 0)
        ends = (cell.middle, top), (cell.middle, bottom)
        canvas.link(f"{key}/link", *ends, line, "vv", weight=4 if lit else 2, source=start, when=(0, 0.7))
        word: str = fate if grid.card_rows else "same" if fate == "accepted" else "differs"
        own = column.position and column.position.target and column.position.target.greedy_token
        if frame.replay.header.server:
            word = word if isinstance(guess.evidence, TokenEvidence) else fate
        elif word == "same" and own != guess.token.id:
            word = "kept"
        width = min(cell.w, 112)
        text = f"{MARKS[fate]} {word}" if canvas.measure(f"✓ {word}", 12, True) < width - 6 else MARKS[fate]
        pill = Rect(cell.middle - width / 2, cell.y + cell.h / 2 - 15, width, 28)
        fill, ink = (f"{fate}/ink", "panel") if lit else (f"{fate}/14", f"{fate}/ink")
        canvas.text(
            key,
            pill,
            text,
            ink,
            15,
            bold=True,
            smallest=11,
            fill=fill,
            line=line,
            radius=14,
            place=guess.token.place,
            when=(0.3, 1),
        )


def extra_scene(canvas: Canvas, grid: Grid, frame: Frame) -> None:
    """Says what the target's own token is."""
    for depth, _, column in _prefixes(grid, frame):
        if not column.extra:
            continue
        role, cell = column.extra.fate, grid.cell("extra", depth + 1).below(grid.rows["extra"].y + 3)
        text = f"{MARKS[role]} {'its token' if role == 'plain' else role}"
        if grid.card_rows:
            text += f": {visible(frame.replay.label(column.extra.id))}"
        band = grid.rows["extra"]
        width = min(band.w, canvas.measure(text, 14, True) + 14)
        box = Rect(max(band.x, min(cell.middle - width / 2, band.right - width)), cell.y, width, cell.h)
        fill, term = f"{role}/18" * bool(grid.card_rows), role * (role != "plain")
        canvas.text(
            f"extra/{frame.round.index}",
            box,
            text,
            f"{role}/ink",
            14,
            bold=True,
            fill=fill,
            radius=6,
            term=term,
            when=(0, 0.3),
        )
