"""Runs of one prompt, each on its own clock: the opening race, and the track of Side by side."""

from collections.abc import Sequence
from math import inf

from specviz.replay.lanes.moments import Lane, Moment, lanes_at
from specviz.replay.lanes.ranking import finished, front, lane_against, winner
from specviz.replay.prose.wording import count_text, counted, duration_text, visible
from specviz.scene.core.canvas import LEFT, RIGHT, Canvas, Rect
from specviz.scene.core.text import paragraph
from specviz.scene.stage.grid import NARROW
from specviz.scene.text import wrapped

_MOST_ROUNDS = 150
"""Beyond this, a lane's bar shows its totals."""
_NAMES, _RESULTS = 236, 316
LANE_HEIGHTS = 20, 46


def _passes(canvas: Canvas, key: str, rect: Rect, lane: Lane, now: float, longest: float) -> None:
    """A bar that grows with the lane's time: the draft's share of each round, then the target's."""
    assert lane.replay
    replay, unit = lane.replay, rect.w / (longest or 1)
    canvas.box(
        f"{key}/track",
        rect._replace(w=replay.metrics.seconds * unit if finished(lane) else rect.w),
        "muted/8",
    )
    spans = [(span.metrics_before, span.metrics_after) for span in replay.rounds[:_MOST_ROUNDS]]
    if len(replay.rounds) > _MOST_ROUNDS:
        spans = [(replay.rounds[0].metrics_before, lane.metrics)]
    for number, (before, after) in enumerate(spans):
        if after is None or before.seconds >= now:
            break
        turn = before.seconds + after.draft_seconds - before.draft_seconds
        for role, start, end in (("draft", before.seconds, turn), ("target", turn, after.seconds)):
            if (width := (min(end, now) - start) * unit - (role == "target")) > 0.3:
                bar = Rect(rect.x + start * unit, rect.y, width, rect.h)
                canvas.box(f"{key}/{number}/{role}", bar, role, source=bar._replace(w=0), steady=True)


def _longest(lanes: Sequence[Lane]) -> float:
    return max((lane.replay.metrics.seconds for lane in lanes if lane.replay), default=0)


def track_scene(canvas: Canvas, rect: Rect, lanes: Sequence[Lane], moment: Moment) -> None:
    step, first = min(LANE_HEIGHTS[1], rect.h / max(1, len(lanes))), winner(lanes)
    leaders = [lane.name for lane in front(lanes)]
    size = 15 if step > 26 else 13
    for number, lane in enumerate(lanes):
        key, row = f"track/{lane.name}", rect.row(number * step, step)
        if lane is first:
            canvas.box(f"{key}/won", row, "accepted/14", radius=5)
        name = canvas.measure(lane.name, size, True)
        canvas.text(f"{key}/name", row.inset(4), lane.name, "text", size, LEFT, bold=True)
        title = Rect(row.x + name + 12, row.y, _NAMES - name - 18, row.h)
        canvas.text(f"{key}/title", title, lane.title, "muted", size - 1, LEFT, smallest=10)
        bar = Rect(row.x + _NAMES, row.y, row.w - _NAMES - _RESULTS, row.h).inset(0, step * 0.18)
        if lane.replay is None:
            canvas.text(
                f"{key}/failed",
                bar._replace(w=bar.w + _RESULTS),
                f"✕ {lane.failure}",
                "rejected/ink",
                13,
                LEFT,
            )
            continue
        _passes(canvas, key, bar, lane, moment.at if moment.racing else lane.metrics.seconds, _longest(lanes))
        text = f"{counted(lane.length, 'token')}, {counted(lane.metrics.rounds, 'pass')}"
        text += f", {duration_text(lane.metrics.seconds)}" * (finished(lane) and lane.replay.timed)
        if lane.name in leaders:
            text += " ★ wins" if lane is first else " ≈ too close"
        result, ink = (
            Rect(bar.right + 10, row.y, _RESULTS - 14, row.h),
            "accepted/ink" if lane is first else "text",
        )
        canvas.text(
            f"{key}/result/{text}",
            result,
            text,
            ink,
            size,
            LEFT,
            bold=lane is first,
            smallest=11,
            when=(0, 0.15),
        )


