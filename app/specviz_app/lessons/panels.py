"""The stepper's own views, as large as the room allows, and where their parts are."""

from dataclasses import replace

from PySide6.QtCore import QPoint, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from specviz.lessons.lesson import Slide
from specviz.replay.frame import Frame
from specviz.replay.prose.evidence import reasoning
from specviz.scene.aside import EVIDENCE_HEIGHT, evidence_scene
from specviz.scene.items import Rect
from specviz.scene.stage import StageOptions, stage_grid
from specviz_app.lessons.illustration import Parts
from specviz_app.views.bars import BarChart
from specviz_app.views.painter import in_pixels
from specviz_app.views.round import StageView, framed
from specviz_app.views.scene_view import SceneView
from specviz_app.views.text import TextPanel
from specviz_app.views.theme import Theme
from specviz_app.views.timeline import TimelinePanel

_ROWS = (("text",), ("round", "probabilities"), ("timeline",))
STAGE_PARTS = ("guesses", "scores", "verdicts", "extra", "caches")
_NEEDS = {"text": (800, 74), "round": (520, 310), "probabilities": (340, 300), "timeline": (900, 130)}
"""The least room in which each view is whole, at a scale of 1."""
_NARRATION, _GAP, _NARROWEST, _ROUNDS_IN_VIEW = 44, 6, 760, 12


def _need(name: str, frame: Frame, narrate: bool) -> QSize:
    width, height = _NEEDS[name]
    if name == "round":
        return QSize(max(width, 240 + 96 * min(9, len(frame.round.columns))), height + _NARRATION * narrate)
    return QSize(width, height)


def _options(slide: Slide) -> StageOptions:
    return StageOptions(detail=True, text=False, narration=slide.narrate, omit=(*slide.hide, *slide.omit))


class Panels(QWidget):
    """They are placed by hand, so that their large type never makes the window grow."""

    def __init__(self) -> None:
        super().__init__()
        self.stage, self.chart, self.evidence = StageView(), BarChart(), SceneView("The evidence")
        self.stage.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.text, self.round = TextPanel(), framed(self.stage)
        self.probabilities, self.timeline = framed(self.chart, self.evidence), TimelinePanel()
        for name in _NEEDS:
            getattr(self, name).setParent(self)
        for control in (self.timeline.costs_button, self.timeline.fit_button):
            control.hide()
        self._slide: Slide | None = None
        self._theme = Theme()

    def show_slide(self, slide: Slide, theme: Theme) -> None:
        self._slide, self._theme = slide, theme
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        slide = self._slide
        if slide is None or slide.frame is None:
            return
        needs = {name: _need(name, slide.frame, slide.narrate) for name in slide.views}
        rows = [names for row in _ROWS if (names := [name for name in row if name in needs])]
        widths = [sum(needs[name].width() for name in row) for row in rows]
        heights = [max(needs[name].height() for name in row) for row in rows]
        room = self.height() - _GAP * (len(rows) - 1)
        fit = min(self.width() / max(_NARROWEST, *widths), room / sum(heights))
        theme = replace(self._theme, scale=max(0.5, int(16 * fit) / 16))
        self._show(slide, slide.frame, theme)
        top = 0
        for row, width, height in zip(rows, widths, heights, strict=True):
            left, tall = 0, room * height // sum(heights)
            for name in row:
                wide = (self.width() - _GAP * (len(row) - 1)) * needs[name].width() // width
                getattr(self, name).setGeometry(QRect(left, top, wide, tall))
                left += wide + _GAP
            top += tall + _GAP
        for name in _NEEDS:
            getattr(self, name).setVisible(name in needs)
        if "timeline" in needs:
            self._frame_timeline(slide.frame)

    def _show(self, slide: Slide, frame: Frame, theme: Theme) -> None:
        if "text" in slide.views:
            self.text.show_frame(frame, theme)
        if "round" in slide.views:
            self.stage.show_frame(frame, theme, _options(slide))
        if "probabilities" in slide.views:
            shown = reasoning(frame.replay, frame.column)
            self.chart.show_frame(frame, theme, detail=True)
            self.evidence.setFixedHeight(theme.px(EVIDENCE_HEIGHT + 4))
            self.evidence.show_scene(lambda canvas, rect: evidence_scene(canvas, rect, shown), theme)
        if "timeline" in slide.views:
            self.timeline.show_frame(frame, theme)

    def _frame_timeline(self, frame: Frame) -> None:
        plot, replay, short = self.timeline.plot, frame.replay, frame.metrics.rounds <= _ROUNDS_IN_VIEW
        if short and frame.speed:
            # The race with plain decoding starts after the prompt, and its caption needs room at the right.
            start = replay.clock[replay.rounds[0].start]
            plot.box.setXRange(start, start + 1.6 * frame.metrics.seconds, padding=0)
        elif short:
            plot.fit()

    def parts(self) -> Parts:
        def whole(widget: QWidget) -> list[QRectF]:
            return [QRectF(QRect(widget.mapTo(self, QPoint()), widget.size()))]

        parts = {
            "text": whole(self.text.text),
            "chart": whole(self.chart),
            "evidence": whole(self.evidence),
            "timeline": whole(self.timeline.plot),
        }
        return parts | self._round_parts() if self._slide and "round" in self._slide.views else parts

    def _round_parts(self) -> dict[str, list[QRectF]]:
        assert self._slide
        assert self._slide.frame
        frame, stage = self._slide.frame, self.stage
        grid, origin = stage_grid(stage.area, frame, _options(self._slide)), stage.mapTo(self, QPoint())
        rows, depth = grid.rows, frame.column.depth if frame.column.context else frame.selected

        def down(first: str, last: str) -> Rect:
            return rows[first]._replace(h=rows[last].bottom - rows[first].y)

        cell = grid.cell("guesses", min(max(depth + 1, grid.shown.start), grid.shown[-1]))
        parts = {
            "guesses": down("drafting", "guesses"),
            "scores": down("outputs", "answers"),
            "verdicts": rows["target"],
            "extra": down("answers", "extra"),
            "caches": rows["caches"],
            "position": cell._replace(h=down("guesses", "extra").h),
        }
        return {name: [in_pixels(rect, stage.theme.scale).translated(origin)] for name, rect in parts.items()}
