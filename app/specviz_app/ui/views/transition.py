"""Plays the way from one scene to the next. Nothing ever waits for it: a new scene cuts it short."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from PySide6.QtCore import QObject, QRect, QVariantAnimation
from PySide6.QtGui import QRegion
from PySide6.QtWidgets import QWidget

from specviz.scene.core.canvas import Scene
from specviz.scene.core.motion import Drawn, between, still
from specviz_app.ui.views.painter import bounds
from specviz_app.ui.views.theme import Theme

_MOST_RECTS = 40


class Move(NamedTuple):
    """How the cursor got here. `direction` is 1 for a step, −1 for a step back, and 0 for a jump."""

    direction: int = 0
    seconds: float = 0


JUMP = Move()


class Transition(QObject):
    def __init__(self, widget: QWidget, update: Callable[[QRegion], None] | None = None) -> None:
        super().__init__(widget)
        self.scene: Scene = {}
        self.drawn: list[Drawn] = []
        self._widget, self._update = widget, update or widget.update
        self._left: Scene = {}
        self._direction, self._theme = 0, Theme()
        self.animation = QVariantAnimation(self, startValue=0.0, endValue=1.0)
        self.animation.valueChanged.connect(self._advance)

    @property
    def moving(self) -> bool:
        return self.animation.state() == QVariantAnimation.State.Running

    def show(self, scene: Scene, theme: Theme, move: Move | None) -> None:
        """With no `move` it is still the same step, so a transition that is under way goes on."""
        left, self.scene, restyled, self._theme = self.scene, scene, theme != self._theme, theme
        if restyled:
            self.drawn = []
            self._update(QRegion(self._widget.rect()))
        elif move is None and self.moving:
            return
        self.animation.stop()
        self._direction = 0
        if (
            move
            and move.direction
            and theme.motion
            and not restyled
            and left != scene
            and self._widget.isVisible()
        ):
            self.animation.setDuration(max(1, round(1000 * move.seconds)))
            self.animation.start()
            self._left, self._direction = left, move.direction
            self._draw(still(left))
        else:
            self._draw(still(scene))

    def _advance(self, progress: float) -> None:
        if self._direction > 0:
            self._draw(between(self._left, self.scene, progress))
        elif self._direction < 0:
            self._draw(between(self.scene, self._left, 1 - progress))

    def _draw(self, drawn: list[Drawn]) -> None:
        """Only what has changed is painted again."""
        rects = [bounds(each, self._theme.scale) for each in set(drawn).symmetric_difference(self.drawn)]
        self.drawn, region = drawn, QRegion()
        for rect in [reduce(QRect.united, rects)] if len(rects) > _MOST_RECTS else rects:
            region += rect
        if rects:
            self._update(region)
