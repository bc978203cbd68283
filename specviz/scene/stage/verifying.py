"""What the target's pass decides: its answers, the verdicts on the guesses, and its own token."""

from typing import Any, NamedTuple

from specviz.replay.chart import prefix_text, top_tokens
from specviz.replay.frame import Frame
from specviz.replay.prose.wording import percent_text, visible
from specviz.replay.replay import Place
from specviz.replay.rounds import Column, Guess
from specviz.scene.core.canvas import LEFT, RIGHT, Canvas, Rect
from specviz.scene.core.colours import MARKS
from specviz.scene.stage.grid import CARD_PADDING, CARD_PREFIX, CARD_ROW, Grid
from specviz.scene.stage.parts import chip, current_phase, row_name
from specviz.scene.stage.target import LANDING
from specviz.trace.events import UNREPORTED, TokenEvidence

_TOKENS_IN_A_TIP = 5
_CARD_INDENT = 4
_SHARE_WIDTH = 36
_WIDTH_FOR_SHARES = 76
"""A card's rows show their percentages if they are wider than this."""
_VERDICT_WIDTH, _VERDICT_HEIGHT, _VERDICT_RISE, _VERDICT_PADDING = 112, 28, 15, 3
_EXTRA_GAP, _EXTRA_PADDING = 3, 7


class _Prefix(NamedTuple):
    depth: int
    number: int
    """Its index among the round's columns."""
    column: Column


class _Arrival(NamedTuple):
    """How an answer moves into place: from this far away, in this part of the transition."""

    x: float
    y: float
    when: tuple[float, float]

    def of(self, rect: Rect) -> dict[str, Any]:
        return {"source": rect.moved(self.x, self.y), "when": self.when}


def _prefixes(grid: Grid, frame: Frame) -> list[_Prefix]:
    """Lists the prefixes on the branch whose answers show. An answer is one column after its prefix."""
    prefixes = []
    for depth in range(len(grid.branch) + 1):
        if depth + 1 in grid.shown:
            number = grid.prefix_at(depth)
            prefixes.append(_Prefix(depth, number, frame.round.columns[number]))
    return prefixes


def answers_scene(canvas: Canvas, grid: Grid, frame: Frame, detail: bool) -> None:
    state = frame.round
    phase = current_phase(frame)
    if state.index is None or not state.scored:
        return
    name = "Target's odds" if grid.card_rows else "Target's choice"
    row_name(canvas, grid, "scores/name", grid.rows["answers"], name, "target", phase in ("verify", "judge"))
    for depth, number, column in _prefixes(grid, frame):
        key = f"scores/{state.index}/{number}"
        rect = grid.cell("answers", depth + 1)
        in_focus = number == frame.selected and (phase in ("judge", "commit") or frame.chosen)
        lit = phase == "verify" or in_focus
        # It comes out under the token that was read, and lands under the guess that it checks.
        when = LANDING if phase == "verify" else (0, 0.4)
        arrival = _Arrival(-grid.pitch, grid.rows["target"].bottom - rect.centre_y, when)
        behaviour = {"place": Place(state.index, number), "tip": _tip(frame, column), **arrival.of(rect)}
        if grid.card_rows:
            line = "target" if lit else "line"
            canvas.box(key, rect, "panel", line, weight=2 if lit else 1, radius=6, **behaviour)
            _card(canvas, key, rect, frame, column, arrival, rows=grid.card_rows, detail=detail, lit=lit)
        else:
            label = _choice(frame, column)
            chip(canvas, key, rect, label, _choice_role(column), lit and column.reached, **behaviour)


def _tip(frame: Frame, column: Column) -> str:
    lines = [f"After “{prefix_text(frame.replay, column.context)}”"]
    for row in top_tokens(frame.replay, column, _TOKENS_IN_A_TIP):
        lines.append(f"{percent_text(row.target or 0)}  {row.label}")
    return "\n".join(lines)


def _choice(frame: Frame, column: Column) -> str:
    """Returns the label of the token that the target would write after this prefix."""
    assert column.position
    token: int | None
    if column.extra:
        token = column.extra.id
    elif column.position.target:
        token = column.position.target.greedy_token
    else:
        token = next(iter(column.position.tokens), UNREPORTED)
    if token is not None:
        return visible(frame.replay.label(token))
    likeliest = top_tokens(frame.replay, column, _TOKENS_IN_A_TIP)
    return likeliest[0].label if likeliest else ""


def _choice_role(column: Column) -> str:
    if column.extra:
        return column.extra.fate
    return "target" if column.reached else "unjudged"


