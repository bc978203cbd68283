"""The stepper's own views, as large as the room allows, and where their parts are."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from PySide6.QtCore import QPoint, QRect, QRectF, QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from specviz.lessons.lesson import Slide
from specviz.replay.frame import Frame
from specviz_app.lessons.illustration import Parts
from specviz_app.views.probabilities import ProbabilitiesPanel
from specviz_app.views.round import RoundPanel
from specviz_app.views.text import TextPanel
from specviz_app.views.theme import Theme
from specviz_app.views.timeline import TimelinePanel

_ROWS = (("text",), ("round", "probabilities"), ("timeline",))
_NEEDS = {"text": (800, 74), "round": (520, 280), "probabilities": (340, 300), "timeline": (900, 130)}
"""The least room in which each view is whole, at a scale of 1."""
_NARRATION, _GAP, _NARROWEST, _ROUNDS_IN_VIEW = 44, 6, 760, 12


def _need(name: str, frame: Frame, narrate: bool) -> QSize:
    width, height = _NEEDS[name]
    if name == "round":
        return QSize(max(width, 130 + 110 * len(frame.round.columns)), height + _NARRATION * narrate)
    return QSize(width, height)


class Panels(QWidget):
    """They are placed by hand, so that their large type never makes the window grow."""

    def __init__(self) -> None:
        super().__init__()
        self.text, self.round = TextPanel(), RoundPanel()
        self.probabilities, self.timeline = ProbabilitiesPanel(), TimelinePanel()
        for name in _NEEDS:
            getattr(self, name).setParent(self)
        for control in (self.timeline.costs_button, self.timeline.fit_button, self.probabilities.logits):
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
        self.round.narration.setVisible(slide.narrate)
        top = 0
        for row, width, height in zip(rows, widths, heights, strict=True):
            left, tall = 0, room * height // sum(heights)
            for name in row:
                wide = (self.width() - _GAP * (len(row) - 1)) * needs[name].width() // width
                getattr(self, name).show_frame(slide.frame, theme)
                getattr(self, name).setGeometry(QRect(left, top, wide, tall))
                left += wide + _GAP
            top += tall + _GAP
        for name in _NEEDS:
            getattr(self, name).setVisible(name in needs)
        if "timeline" in needs:
            self._frame_timeline(slide.frame, theme)

    def _frame_timeline(self, frame: Frame, theme: Theme) -> None:
        plot, replay, short = self.timeline.plot, frame.replay, frame.metrics.rounds <= _ROUNDS_IN_VIEW
        if short and frame.speed:
            # The race with plain decoding starts after the prompt, and its caption needs room at the right.
            start = replay.clock[replay.rounds[0].start]
            plot.box.setXRange(start, start + 1.6 * frame.metrics.seconds, padding=0)
        elif short:
            plot.fit()
        if frame.speed is None:
            # Its usual hint offers a jump, and a lesson decides the moment itself.
            self.timeline.explanation.show_text("Width is compute time.", theme)

    def parts(self) -> Parts:
        def whole(widget: QWidget) -> list[QRectF]:
            return [QRectF(QRect(widget.mapTo(self, QPoint()), widget.size()))]

        parts = {
            "text": whole(self.text.text),
            "chart": whole(self.probabilities.chart),
            "evidence": whole(self.probabilities.evidence),
            "timeline": whole(self.timeline.plot),
        }
        return parts | self._round_parts() if self._slide and "round" in self._slide.views else parts

    def _round_parts(self) -> dict[str, list[QRectF]]:
        assert self._slide
        assert self._slide.frame
        diagram = self.round.diagram
        layout, origin = diagram.round_layout(), diagram.mapTo(self, QPoint())

        def across(rects: Sequence[QRectF]) -> QRectF:
            """With the row's name, which is at the far left."""
            united = reduce(QRectF.united, rects)
            united.setLeft(0)
            return united

        bands = [band.cells for band in layout.bands]
        parts = {
            "guesses": [across([cell.draft for cell in cells]) for cells in bands],
            "scores": [across([band.frame]) for band in layout.bands],
            "verdicts": [across([cell.verdict for cell in cells]) for cells in bands],
            "extra": [across([cell.extra or cell.verdict for cell in cells]) for cells in bands],
            "caches": [across(layout.caches)],
            "position": [layout.cells[self._slide.frame.selected].whole],
        }
        return {name: [rect.translated(origin) for rect in rects] for name, rects in parts.items()}
