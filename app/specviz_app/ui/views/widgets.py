"""The parts that the views share."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QPaintEvent, QTextDocument
from PySide6.QtWidgets import (
    QFrame,
    QGraphicsItem,
    QGraphicsView,
    QHBoxLayout,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from specviz.replay.frame import Frame
from specviz.scene.core.colours import MARKS
from specviz_app.ui.views.ink import LEFT, Ink, literal, painting
from specviz_app.ui.views.theme import Theme


def panel_title(name: str, frame: Frame) -> str:
    """Any view may be shown or exported alone, so each says if the run is lossy."""
    return name if frame.replay.header.rule.lossless else f"{name} · LOSSY"


class Panel(QFrame):
    """A card with a header row. Subclasses fill `header` and `body`."""

    def __init__(self, name: str, *, title_stretches: bool = False) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setAccessibleName(name)
        self.title = Line(size=12, bold=True, role="muted", stretches=title_stretches)
        self.header = QHBoxLayout()
        self.header.setSpacing(12)
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(12, 6, 12, 6)
        self.body.setSpacing(2)
        self.body.addLayout(self.header)


class Line(QWidget):
    """One line of plain text that is elided, rather than widening its window."""

    def __init__(
        self, *, size: float, bold: bool = False, role: str = "text", stretches: bool = False
    ) -> None:
        """One that `stretches` takes the room it is given, so new text needs no new layout."""
        super().__init__()
        self._stretches = stretches
        self.text = ""
        self._theme = Theme()
        self._size, self._bold, self._role = size, bold, role
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def show_text(self, text: str, theme: Theme) -> None:
        if (text, theme) != (self.text, self._theme):
            if theme != self._theme or not self._stretches:
                self.updateGeometry()
            self.text, self._theme = text, theme
            self.setToolTip(literal(text))
            self.setAccessibleName(text)
            self.update()

    def sizeHint(self) -> QSize:
        metrics = QFontMetricsF(self._theme.font(self._size, bold=self._bold))
        width = 0 if self._stretches else int(metrics.horizontalAdvance(self.text)) + 2
        return QSize(width, self._theme.px(self._size + 7))

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self, self._theme) as ink:
            ink.text(QRectF(self.rect()), self.text, self._role, self._size, LEFT, bold=self._bold)


class Paragraph(QWidget):
    """Our own rich text in a fixed height. A QLabel would lay the whole window out again at each step."""

    def __init__(self, *, size: float, lines: int, role: str = "text") -> None:
        super().__init__()
        self.html = ""
        self._theme = Theme()
        self._size, self._lines, self._role = size, lines, role
        self._document = QTextDocument(self, undoRedoEnabled=False, documentMargin=0)

    def show_html(self, html: str, theme: Theme) -> None:
        if (html, theme) != (self.html, self._theme):
            self.html, self._theme = html, theme
            height = QFontMetricsF(theme.font(self._size)).height()
            self.setFixedHeight(ceil(height) * self._lines + theme.px(4))
            self._document.setHtml(f'<p dir="ltr" style="color: {theme.ink(self._role).name()}">{html}</p>')
            self.setAccessibleName(self._document.toPlainText())
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        document = self._document
        for shrink in range(7):
            if document.defaultFont() != (font := self._theme.font(self._size - shrink)):
                document.setDefaultFont(font)
            if document.textWidth() != self.width():
                document.setTextWidth(self.width())
            if document.size().height() <= self.height():
                break
        with QPainter(self) as painter:
            document.drawContents(painter)


class Legend(QWidget):
    """Swatches, each with its role's mark and name."""

    def __init__(self, *, stretches: bool = False) -> None:
        super().__init__()
        self._stretches = stretches
        self.entries: Sequence[tuple[str, str]] = ()
        self._theme = Theme()
        self.setSizePolicy(
            QSizePolicy.Policy.Preferred if stretches else QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed
        )

    def show_entries(self, entries: Sequence[tuple[str, str]], theme: Theme) -> None:
        if (entries, theme) != (self.entries, self._theme):
            if theme != self._theme or not self._stretches:
                self.updateGeometry()
            self.entries, self._theme = entries, theme
            self.update()

    def _widths(self) -> list[float]:
        metrics = QFontMetricsF(self._theme.font(12))
        return [metrics.horizontalAdvance(name) + self._theme.px(29) for _, name in self.entries]

    def sizeHint(self) -> QSize:
        return QSize(0 if self._stretches else int(sum(self._widths())), self._theme.px(19))

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, x, side = self._theme, 0.0, self._theme.px(15)
        with painting(self, theme) as ink:
            for (role, name), width in zip(self.entries, self._widths(), strict=True):
                swatch = QRectF(x, (self.height() - side) / 2, side, side)
                ink.box(swatch, theme.tint(role, 0.25) if role in MARKS else theme.colour(role), radius=3)
                ink.text(swatch, MARKS.get(role, ""), role, 12, bold=True)
                ink.text(QRectF(x + side + theme.px(4), 0, width, self.height()), name, "muted", 12, LEFT)
                x += width


class _Layer(QGraphicsItem):
    def __init__(self, plot: "Plot", draw: Callable[[Ink], None]) -> None:
        super().__init__()
        self._plot, self._draw = plot, draw
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, 1e5, 1e5)

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.save()
        self._plot.mapping = self._plot.scale_of()
        self._draw(Ink(painter, self._plot.theme))
        painter.restore()


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """A pyqtgraph plot that we annotate in pixels, since its own labels are always HTML.

    Its items are made once and updated in place, so none is left for the garbage collector.
    """

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.theme = Theme()
        self.box = self.getPlotItem().getViewBox()
        self.box.disableAutoRange()
        for moved in (self.box.sigRangeChanged, self.box.sigResized):
            moved.connect(lambda *_: self.viewport().update())
        self.getPlotItem().hideButtons()
        self.getPlotItem().hideAxis("left")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        # Subclasses say when to repaint. The scene would ask again a moment later, for the same picture.
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.NoViewportUpdate)
        self.setBackground(self.theme.colour("panel"))
        self.mapping = (0.0, 1.0, 0.0, 1.0)
        """`scale_of` as of the latest paint, which asks for it hundreds of times."""
        self.dirty = QRect()
        self._layers: list[_Layer] = []

    def add_layer(self, draw: Callable[[Ink], None], z: float) -> None:
        self._layers.append(_Layer(self, draw))
        self._layers[-1].setZValue(z)
        self.scene().addItem(self._layers[-1])

    def set_theme(self, theme: Theme) -> None:
        if theme != self.theme:
            self.theme = theme
            self.setBackground(theme.colour("panel"))

    def paintEvent(self, event: QPaintEvent) -> None:
        self.dirty = event.rect()
        super().paintEvent(event)

    def scale_of(self) -> tuple[float, float, float, float]:
        """(x0, sx, y0, sy), such that the point (x, y) is at the pixel (x0 + sx·x, y0 + sy·y)."""
        origin, unit = (self.box.mapViewToScene(QPointF(value, value)) for value in (0, 1))
        return origin.x(), unit.x() - origin.x(), origin.y(), unit.y() - origin.y()

    def x_of(self, x: float) -> float:
        return self.mapping[0] + self.mapping[1] * x

    def style_axis(self, side: str, size: float) -> None:
        axis = self.getAxis(side)
        axis.setPen(self.theme.colour("line"))
        axis.setTextPen(self.theme.colour("muted"))
        axis.setTickFont(self.theme.font(size))
        axis.setStyle(maxTickLevel=0, tickLength=3, tickTextOffset=2)

    def sizeHint(self) -> QSize:
        return QSize(200, 60)
