"""The probability bar chart."""

import pyqtgraph as pg
from PySide6.QtCore import QEvent
from PySide6.QtGui import QHelpEvent, QResizeEvent

from specviz.replay.frame import Frame
from specviz.scene.bars import BAR, bars_scene
from specviz.scene.core.canvas import Canvas, Rect, Scene
from specviz.scene.core.motion import still
from specviz_app.ui.views.ink import Ink
from specviz_app.ui.views.painter import measure_at, paint_scene
from specviz_app.ui.views.scene_view import show_tip
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Plot


class BarChart(Plot):
    """The plot's units are the scene's. Its bars are pyqtgraph's, and its words are ours."""

    _shown: tuple[Frame, bool, bool] | None = None

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Probability bars")
        self.getPlotItem().hideAxis("bottom")
        self.getPlotItem().layout.setContentsMargins(0, 0, 0, 0)
        self.box.setMouseEnabled(False, False)
        self.box.invertY(True)
        self.items_by_key: Scene = {}
        self._bars = {
            role: pg.BarGraphItem(x0=[0], y0=[0], width=[0], height=[0], pen=pg.mkPen(None))
            for role in ("target", "draft", "residual")
        }
        for item in self._bars.values():
            self.addItem(item, ignoreBounds=True)
        self.add_layer(self._paint_words, -1000)

    def show_frame(self, frame: Frame, theme: Theme, *, detail: bool, logits: bool = False) -> None:
        restyled, self._shown = theme != self.theme, (frame, detail, logits)
        self.set_theme(theme)
        self._arrange(restyled)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._arrange(True)

    def _arrange(self, restyled: bool) -> None:
        if self._shown is None:
            return
        (frame, detail, logits), scale = self._shown, self.theme.scale
        canvas, width, height = Canvas(measure_at(scale)), self.width() / scale, self.height() / scale
        bars_scene(canvas, Rect(2, 2, width - 4, height - 4), frame, detail=detail, logits=logits)
        if canvas.scene == self.items_by_key and not restyled:
            return
        self.items_by_key = canvas.scene
        if self.box.targetRange() != [[0, width], [0, height]]:
            self.box.setRange(xRange=(0, width), yRange=(0, height), padding=0)
        for role, bars in self._bars.items():
            rects = [item.rect for key, item in canvas.scene.items() if key.startswith(BAR + role)]
            bars.setVisible(bool(rects))
            if rects:
                x, y, w, h = map(list, zip(*rects, strict=True))
                bars.setOpts(x0=x, y0=y, width=w, height=h, brush=self.theme.colour(role))
        self.setAccessibleDescription(". ".join(item.tip for item in canvas.scene.values() if item.tip))
        self.viewport().update()

    def _paint_words(self, ink: Ink) -> None:
        rest = {key: item for key, item in self.items_by_key.items() if not key.startswith(BAR)}
        paint_scene(ink.painter, still(rest), self.theme)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            show_tip(event, self.items_by_key, self.theme.scale, self)
            return True
        return bool(super().viewportEvent(event))
