"""What an export shows of one step: the chosen views under the run's caption, at one size for all steps."""

from math import ceil, floor, log10

from specviz.exporting.request import Request, description, warnings
from specviz.replay.frame import Frame, frame_at
from specviz.replay.prose.evidence import reasoning
from specviz.replay.prose.sentences import Phrase
from specviz.replay.prose.wording import visible
from specviz.replay.replay import Replay
from specviz.scene.aside import EVIDENCE_HEIGHT, answer_scene, evidence_scene
from specviz.scene.bars import bars_scene
from specviz.scene.core.canvas import LEFT, Canvas, Measure, Rect, Scene
from specviz.scene.core.colours import FATE_NAMES, MARKS
from specviz.scene.core.text import paragraph
from specviz.scene.stage.grid import NARROW
from specviz.scene.stage.layout import StageOptions, stage_heights, stage_scene
from specviz.scene.stage.mask import mask_scene
from specviz.scene.text import lines_needed, text_scene, written
from specviz.scene.timeline import GUTTER, following, natural_width, speed_text, timeline_scene

WIDTHS = {"all": 1280, "text": 1000, "round": 880, "probabilities": 480, "timeline": 1280}
PHONE = 400
_MARGIN, _GAP, _PADDING, _ASIDE = 8, 6, 12, 370
_TEXT_SIZE, _TEXT_LINE = 17, 34