def opening_scene(canvas: Canvas, rect: Rect, plain: Lane, drafted: Lane, now: float) -> None:
    assert drafted.replay
    header, lanes = drafted.replay.header, (plain, drafted)
    assert header.draft
    headline = "The same model and the same text, sooner."
    how = "A small model guesses a few words ahead, and the large one checks them all at once."
    asked = f"Prompt: “{visible(header.settings.prompt, spaces=False)}”"
    if narrow := rect.w < NARROW:
        paragraph(canvas, "opening/headline", rect.row(0, 58), (headline,), 22, bold=True)
        paragraph(canvas, "opening/how", rect.row(62, 42), (how,), 15)
        paragraph(canvas, "opening/prompt", rect.row(106, 40), (asked,), 14, ink="muted")
        cards = [rect.row(150 + number * (rect.h - 222) / 2, (rect.h - 238) / 2) for number in range(2)]
    else:
        canvas.text("opening/headline", rect.row(0, 44), headline, "text", 32, LEFT, bold=True, smallest=18)
        canvas.text("opening/how", rect.row(46, 28), how, "text", 19, LEFT, smallest=12)
        canvas.text("opening/prompt", rect.row(82, 26), asked, "muted", 17, LEFT, smallest=11)
        width = (rect.w - 20) / 2
        cards = [
            Rect(rect.x + number * (width + 20), rect.y + 116, width, rect.h - 144) for number in range(2)
        ]
    sizes = [count_text(model.parameters or 0) for model in (header.target, header.draft)]
    note = (
        f"A real recording on a CPU, at its true speed after the prompt was read: SmolLM2 {sizes[0]}, with "
        f"{sizes[1]} as its draft (the orange passes). Harder prompts gain less."
    )
    paragraph(
        canvas, "opening/note", rect.below(rect.bottom - (72 if narrow else 20)), (note,), 13, ink="muted"
    )
    titles = ("The large model alone: one token a pass", "With a small draft: several tokens a pass")
    ends = lanes_at([lane.replay for lane in lanes if lane.replay], Moment(racing=True, at=inf))
    gain = lane_against(ends[1], ends[0])
    for number, (lane, title, card) in enumerate(zip(lanes, titles, cards, strict=True)):
        key, won = f"opening/{number}", lane is drafted and finished(lane) and gain.faster
        canvas.box(key, card, "panel", "accepted" if won else "line", weight=3 if won else 1, radius=10)
        inner, ink = (
            card.inset(10, 6) if narrow else card.inset(20, 14),
            "accepted/ink" if lane is drafted else "muted",
        )
        canvas.text(f"{key}/title", inner.row(0, 28), title, ink, 20, LEFT, bold=True, smallest=12)
        _writing(canvas, key, inner.row(30, inner.h - 100) if narrow else inner.row(38, inner.h - 110), lane)
        _passes(canvas, key, inner.row(inner.h - 62, 18 if narrow else 22), lane, now, _longest(lanes))
        foot, metrics = inner.below(inner.bottom - (20 if narrow else 32)), lane.metrics
        tally = f"{counted(lane.length, 'token')} from {counted(metrics.rounds, 'large pass')}"
        canvas.text(
            f"{key}/tally",
            foot.moved(0, -20 * narrow),
            tally,
            ink,
            17 - 2 * narrow,
            LEFT,
            bold=True,
            when=(0, 0.01),
        )
        time = f"{metrics.seconds if finished(lane) else now:.1f} s"
        if won:
            time += f", {gain.ratio:.1f}× as fast"
        canvas.text(f"{key}/time", foot, time, ink, 20 - 3 * narrow, RIGHT, bold=True, when=(0, 0.01))


def _writing(canvas: Canvas, key: str, rect: Rect, lane: Lane) -> None:
    """The lines are those of the whole text, so that no word jumps as it grows."""
    assert lane.replay
    tokens, size = lane.replay.tokens, 32
    texts = tuple(token.piece or "" for token in tokens)
    while len(lines := wrapped(texts, rect.w, size, canvas.measure)) * size * 1.45 > rect.h and size > 12:
        size -= 1
    latest = tokens[lane.length - 1].place.round if lane.length and not finished(lane) else None
    for number, line in enumerate(lines):
        if not (shown := [piece for piece in line if piece.token < lane.length]):
            break
        row = rect.row(number * size * 1.45, size * 1.4).moved(shown[0].x, 0)
        if fresh := [piece for piece in shown if tokens[piece.token].place.round == latest]:
            glow = Rect(rect.x + fresh[0].x, row.y, sum(piece.width for piece in fresh) + 3, row.h)
            canvas.box(
                f"{key}/fresh/{number}",
                glow,
                "muted/20" if lane.plain else "accepted/25",
                radius=4,
                when=(0, 0.01),
            )
        words = "".join(piece.text for piece in shown)
        canvas.text(
            f"{key}/line/{number}", row._replace(w=row.w + 20), words, "text", size, LEFT, when=(0, 0.01)
        )
