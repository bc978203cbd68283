"""The draft's and the target's passes in compute time, over plain decoding's."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

from specviz.replay.frame import Frame
from specviz.replay.passes import Pass, events_between, passes, typical_seconds
from specviz.replay.prose.wording import counted, duration_text
from specviz.replay.replay import Replay
from specviz.replay.speed import HOST_BOUND, range_text
from specviz.scene.core.canvas import LEFT, Canvas, Rect
from specviz.scene.core.colours import MARKS

GUTTER = 104
NARROW_SHARE = 0.45
_ROUND_NAMES, _DETAILED_EVENTS = 14, 600
Span = tuple[float, float]


def natural_width(replay: Replay) -> float:
    """Seconds in view: a few rounds, and few enough that a draft pass has room for its mark."""
    draft_pass, whole_round = typical_seconds(replay)
    if not whole_round:
        return max(replay.clock[-1] * 2, 0.01)
    return min(max(draft_pass * 80, 5 * whole_round), 10 * whole_round) if draft_pass else 16 * whole_round


def following(now: float, start: float, width: float) -> Span:
    """The span that keeps `now` in view, and moves as seldom as it can."""
    if now > start + 0.74 * width:
        start = now - 0.4 * width
    elif now < start + 0.02 * width:
        start = max(0, now - 0.4 * width)
    return start, start + width


def _drafting_timed(replay: Replay) -> bool:
    server = replay.header.server
    return not (server and replay.header.draft) or (
        bool(server and server.command) and replay.metrics.drafting_timed
    )


def speed_text(frame: Frame, detail: bool) -> tuple[str, str]:
    """A headline, and its explanation."""
    if server := frame.replay.header.server:
        box = "pass" if _drafting_timed(frame.replay) else "round, with its drafting"
        clock = f"{server.engine}'s own clock" if server.own_clock else "the arrival of its tokens"
        return "Time", f"Each box is one {box}, timed by {clock}."
    if (speed := frame.speed) is None:
        return "Time", "Each box is one pass, as wide as the time that it took."
    rounds, figure = counted(frame.metrics.rounds, "round"), f"an estimated {range_text(speed.pace)}"
    headline = f"Speed-up after {rounds}: {figure}"
    if detail:
        headline = f"After {rounds}: {figure}, predicted {speed.predicted:.1f}×"
    if frame.replay.header.host_bound:
        return headline, HOST_BOUND
    if speed.pace.faster and not detail:
        return headline, "Each box is one pass, as wide as the time that it took."
    return headline, speed.explanation


@dataclass(frozen=True)
class _Axis:
    area: Rect
    span: Span

    def x(self, seconds: float) -> float:
        start, end = self.span
        return self.area.x + self.area.w * min(1, max(0, (seconds - start) / (end - start)))

    def box(self, lane: Rect, start: float, end: float) -> Rect:
        left = self.x(start)
        return Rect(left, lane.y, max(1, self.x(end) - left - 1), lane.h)


def timeline_scene(
    canvas: Canvas, area: Rect, frame: Frame, span: Span, detail: bool, bookmarks: Sequence[int] = ()
) -> None:
    """The lanes' names go to the left of `area`."""
    replay, axis = frame.replay, _Axis(area, span)
    names = {"draft": "Draft", "target": "Target"} if detail else {"target": "With the draft"}
    if not _drafting_timed(replay):
        names = {"target": "With the draft"}
    if not replay.header.draft:
        names = {"target": "Target"}
    elif replay.timed:
        names["plain"] = "Target alone"
    top = _ROUND_NAMES * detail
    step = min(34, (area.h - top) / len(names))
    lanes = {name: area.row(top + number * step, step - 3) for number, name in enumerate(names)}
    for name, lane in lanes.items():
        ink = f"{name}/ink" if detail and name != "plain" else "muted"
        gutter = Rect(area.x - GUTTER, lane.y, GUTTER - 4, lane.h)
        canvas.text(f"timeline/{name}", gutter, names[name], ink, 13, LEFT, bold=True, smallest=10)

    indices: Sequence[int] = events_between(replay, *span)
    if not (close := len(indices) <= _DETAILED_EVENTS):
        # Passes are now too thin to tell apart, so one event for every few pixels looks the same.
        times = (span[0] + (span[1] - span[0]) * x / area.w for x in range(0, int(area.w), 4))
        indices = sorted({i for time in times if (i := bisect_right(replay.clock, time) - 1) in indices})
    for each in passes(replay, frame.cursor, indices, detailed=close):
        # A server's first token takes no pass of its own.
        if (detail or each.cursor <= frame.cursor) and (each.end > each.start or not replay.header.server):
            rect = axis.box(lanes.get(each.model, lanes["target"]), each.start, each.end)
            _pass(canvas, rect if close else rect._replace(w=max(3, rect.w)), frame, each, detail)
    if detail and close:
        _round_names(canvas, axis, replay, indices)
    if "plain" in lanes:
        _plain(canvas, axis, frame, lanes["plain"], detail)
    for cursor in bookmarks:
        if cursor < len(replay.clock) and span[0] <= replay.clock[cursor] <= span[1]:
            star = Rect(axis.x(replay.clock[cursor]) - 10, area.y + top, 20, step - 3)
            canvas.text(f"timeline/star/{cursor}", star, "★", "correction/ink", 18)
    if span[0] <= (now := replay.clock[frame.cursor]) <= span[1]:
        line = Rect(axis.x(now) - 1, area.y + max(0, top - 3), 2, lanes["target"].bottom - area.y - top + 4)
        canvas.box("timeline/now", line, "text", steady=True)
        if frame.metrics.tokens and not detail:
            words = Rect(line.x + 10, line.y, area.right - line.x - 10, line.h - 4)
            canvas.text(
                "timeline/count",
                words,
                counted(frame.metrics.tokens, "token"),
                "text",
                13,
                LEFT,
                bold=True,
                steady=True,
            )