class Sheet:
    def __init__(
        self, replay: Replay, request: Request, measure: Measure, width: float | None = None
    ) -> None:
        self._replay, self._request, self._measure = replay, request, measure
        self.width = width or WIDTHS[request.view]
        self._narrow = self.width < NARROW
        self._options = StageOptions(
            request.detail, request.view == "all" and not request.detail, clickable=False
        )
        self._seconds = natural_width(replay) * (0.45 if self._narrow else 1)
        self._span = following(replay.clock[request.steps[0]], 0, self._seconds)
        self.panels: dict[str, Rect] = {}
        self._caption = Rect(_MARGIN + 4, 6, self.width - 2 * _MARGIN - 8, 54 if self._narrow else 20)
        if measure(description(replay.header), 14, True) + 380 > self.width and not self._narrow:
            self._caption = self._caption._replace(h=38)
        self.height = self._lay_out(self._caption.bottom + 4) + 2

    def _lay_out(self, y: float) -> float:
        request, replay, view = self._request, self._replay, self._request.view
        wide, whole = self.width - 2 * _MARGIN, view == "all"

        def add(name: str, height: float, width: float = wide) -> None:
            nonlocal y
            self.panels[name] = Rect(_MARGIN, y, width, ceil(height))
            y += ceil(height) + _GAP

        last = frame_at(replay, request.steps[-1])
        if view == "text" or (whole and request.detail):
            lines = lines_needed(
                replay, written(last), wide - 2 * _PADDING, _TEXT_SIZE, 7 if whole else 35, self._measure
            )
            add("text", 40 + lines * _TEXT_LINE + 18 * self._narrow)
        if view in ("all", "round"):
            beside = whole and not self._narrow
            width, rounds = (
                wide - (_ASIDE + _GAP) * beside,
                replay.rounds[replay.round_of[request.steps[0]] or 0 : (last.round.index or 0) + 1],
            )
            # Nobody can scroll a picture, so it has room for the largest round.
            largest = max(rounds, key=lambda span: len(span.drafted), default=None)
            frame = frame_at(replay, largest.end) if largest else last
            height = stage_heights(frame, width - 2 * _PADDING, self._options)[1] + 16
            add("stage", max(height, 520) if beside else height, width)
            if beside:
                stage = self.panels["stage"]
                chart = self.panels["chart"] = Rect(stage.right + _GAP, stage.y, _ASIDE, round(stage.h * 0.5))
                self.panels["answer"] = Rect(chart.x, chart.bottom + _GAP, _ASIDE, stage.h - chart.h - _GAP)
            elif self._narrow and frame.round.branches:
                add("mask", 240)
        if whole and self._narrow:
            add("answer", 240)
            add("chart", 250)
        if view == "probabilities":
            add("chart", 340)
            add("evidence", EVIDENCE_HEIGHT + 16)
        if view in ("all", "timeline"):
            add("timeline", 136 if request.detail else 108)
        if whole and request.detail:
            add("figures", 76 if self._narrow else 36)
        return y

    def scene(self, frame: Frame) -> Scene:
        """Ask for the steps in order: the timeline follows them."""
        canvas, request, header = Canvas(self._measure), self._request, frame.replay.header
        alarms = (part for warning in warnings(header) for part in (Phrase(warning, "rejected"), " · "))
        said = (*alarms, visible(description(header), spaces=False))
        paragraph(canvas, "caption", self._caption._replace(w=self._caption.w - 120), said, 14)
        count = f"step {frame.cursor} of {len(frame.replay.events)}"
        canvas.text("caption/step", self._caption.row(0, 18), count, "muted", 14, 1, when=(0, 0.01))
        for name, panel in self.panels.items():
            canvas.box(f"panel/{name}", panel, "panel", "line", radius=8)
        for name, panel in self.panels.items():
            rect = panel.inset(_PADDING, 8)
            match name:
                case "text":
                    self._text(canvas, rect, frame)
                case "stage":
                    stage_scene(canvas, rect, frame, self._options)
                case "mask" if frame.round.branches:
                    mask_scene(canvas, rect, frame)
                case "chart":
                    detail = request.detail or request.logits or request.view == "probabilities"
                    bars_scene(canvas, rect, frame, detail=detail, logits=request.logits)
                case "answer":
                    answer_scene(canvas, rect, frame, request.detail)
                case "evidence":
                    evidence_scene(canvas, rect, reasoning(frame.replay, frame.column))
                case "timeline":
                    self._timeline(canvas, rect, frame)
                case "figures":
                    self._figures(canvas, rect, frame)
        return canvas.scene

    def _text(self, canvas: Canvas, rect: Rect, frame: Frame) -> None:
        fates = ("accepted", "correction", "bonus", "plain") if frame.replay.header.draft else ()
        key = tuple(part for f in fates for part in (Phrase(f"{MARKS[f]} {FATE_NAMES[f]}", f), "   "))  # type: ignore[arg-type]
        top = paragraph(canvas, "text/key", rect.row(0, 36), key, 13, bold=True)
        text_scene(canvas, rect.below(max(top, rect.y + 20)), frame, _TEXT_SIZE, _TEXT_LINE, marked=True)

    def _timeline(self, canvas: Canvas, rect: Rect, frame: Frame) -> None:
        detail = self._request.detail
        headline, more = speed_text(frame, detail)
        canvas.text(
            "timeline/speed",
            rect.row(0, 18),
            headline,
            "text",
            13,
            LEFT,
            bold=True,
            smallest=11,
            when=(0, 0.2),
        )
        if not self._narrow:
            x = rect.x + self._measure(headline, 13, True) + 12
            canvas.text(
                "timeline/more", Rect(x, rect.y, rect.right - x, 18), more, "muted", 12, LEFT, when=(0, 0.2)
            )
        start, end = self._span = following(frame.replay.clock[frame.cursor], self._span[0], self._seconds)
        area = Rect(rect.x + GUTTER, rect.y + 22, rect.w - GUTTER, rect.h - 36)
        timeline_scene(canvas, area, frame, self._span, detail)
        tick = 10.0 ** floor(log10(end - start))
        tick /= 2 if (end - start) / tick < 3 else 1
        for number in range(ceil(start / tick), floor(end / tick) + 1):
            label = Rect(area.x + area.w * (number * tick - start) / (end - start) - 30, area.bottom, 60, 14)
            canvas.text(f"timeline/tick/{number}", label, f"{number * tick:g} s", "muted", 11)

    def _figures(self, canvas: Canvas, rect: Rect, frame: Frame) -> None:
        for number, figure in enumerate(frame.metrics.figures()):
            box = (
                rect.row(20 * number, 20)
                if self._narrow
                else Rect(rect.x + number * rect.w / 3, rect.y, rect.w / 3, rect.h)
            )
            text = f"{figure.name} {figure.value}" + f" ({figure.fraction})" * bool(frame.metrics.rounds)
            canvas.text(f"figures/{number}", box, text, "text", 14, LEFT)
