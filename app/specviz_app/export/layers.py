"""A widget, taken apart for vector output.

Qt clips a child widget in a way that only its raster engine sees, so text that is scrolled out of view would
spill over its neighbours. Each widget is therefore drawn alone, and placed under an explicit clip.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QPaintDevice, QPainter, QRegion
from PySide6.QtWidgets import QGraphicsView, QWidget


@dataclass(frozen=True)
class Layer:
    widget: QWidget
    origin: QPoint
    clip: QRect
    """The part of the widget that shows. This and `origin` are in the outermost widget's coordinates."""

    def draw(self, device: QPaintDevice) -> None:
        view = self.widget.parentWidget()
        if isinstance(view, QGraphicsView):
            # pyqtgraph keeps its background as a bitmap.
            view.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)
        with QPainter(device) as painter:
            # A graphics view has a `render` of its own, which draws the scene instead.
            QWidget.render(self.widget, painter, QPoint(), QRegion(), QWidget.RenderFlag(0))


def layers(root: QWidget) -> Iterator[Layer]:
    """Yields the visible widgets, from the back to the front."""
    return _with_children(Layer(root, QPoint(), root.rect()))


def _with_children(layer: Layer) -> Iterator[Layer]:
    yield layer
    for child in layer.widget.children():
        if isinstance(child, QWidget) and not child.isHidden() and not child.isWindow():
            area = child.geometry().translated(layer.origin)
            if area.intersects(layer.clip):
                yield from _with_children(Layer(child, area.topLeft(), area.intersected(layer.clip)))
