"""A pyqtgraph plot with scenes painted on it, for the probability bars and the timeline."""

from collections.abc import Callable, Iterable
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QRegion
from PySide6.QtWidgets import QGraphicsItem, QGraphicsView

from specviz.scene.core.motion import Drawn
from specviz_app.ui.views.painter import paint_scene
from specviz_app.ui.views.theme import Theme

BEHIND, IN_FRONT = -1000, 1000
"""Where a scene lies among pyqtgraph's own items."""
_EVERYWHERE = QRectF(0, 0, 1e5, 1e5)


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """Its words come from a scene, since pyqtgraph's own labels are always HTML.

    Its items are made once and updated in place, so none is left for the garbage collector.
    """

    def __init__(self, drawn: Callable[[], Iterable[Drawn]], depth: int) -> None:
        """`drawn` gives what to paint. `depth` is `BEHIND` or `IN_FRONT`."""
        super().__init__(enableMenu=False)
        self.theme = Theme()
        self.dirty = QRegion()
        """The part that is being repainted."""
        self.box = self.getPlotItem().getViewBox()
        self.box.disableAutoRange()
        for moved in (self.box.sigRangeChanged, self.box.sigResized):
            moved.connect(lambda *_: self.viewport().update())
        self.getPlotItem().hideButtons()
        self.getPlotItem().hideAxis("left")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        # Subclasses say when to repaint. Qt would ask again a moment later, for the same picture.
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.NoViewportUpdate)
        self.setBackground(self.theme.colour("panel"))
        self._layer = _SceneLayer(self, drawn)
        self._layer.setZValue(depth)
        self.scene().addItem(self._layer)

    def set_theme(self, theme: Theme) -> None:
        if theme != self.theme:
            self.theme = theme
            self.setBackground(theme.colour("panel"))

    def paintEvent(self, event: QPaintEvent) -> None:
        self.dirty = QRegion(event.rect())
        super().paintEvent(event)

    def sizeHint(self) -> QSize:
        return QSize(200, 60)


class _SceneLayer(QGraphicsItem):
    def __init__(self, plot: Plot, drawn: Callable[[], Iterable[Drawn]]) -> None:
        super().__init__()
        self._plot = plot
        self._drawn = drawn
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)

    def boundingRect(self) -> QRectF:
        return _EVERYWHERE

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.save()
        paint_scene(painter, self._drawn(), self._plot.theme, self._plot.dirty)
        painter.restore()