def _card(
    canvas: Canvas,
    key: str,
    rect: Rect,
    frame: Frame,
    column: Column,
    arrival: _Arrival,
    *,
    rows: int,
    detail: bool,
    lit: bool,
) -> None:
    """Lists the target's likeliest tokens, each over a bar of its probability."""

    def write(
        name: str, box: Rect, text: str, ink: str, size: float, align: float, bold: bool = False
    ) -> None:
        canvas.text(f"{key}/{name}", box, text, ink, size, align, bold=bold, smallest=10, **arrival.of(box))

    inner = rect.inset(_CARD_INDENT, CARD_PADDING)
    top = 0
    if detail:
        endings = (prefix_text(frame.replay, column.context[start:]) for start in range(len(column.context)))
        fitting = (ending for ending in endings if canvas.measure(ending, 11, False) < inner.w)
        write("prefix", inner.row(0, CARD_PREFIX - 1), next(fitting, ""), "muted", 11, LEFT)
        top = CARD_PREFIX

    ink = "text" if lit or (detail and column.reached) else "muted"
    fill = "target/30" if lit else "target/13"
    share_width = _SHARE_WIDTH if inner.w > _WIDTH_FOR_SHARES else 0
    for number, row in enumerate(top_tokens(frame.replay, column, rows)):
        line = inner.row(top + number * CARD_ROW, CARD_ROW - 1)
        probability = row.target or 0
        bar = line.left_part(line.w * probability)
        canvas.box(f"{key}/{row.token}/bar", bar, fill, **arrival.of(bar))
        name = line.left_part(line.w - share_width)
        write(f"{row.token}/name", name, row.label, ink, 14, LEFT, bold=bool(row.fate))
        if share_width:
            write(f"{row.token}/share", line, percent_text(probability), ink, 12, RIGHT)


def verdicts_scene(canvas: Canvas, grid: Grid, frame: Frame) -> None:
    """Joins each judged guess to the target's answer under it, by a line with the verdict on it."""
    if not frame.round.scored:
        return
    for depth, number, column in _prefixes(grid, frame):
        if depth == len(grid.branch) or grid.branch[depth].evidence is None:
            continue
        guess = grid.branch[depth]
        fate = guess.token.fate
        key = f"verdicts/{frame.round.index}/{guess.node}"
        lit = number == frame.selected and (current_phase(frame) == "judge" or frame.chosen)
        line = fate if lit else f"{fate}/50"
        cell = grid.cell("target", depth + 1)
        top = (cell.middle, grid.rows["inputs"].y)
        bottom = (cell.middle, grid.rows["answers"].y)
        weight = 4 if lit else 2
        canvas.link(
            f"{key}/link", top, bottom, line, "vv", weight=weight, source=Rect(*top, 0, 0), when=(0, 0.7)
        )

        word = _verdict_word(grid, frame, guess, column)
        width = min(cell.w, _VERDICT_WIDTH)
        word_fits = canvas.measure(f"✓ {word}", 12, True) < width - 2 * _VERDICT_PADDING
        canvas.text(
            key,
            Rect(cell.middle - width / 2, cell.centre_y - _VERDICT_RISE, width, _VERDICT_HEIGHT),
            f"{MARKS[fate]} {word}" if word_fits else MARKS[fate],
            "panel" if lit else f"{fate}/ink",
            15,
            bold=True,
            smallest=11,
            fill=f"{fate}/ink" if lit else f"{fate}/14",
            line=line,
            radius=_VERDICT_HEIGHT // 2,
            place=guess.token.place,
            when=(0.3, 1),
        )


def _verdict_word(grid: Grid, frame: Frame, guess: Guess, column: Column) -> str:
    """Where the answer is one token, the verdict says how the guess compares with it."""
    has_probabilities = frame.replay.header.reports.probabilities
    comparable = has_probabilities or isinstance(guess.evidence, TokenEvidence)
    if grid.card_rows or not comparable:
        return guess.token.fate
    if guess.token.fate != "accepted":
        return "differs"
    if not has_probabilities:
        return "same"
    # A lossy rule may accept a guess that is not the target's choice.
    target = column.position.target if column.position else None
    return "same" if target and target.greedy_token == guess.token.id else "kept"


def extra_scene(canvas: Canvas, grid: Grid, frame: Frame) -> None:
    """Names the target's own token under its answer: a correction, a bonus, or a plain token."""
    band = grid.rows["extra"]
    for depth, _, column in _prefixes(grid, frame):
        if not column.extra:
            continue
        fate = column.extra.fate
        term = "" if fate == "plain" else fate
        text = f"{MARKS[fate]} {term or 'its token'}"
        fill = ""
        if grid.card_rows:
            # A card lists several tokens, so this must say which it is.
            text += f": {visible(frame.replay.label(column.extra.id))}"
            fill = f"{fate}/18"
        width = min(band.w, canvas.measure(text, 14, True) + 2 * _EXTRA_PADDING)
        centred = grid.cell("extra", depth + 1).middle - width / 2
        x = max(band.x, min(centred, band.right - width))
        box = band.below(band.y + _EXTRA_GAP)._replace(x=x, w=width)
        key = f"extra/{frame.round.index}"
        canvas.text(
            key, box, text, f"{fate}/ink", 14, bold=True, fill=fill, radius=6, term=term, when=(0, 0.3)
        )
