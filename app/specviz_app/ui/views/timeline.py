"""The timeline: pyqtgraph pans and zooms it, and a scene fills it."""

from bisect import bisect_right
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QRegion
from PySide6.QtWidgets import QPushButton

from specviz.replay.frame import Frame
from specviz.replay.prose.wording import counted, duration_text
from specviz.scene.core.canvas import Canvas, Rect
from specviz.scene.timeline import GUTTER, Span, following, natural_width, speed_text, timeline_scene
from specviz_app.ui.views.ink import Ink, literal
from specviz_app.ui.views.painter import measure_at, paint_scene
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.transition import JUMP, Move, Transition
from specviz_app.ui.views.widgets import Line, Panel, Plot


class Timeline(Plot):
    jumped = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Timeline")
        self.setToolTip("Width is compute time. Scroll to zoom, drag to pan, click to jump.")
        self.box.setMouseEnabled(x=True, y=False)
        self.box.setLimits(xMin=0, minXRange=1e-4, xMax=1e7)
        self._axis = self.getPlotItem().getAxis("bottom")
        self._axis.tickStrings = lambda values, *_: [f"{value:g} s" for value in values]
        self._frame: Frame | None = None
        self._zoomed = self._detail = False
        self.bookmarks: list[int] = []
        self.transition = Transition(self.viewport())
        self.box.sigRangeChangedManually.connect(self._on_manual_range)
        for moved in (self.box.sigRangeChanged, self.box.sigResized):
            moved.connect(lambda *_: self._arrange(JUMP))
        self.scene().sigMouseClicked.connect(self._on_click)
        self.add_layer(self._paint, 1000)

    @property
    def span(self) -> Span:
        start, end = self.box.viewRange()[0]
        return start, end

    def show_frame(self, frame: Frame, theme: Theme, detail: bool, move: Move | None) -> None:
        previous, self._frame, self._detail = self._frame, frame, detail
        if previous is None or theme != self.theme:
            self.set_theme(theme)
            self.style_axis("bottom", 11)
            self._axis.setHeight(theme.px(18))
            self.getPlotItem().layout.setContentsMargins(theme.px(GUTTER), 0, 0, 0)
        if previous is None or previous.replay is not frame.replay:
            self._zoomed = False
            self._follow(frame, 0)
        elif previous.cursor != frame.cursor:
            self._follow(frame, self.span[0])
        self._arrange(move)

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
        width = self.span[1] - self.span[0] if self._zoomed else natural_width(frame.replay)
        if (span := following(frame.replay.clock[frame.cursor], start, width)) != self.span:
            self.box.setXRange(*span, padding=0)

    def _on_manual_range(self, *_: object) -> None:
        self._zoomed = True

    def _on_click(self, click: Any) -> None:
        if self._frame and click.button() == Qt.MouseButton.LeftButton:
            replay, seconds = self._frame.replay, self.box.mapSceneToView(click.scenePos()).x()
            if self.box.sceneBoundingRect().contains(click.scenePos()):
                self.jumped.emit(min(bisect_right(replay.clock, seconds), len(replay.events)))

    def _arrange(self, move: Move | None) -> None:
        scale, box = self.theme.scale, self.box.sceneBoundingRect()
        if self._frame and box.width() > 50:
            canvas = Canvas(measure_at(scale))
            area = Rect(*(length / scale for length in (box.x(), box.y(), box.width(), box.height())))
            timeline_scene(canvas, area, self._frame, self.span, self._detail, self.bookmarks)
            self.transition.show(canvas.scene, self.theme, move)

    def _paint(self, ink: Ink) -> None:
        paint_scene(ink.painter, self.transition.drawn, self.theme, QRegion(self.dirty))


class TimelinePanel(Panel):
    def __init__(self) -> None:
        super().__init__("Timeline")
        self.plot = Timeline()
        self.speed = Line(size=13, bold=True)
        self.explanation = Line(size=12, role="muted", stretches=True)
        self.costs_button, self.fit_button = QPushButton("Cost of a pass…"), QPushButton("Whole run")
        self.costs_button.setToolTip("Time the chosen target's passes on this machine")
        self.fit_button.clicked.connect(self.plot.fit)
        self.header.addWidget(self.speed)
        self.header.addWidget(self.explanation, 1)
        for button in (self.costs_button, self.fit_button):
            button.setProperty("small", True)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self.header.addWidget(button)
        self.body.addWidget(self.plot, 1)

    def show_frame(
        self, frame: Frame, theme: Theme, detail: bool = True, move: Move | None = JUMP, pace: str = ""
    ) -> None:
        """`pace` says how Play is going, in place of the explanation."""
        headline, explanation = speed_text(frame, detail)
        self.speed.show_text("LOSSY · " * (not frame.replay.header.rule.lossless) + headline, theme)
        self.explanation.show_text(pace or explanation, theme)
        if speed := frame.speed:
            self.speed.setToolTip(
                literal(
                    f"Estimated, with a 95% interval: the rounds' time against "
                    f"{duration_text(speed.plain_pass)} a token, from {counted(speed.samples, 'plain pass')} "
                    "timed between rounds on the same path. Predicted: Leviathan's formula, from α and the "
                    "pass times. Both leave out reading the prompt."
                )
            )
        self.plot.show_frame(frame, theme, detail, move)
