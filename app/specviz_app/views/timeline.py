"""The draft's and the target's passes, in compute time."""

from bisect import bisect_right
from math import ceil
from typing import Any

from PySide6.QtCore import QRect, QRectF, Qt, Signal
from PySide6.QtWidgets import QPushButton

from specviz.replay.frame import Frame
from specviz.replay.passes import Pass, events_between, passes, typical_seconds
from specviz.replay.prose.wording import counted, duration_text
from specviz.replay.replay import Replay
from specviz_app.views.ink import LEFT, Ink, inset, literal
from specviz_app.views.theme import MARKS, Theme
from specviz_app.views.widgets import Line, Panel, Plot, panel_title

_GUTTER, _ROUND_NAMES = 96, 14
_DETAILED_EVENTS = 600
_LANE_NAMES = {"draft": "Draft", "target": "Target", "plain": "Plain decoding"}
_HINT = "Width is compute time. Scroll to zoom, drag to pan, click to jump."


class Timeline(Plot):
    jumped = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Timeline")
        self.box.setMouseEnabled(x=True, y=False)
        self.box.setLimits(xMin=0, minXRange=1e-4, xMax=1e7)
        self._axis = self.getPlotItem().getAxis("bottom")
        self._axis.tickStrings = lambda values, *_: [f"{value:g} s" for value in values]
        self._frame: Frame | None = None
        self._zoomed = False
        self._bookmarks: list[int] = []
        self.box.sigRangeChangedManually.connect(self._on_manual_range)
        self.scene().sigMouseClicked.connect(self._on_click)
        self.add_layer(self._paint, 1000)

    @property
    def span(self) -> tuple[float, float]:
        start, end = self.box.viewRange()[0]
        return start, end

    def show_frame(self, frame: Frame, theme: Theme) -> None:
        previous, self._frame = self._frame, frame
        restyled = previous is None or theme != self.theme
        if restyled:
            self.set_theme(theme)
            self.style_axis("bottom", 11)
            self._axis.setHeight(theme.px(18))
            self.getPlotItem().layout.setContentsMargins(theme.px(_GUTTER), 0, 0, 0)
            self.setMinimumHeight(theme.px(84))
        if previous is None or previous.replay is not frame.replay:
            self._zoomed = False
            self._follow(frame, 0)
        elif previous.cursor != frame.cursor:
            self._follow(frame, self.span[0])
        self.viewport().update(self._changed_area(None if restyled else previous, frame))

    def show_bookmarks(self, cursors: list[int]) -> None:
        if cursors != self._bookmarks:
            self._bookmarks = cursors
            self.viewport().update()

    def _changed_area(self, before: Frame | None, after: Frame) -> QRect:
        """Within one round, only that round's passes change. A change of range repaints by itself."""
        whole, index = self.viewport().rect(), after.round.index
        if before is None or index is None or before.looking_back or after.looking_back:
            return QRect(whole)
        if (before.replay, before.round.index, before.metrics) != (after.replay, index, after.metrics):
            return QRect(whole)
        left = self.x_of(after.replay.clock[after.replay.rounds[index].start]) - 3
        return QRect(whole.adjusted(int(max(0, min(left, whole.width()))), 0, 0, 0))

    def fit(self) -> None:
        if self._frame:
            self._zoomed = True
            self.box.setXRange(0, self._frame.replay.clock[-1] * 1.15 or 1, padding=0)

    def zoom(self, factor: float) -> None:
        if self._frame:
            self._zoomed = True
            self.box.scaleBy(x=factor, center=(self._frame.replay.clock[self._frame.cursor], 0))

    def _follow(self, frame: Frame, start: float) -> None:
        """Keep the cursor in view, and pick the zoom until the user does."""
        width = self.span[1] - self.span[0] if self._zoomed else _natural_width(frame.replay)
        now = frame.replay.clock[frame.cursor]
        if now > start + 0.78 * width:
            start = now - 0.5 * width
        elif now < start + 0.02 * width:
            start = max(0, now - 0.4 * width)
        if (start, start + width) != self.span:
            self.box.setXRange(start, start + width, padding=0)

    def _on_manual_range(self, *_: object) -> None:
        self._zoomed = True

    def _on_click(self, click: Any) -> None:
        if self._frame and click.button() == Qt.MouseButton.LeftButton:
            replay, seconds = self._frame.replay, self.box.mapSceneToView(click.scenePos()).x()
            if self.box.sceneBoundingRect().contains(click.scenePos()):
                self.jumped.emit(min(bisect_right(replay.clock, seconds), len(replay.events)))

    def _lanes(self) -> dict[str, QRectF]:
        area = self.box.sceneBoundingRect().adjusted(0, self.theme.px(_ROUND_NAMES), 0, -2)
        height = area.height() / 3
        return {
            name: QRectF(area.left(), area.top() + i * height, area.width(), height - 2)
            for i, name in enumerate(("draft", "target", "plain"))
        }

    def _paint(self, ink: Ink) -> None:
        frame, lanes = self._frame, self._lanes()
        if frame is None:
            return
        for name, lane in lanes.items():
            gutter, role = (
                QRectF(0, lane.top(), lane.left() - 4, lane.height()),
                "muted" if name == "plain" else name,
            )
            if name == "target" or frame.replay.header.draft:
                ink.text(gutter, _LANE_NAMES[name], role, 13, LEFT, bold=True, smallest=10)
        ink.painter.setClipRect(self.box.sceneBoundingRect())
        indices = events_between(frame.replay, *self.span)
        if len(indices) > _DETAILED_EVENTS:
            self._paint_overview(ink, frame, indices, lanes)
        else:
            for each in passes(frame.replay, frame.cursor, indices):
                if self.x_of(each.end) >= self.dirty.left():
                    self._paint_pass(ink, frame, each, lanes[each.model])
            self._paint_round_names(ink, frame.replay, indices)
        self._paint_plain(ink, frame, lanes["plain"])
        for cursor in self._bookmarks:
            if 0 <= cursor < len(frame.replay.clock):
                x = self.x_of(frame.replay.clock[cursor])
                ink.text(
                    QRectF(x - 20, lanes["draft"].top(), 40, lanes["draft"].height()), "★", "correction", 18
                )
        x = self.x_of(frame.replay.clock[frame.cursor])
        ink.line(x, self.theme.px(_ROUND_NAMES - 3), x, lanes["target"].bottom() + 1, "text", 2)

    def _paint_overview(self, ink: Ink, frame: Frame, indices: range, lanes: dict[str, QRectF]) -> None:
        """Passes are now too thin to tell apart, so one event for every few pixels looks the same."""
        (start, end), samples = self.span, max(1, int(lanes["draft"].width() / 4))
        times = (start + (end - start) * x / samples for x in range(samples))
        sampled = sorted(
            {i for time in times if (i := bisect_right(frame.replay.clock, time) - 1) in indices}
        )
        for each in passes(frame.replay, frame.cursor, sampled, detailed=False):
            lane, left = lanes[each.model], self.x_of(each.start)
            rect = QRectF(left, lane.top(), max(3, self.x_of(each.end) - left - 1), lane.height())
            ink.fill(rect, self.theme.tint(each.model, 1 if each.cursor <= frame.cursor else 0.2))

    def _paint_plain(self, ink: Ink, frame: Frame, lane: QRectF) -> None:
        """The race: how many of the measured plain passes fit into the time that the rounds took."""
        if frame.speed is None:
            return
        start, each = frame.replay.clock[frame.replay.rounds[0].start], frame.speed.plain_pass
        count, colour = int(frame.metrics.seconds / each), self.theme.tint("muted", 0.25)
        left, width = self.x_of(start), self.x_of(start + each) - self.x_of(start)
        end = min(left + count * width, lane.right() + 9)
        if width < 4:
            left = max(left, lane.left())
            ink.fill(QRectF(left, lane.top(), max(0, end - left), lane.height()), colour)
        else:
            for index in range(max(0, int((lane.left() - left) / width)), ceil((end - left) / width - 1e-6)):
                x = left + index * width
                rect = QRectF(x, lane.top(), width - 1, lane.height()).intersected(inset(lane, -9))
                ink.fill(rect, colour)
                ink.text(rect, "+1" if width > self.theme.px(22) else "", "muted", 11)
        text = f"{counted(count, 'token')} in the same time, against {frame.metrics.tokens}"
        if lane.left() < end < lane.right():
            ink.text(QRectF(end + 8, lane.top(), 1000, lane.height()), text, "text", 12, LEFT, bold=True)

    def _paint_pass(self, ink: Ink, frame: Frame, each: Pass, lane: QRectF) -> None:
        theme, done = self.theme, each.cursor <= frame.cursor
        left, right = max(self.x_of(each.start), lane.left() - 9), min(self.x_of(each.end), lane.right() + 9)
        rect = QRectF(left, lane.top(), max(1, right - left - 1), lane.height())
        strength = 0.14 if not done else 0.35 if each.prefill else 0.5 if each.model == "draft" else 1
        selected = each.model == "draft" and each.place is not None and each.place == frame.place
        ink.fill(rect, theme.tint(each.model, strength))
        if selected:
            ink.box(rect, None, theme.colour("text"), radius=0)
        texts = [MARKS[each.fate]] if each.fate else []
        if each.prefill:
            texts = ["reads the prompt", "prompt"]
        elif each.model == "target" and done:
            took = [duration_text(each.end - each.start)] * frame.replay.timed
            gave = " · ".join([f"+{counted(each.tokens or 0, 'token')}", *took])
            texts = [gave, f"+{each.tokens}"] if each.tokens else took
        role = "muted" if not done else "panel" if strength == 1 else "text"
        size = 9 if each.fate and rect.width() < theme.px(12) else 12
        for text in texts:
            if ink.width(text, size, bold=True) <= rect.width() + 2:
                ink.text(inset(rect, -1), text, role, size, bold=not each.prefill)
                return

    def _paint_round_names(self, ink: Ink, replay: Replay, indices: range) -> None:
        free = -1e9
        for number in sorted({n for i in indices if (n := replay.round_of[i + 1]) is not None}):
            x = self.x_of(replay.clock[replay.rounds[number].start])
            if x >= max(free, self.box.sceneBoundingRect().left()):
                name = f"round {number + 1}"
                free = x + ink.width(name, 11) + 10
                ink.text(QRectF(x, 0, 200, self.theme.px(_ROUND_NAMES)), name, "muted", 11, LEFT)