def _pass(canvas: Canvas, rect: Rect, frame: Frame, each: Pass, detail: bool) -> None:
    done, key = each.cursor <= frame.cursor, f"timeline/pass/{each.cursor}"
    if not done:
        canvas.box(f"{key}/ahead", rect, f"{each.model}/14")
        return
    texts = [MARKS[each.fate]] if each.fate and detail else []
    if each.count > 1:
        texts = [f"{each.count} passes", f"×{each.count}"]
    elif each.prefill:
        texts = ["reads the prompt", "prompt"]
    elif each.model == "target":
        took = [duration_text(each.end - each.start)] * (frame.replay.timed and detail)
        gave = " · ".join([f"+{counted(each.tokens or 0, 'token')}", *took])
        texts = [gave, f"+{each.tokens}"] if each.tokens else took
    strength = 25 if each.prefill else 100 if each.model == "target" or not detail else 50
    size, bold = 9 if each.fate and rect.w < 12 else 12, not each.prefill
    text = next((text for text in texts if canvas.measure(text, size, bold) <= rect.w), "")
    selected = detail and each.model == "draft" and each.place is not None and each.place == frame.place
    ink, fill = "panel" if strength == 100 else "text", f"{each.model}/{strength}"
    canvas.box(key, rect, fill, "text" * selected, source=rect._replace(w=0), steady=True)
    if text:
        canvas.text(f"{key}/text", rect, text, ink, size, bold=bold, when=(0.8, 1))


def _plain(canvas: Canvas, axis: _Axis, frame: Frame, lane: Rect, detail: bool) -> None:
    """How many of the measured plain passes fit into the time that the rounds took."""
    if server := frame.replay.header.server:
        how = (
            "Side by side measures it." if server.command else "Side by side can race a server with no draft."
        )
        canvas.text("timeline/plain/unreported", lane, f"Not reported. {how}", "muted", 13, LEFT, smallest=11)
    if (speed := frame.speed) is None:
        return
    start, each = frame.replay.clock[frame.replay.rounds[0].start], speed.plain_pass
    count, (first, last) = frame.metrics.seconds / each, axis.span
    if (width := axis.area.w * each / (last - first)) < 4:
        canvas.box("timeline/plain/all", axis.box(lane, start, start + count * each), "muted/25")
    else:
        for index in range(max(0, int((first - start) / each)), ceil(min(count, (last - start) / each))):
            rect = axis.box(lane, start + index * each, start + min(count, index + 1) * each)
            canvas.text(
                f"timeline/plain/{index}",
                rect,
                "+1" * (min(width, rect.w) > 22 and index + 1 <= count),
                "muted",
                11,
                fill="muted/22",
            )
    those = "that one" if frame.metrics.tokens == 1 else f"those {frame.metrics.tokens}"
    text = f"about {count:.1f} tokens in the time of {those}"
    if first < start + count * each < last:
        x = axis.x(start + count * each) + 8
        canvas.text(
            "timeline/plain/count",
            Rect(x, lane.y, lane.right - x, lane.h),
            text,
            "text",
            13,
            LEFT,
            bold=True,
            smallest=11,
        )


def _round_names(canvas: Canvas, axis: _Axis, replay: Replay, indices: Sequence[int]) -> None:
    free = axis.area.x
    for number in sorted({n for i in indices if (n := replay.round_of[i + 1]) is not None}):
        start, name = replay.clock[replay.rounds[number].start], f"round {number + 1}"
        if replay.header.server and not number:
            # It takes no time of its own.
            continue
        box = Rect(axis.x(start), axis.area.y, canvas.measure(name, 11, False), _ROUND_NAMES)
        if start >= axis.span[0] and free <= box.x and box.right <= axis.area.right:
            canvas.text(f"timeline/round/{number}", box, name, "muted", 11, LEFT)
            free = box.right + 10


def titled_timeline_scene(
    canvas: Canvas, rect: Rect, frame: Frame, span: Span, *, detail: bool, narrow: bool
) -> None:
    headline, more = speed_text(frame, detail)
    canvas.text(
        "timeline/speed", rect.row(0, 18), headline, "text", 13, LEFT, bold=True, smallest=11, when=(0, 0.2)
    )
    if not narrow:
        x = rect.x + canvas.measure(headline, 13, True) + 12
        canvas.text(
            "timeline/more", Rect(x, rect.y, rect.right - x, 18), more, "muted", 12, LEFT, when=(0, 0.2)
        )
    start, end = span
    area = Rect(rect.x + GUTTER, rect.y + 22, rect.w - GUTTER, rect.h - 36)
    timeline_scene(canvas, area, frame, span, detail)
    tick = 10.0 ** floor(log10(end - start))
    tick /= 2 if (end - start) / tick < 3 else 1
    for number in range(ceil(start / tick), floor(end / tick) + 1):
        label = Rect(area.x + area.w * (number * tick - start) / (end - start) - 30, area.bottom, 60, 14)
        canvas.text(f"timeline/tick/{number}", label, f"{number * tick:g} s", "muted", 11)
