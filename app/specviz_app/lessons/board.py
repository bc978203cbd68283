"""The lower part of the page: a slide's views, under its highlights and covers."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainterPath, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from specviz.lessons.lesson import Slide
from specviz_app.lessons.card import Points
from specviz_app.lessons.illustration import Illustration
from specviz_app.lessons.matrix import MatrixFigure
from specviz_app.lessons.outcomes import OutcomesFigure, PipelineFigure
from specviz_app.lessons.overlap import OverlapFigure
from specviz_app.lessons.panels import STAGE_PARTS, Panels
from specviz_app.lessons.payoff import PayoffFigure
from specviz_app.lessons.race import RaceFigure
from specviz_app.lessons.weights import CostsFigure, WeightsFigure
from specviz_app.lessons.written import WrittenFigure
from specviz_app.views.ink import inset, painting
from specviz_app.views.theme import Theme

FIGURES: dict[str, Callable[[], Illustration[Any]]] = {
    "weights": WeightsFigure,
    "costs": CostsFigure,
    "matrix": MatrixFigure,
    "outcomes": OutcomesFigure,
    "pipeline": PipelineFigure,
    "bars": OverlapFigure,
    "race": RaceFigure,
    "distributions": WrittenFigure,
    "payoff": PayoffFigure,
}


class _Spotlight(QWidget):
    def __init__(self, board: "Board") -> None:
        super().__init__(board)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._board = board

    def paintEvent(self, event: QPaintEvent) -> None:
        board, theme = self._board, self._board.theme
        if board.slide is None:
            return
        lit = [inset(rect, -theme.px(6), -theme.px(3)) for rect in board.areas(board.slide.highlight)]
        with painting(self, theme) as ink:
            # The stage leaves out its own parts, since they overlap.
            covered = (
                name
                for name in (*board.slide.hide, *board.slide.omit)
                if board.figure or name not in STAGE_PARTS
            )
            for rect in board.areas(tuple(covered)):
                ink.fill(inset(rect, -2, -2), theme.colour("panel"))
            for rect in board.areas(board.slide.hide):
                ink.box(rect, theme.tint("muted", 0.1), theme.colour("muted"), dashed=True, radius=8)
                ink.text(rect, "?", "muted", min(64, 0.7 * rect.height() / theme.scale), bold=True)
            if not lit:
                return
            veil, holes, wash = QPainterPath(), QPainterPath(), QColor(theme.colour("panel"))
            veil.addRect(inset(QRectF(self.rect()), 4, 4))
            holes.setFillRule(Qt.FillRule.WindingFill)
            for rect in lit:
                holes.addRect(rect)
            wash.setAlphaF(0.3)
            ink.painter.fillPath(veil.subtracted(holes), wash)
            for rect in lit:
                ink.box(rect, None, theme.colour("text"), width=theme.px(3), radius=8)


class Board(QWidget):
    altered = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("The lesson's picture")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.slide: Slide | None = None
        self.theme = Theme()
        self.figure: Illustration[Any] | None = None
        self.panels, self.points = Panels(), Points()
        self._figures = {name: make() for name, make in FIGURES.items()}
        self._layers: list[QWidget] = [self.panels, self.points, *self._figures.values()]
        for layer in self._layers:
            layer.setParent(self)
            layer.hide()
        for figure in self._figures.values():
            figure.altered.connect(self.altered)
        self._spotlight = _Spotlight(self)

    def show_slide(self, slide: Slide) -> None:
        self.slide = slide
        self.figure = self._figures[slide.views[0]] if slide.picture else None
        shown = self.figure or (self.panels if slide.views else self.points)
        if self.figure:
            self.figure.show_picture(slide.picture, (*slide.hide, *slide.omit))
        self.set_theme(self.theme)
        for layer in self._layers:
            layer.setVisible(layer is shown)
        self.play()

    def play(self) -> None:
        if self.figure:
            self.figure.play()

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        if self.figure:
            self.figure.set_theme(theme)
        elif self.slide and self.slide.views:
            self.panels.show_slide(self.slide, theme)
        elif self.slide:
            self.points.show_points(self.slide.points, theme)
        self._spotlight.update()

    def areas(self, names: tuple[str, ...]) -> list[QRectF]:
        if self.figure:
            return [
                self.figure.canvas().mapRect(rect) for name in names for rect in self.figure.parts()[name]
            ]
        return [rect for name in names for rect in self.panels.parts()[name]]

    def resizeEvent(self, event: QResizeEvent) -> None:
        for layer in (*self._layers, self._spotlight):
            layer.setGeometry(self.rect())