def _natural_width(replay: Replay) -> float:
    """Seconds in view: a few rounds, and few enough that a draft pass has room for its mark."""
    draft_pass, whole_round = typical_seconds(replay)
    if not whole_round:
        return max(replay.clock[-1] * 2, 0.01)
    return min(max(draft_pass * 80, 4 * whole_round), 10 * whole_round) if draft_pass else 16 * whole_round


class TimelinePanel(Panel):
    def __init__(self) -> None:
        super().__init__("Timeline")
        self.plot = Timeline()
        self.plot.setToolTip(_HINT)
        self.speed = Line(size=13, bold=True)
        self.explanation = Line(size=12, role="muted", stretches=True)
        self.costs_button, self.fit_button = QPushButton("Cost of a pass…"), QPushButton("Whole run")
        self.costs_button.setToolTip("Time the chosen target's passes on this machine")
        self.fit_button.clicked.connect(self.plot.fit)
        self.header.addWidget(self.title)
        self.header.addWidget(self.speed)
        self.header.addWidget(self.explanation, 1)
        for button in (self.costs_button, self.fit_button):
            button.setProperty("small", True)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self.header.addWidget(button)
        self.body.addWidget(self.plot, 1)

    def show_frame(self, frame: Frame, theme: Theme) -> None:
        speed = frame.speed
        self.title.show_text(panel_title("TIMELINE", frame), theme)
        self.speed.setVisible(speed is not None)
        self.explanation.show_text(speed.explanation if speed else _HINT, theme)
        if speed:
            self.speed.show_text(
                f"Speed-up: measured {speed.measured:.2f}×, predicted {speed.predicted:.2f}×", theme
            )
            self.speed.setToolTip(
                literal(
                    f"Measured: the rounds' time against {duration_text(speed.plain_pass)} a token, "
                    f"the median of {counted(speed.samples, 'plain pass')} timed between rounds on the same "
                    "path. Predicted: Leviathan's formula, from α and the pass times. Both leave out reading "
                    "the prompt."
                )
            )
        self.plot.show_frame(frame, theme)
