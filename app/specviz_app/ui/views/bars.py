"""The probability bar chart."""

from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import QEvent
from PySide6.QtGui import QHelpEvent, QResizeEvent

from specviz.replay.frame import Frame
from specviz.scene.bars import BAR, bars_scene
from specviz.scene.core.canvas import Scene
from specviz.scene.core.motion import Drawn, still
from specviz_app.ui.views.painter import Build, area_of, built
from specviz_app.ui.views.plot import BEHIND, Plot
from specviz_app.ui.views.scene_view import MARGIN, show_tip
from specviz_app.ui.views.theme import Theme


class BarChart(Plot):
    """pyqtgraph draws the scene's bars, and our painter the rest. The plot's units are the scene's."""

    # A default on the class, since pyqtgraph calls `resizeEvent` from its own constructor.
    _build: Build | None = None

    def __init__(self) -> None:
        super().__init__(self._all_but_the_bars, BEHIND)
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

    def show_frame(self, frame: Frame, theme: Theme, *, detail: bool, logits: bool = False) -> None:
        restyled = theme != self.theme
        self._build = partial(bars_scene, frame=frame, detail=detail, logits=logits)
        self.set_theme(theme)
        self._arrange(always=restyled)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._arrange(always=True)

    def _arrange(self, *, always: bool) -> None:
        """Unless `always` is set, an unchanged scene is not painted again."""
        if self._build is None:
            return
        area = area_of(self, self.theme)
        scene = built(self._build, area.inset(MARGIN, MARGIN), self.theme)
        if scene == self.items_by_key and not always:
            return
        self.items_by_key = scene
        if self.box.targetRange() != [[0, area.w], [0, area.h]]:
            self.box.setRange(xRange=(0, area.w), yRange=(0, area.h), padding=0)
        for role, bars in self._bars.items():
            rects = [item.rect for key, item in scene.items() if key.startswith(BAR + role)]
            bars.setVisible(bool(rects))
            if rects:
                x, y, w, h = map(list, zip(*rects, strict=True))
                bars.setOpts(x0=x, y0=y, width=w, height=h, brush=self.theme.colour(role))
        self.setAccessibleDescription(". ".join(item.tip for item in scene.values() if item.tip))
        self.viewport().update()

    def _all_but_the_bars(self) -> list[Drawn]:
        return still({key: item for key, item in self.items_by_key.items() if not key.startswith(BAR)})

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            show_tip(event, self.items_by_key, self.theme.scale, self)
            return True
        return bool(super().viewportEvent(event))
