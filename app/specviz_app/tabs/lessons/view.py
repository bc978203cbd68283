"""Shows a slide as one scene, plays the way to it, and lets the viewer answer it or change its picture."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from specviz.lessons.figures.board import Control
from specviz.lessons.figures.picture import Beat, Picture, lay_out, readings_of
from specviz.lessons.figures.slide import (
    ALTERED,
    HEIGHT,
    WIDTH,
    choice_areas,
    choice_role,
    heading,
    may_go_stale,
    picture_area,
    surround,
)
from specviz.lessons.lesson import Slide
from specviz.lessons.live import Live
from specviz.lessons.template import plain
from specviz.scene.core.canvas import Rect, Scene
from specviz_app.tabs.lessons.controls import GRACE, Field, Handle, Spot
from specviz_app.ui.views.painter import in_pixels, measure_at
from specviz_app.ui.views.scene_view import SceneView
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.transition import JUMP, Move

_BACK_SECONDS = 0.3
_SAID = {"accepted": "The right answer: ", "rejected": "Your answer, which is wrong: "}


class SlideView(SceneView):
    chosen = Signal(int)
    altered = Signal()

    def __init__(self, slide: Slide) -> None:
        super().__init__("The lesson", "window")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.slide = slide
        self.figure: object = slide.picture
        """The slide's picture, as the viewer has changed it."""
        self.choices: list[Spot] = []
        self.controls: list[tuple[Control, QWidget]] = []
        self._picked: int | None = None
        self._place, self._beats = "", list[Beat]()
        self.picture = self._lay_out()
        self.transition.animation.finished.connect(self._next_beat)

    @property
    def area(self) -> Rect:
        return Rect(
            0, 0, max(WIDTH, self.width() / self.theme.scale), max(HEIGHT, self.height() / self.theme.scale)
        )

    @property
    def animated(self) -> bool:
        return self.theme.motion and bool(self.picture.lead_up)

    @property
    def changed(self) -> bool:
        return self.figure != self.slide.picture

    def show_slide(self, slide: Slide, picked: int | None, place: str, direction: int) -> None:
        self.slide, self.figure, self._picked, self._place = slide, slide.picture, picked, place
        self.picture = self._lay_out()
        self._make_widgets()
        if direction > 0:
            self.play()
        else:
            self._rest(Move(1, _BACK_SECONDS) if direction else JUMP)

    def set_theme(self, theme: Theme) -> None:
        """Its scale is the view's own: the slide fills it."""
        scale = max(0.3, int(64 * min(self.width() / WIDTH, self.height() / HEIGHT)) / 64)
        self.theme = replace(theme, scale=scale)
        self.picture = self._lay_out()
        self._rest(JUMP)

    def play(self) -> None:
        if not (self.theme.motion and self.isVisible()):
            return self._rest(JUMP)
        last = Beat(self.picture.board.resolved(readings_of(self.figure)), self.picture.seconds)
        self._beats = [*self.picture.lead_up, last]
        self._place_widgets()
        return self._next_beat()

    def _next_beat(self) -> None:
        while self._beats:
            beat = self._beats.pop(0)
            self.transition.show(self._whole(beat.scene), self.theme, Move(1, beat.seconds))
            if self.transition.moving:
                return

    def _rest(self, move: Move) -> None:
        self._beats = []
        self.transition.show(
            self._whole(self.picture.board.resolved(readings_of(self.figure))), self.theme, move
        )
        self._place_widgets()

    def _lay_out(self) -> Picture:
        return lay_out(self.slide, picture_area(self.area, self.slide), measure_at(self.theme.scale))

    def _whole(self, picture: Scene) -> Scene:
        slide = self.slide
        source = ALTERED if self.changed and may_go_stale(slide) else slide.source
        around = surround(slide, self.area, measure_at(self.theme.scale), self._picked, source, self._place)
        return picture | {f"slide/{key}": item for key, item in around.items()}

    def _make_widgets(self) -> None:
        old = [*self.choices, *(widget for _, widget in self.controls)]
        if any(widget.hasFocus() for widget in old):
            self.setFocus()
        for widget in old:
            widget.blockSignals(True)
            widget.hide()
            widget.deleteLater()
        question = self.slide.question
        self.choices = [Spot(self) for _ in (question.choices if question else ())]
        for index, (spot, text) in enumerate(
            zip(self.choices, question.choices if question else (), strict=True)
        ):
            spot.setAccessibleName(_SAID.get(choice_role(self.slide, index, self._picked), "") + text)
            spot.setEnabled(self.slide.asking)
            spot.clicked.connect(partial(self._choose, index))
        self.controls = [(control, self._widget(control)) for control in self.picture.board.controls]
        widgets = [*self.choices, *(widget for _, widget in self.controls)]
        for first, second in pairwise([self, *widgets]):
            QWidget.setTabOrder(first, second)
            second.show()

    def _widget(self, control: Control) -> QWidget:
        widget: Spot | Field | Handle
        if control.kind in ("option", "switch"):
            widget = Spot(self)
            widget.setCheckable(True)
            widget.clicked.connect(lambda: self._change(control.name, control.low))
        else:
            widget = (Field if control.kind == "number" else Handle)(self, control)
            widget.valueChanged.connect(partial(self._change, control.name))
        widget.setAccessibleName(control.label)
        return widget

    def _place_widgets(self) -> None:
        scale, readings = self.theme.scale, readings_of(self.figure)
        for spot, area in zip(self.choices, choice_areas(self.area, self.slide), strict=False):
            spot.setGeometry(in_pixels(area, scale).toRect())
        for control, (_, widget) in zip(self.picture.board.controls, self.controls, strict=False):
            x, y = GRACE * (control.kind == "across"), GRACE * (control.kind == "upright")
            widget.setGeometry(in_pixels(control.rect, scale).adjusted(-x, -y, x, y).toRect())
            value = float(readings[control.name])
            widget.blockSignals(True)
            if isinstance(widget, Spot):
                widget.setChecked(value == (1 if control.kind == "switch" else control.low))
            elif isinstance(widget, Handle):
                widget.setValue(round(value))
                widget.setAccessibleDescription(str(readings[f"{control.name} text"]))
            elif isinstance(widget, Field):
                widget.set_theme(self.theme)
                widget.setValue(value)
            widget.blockSignals(False)
        self.setAccessibleName(f"{plain(heading(self.slide))} {plain(self.slide.text)}")
        shown = self.picture.board.resolved(readings).values()
        self.setAccessibleDescription(" ".join(item.text for item in shown if item.text and not item.passing))

    def _choose(self, index: int, _checked: bool = False) -> None:
        self.chosen.emit(index)

    def _change(self, name: str, value: float) -> None:
        assert isinstance(self.figure, Live)
        self.figure = self.figure.changed(name, value)
        self._rest(JUMP)
        self.altered.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.set_theme(self.theme)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        """Tab goes straight to the choices, and not through the stage's terms."""
        return QWidget.focusNextPrevChild(self, forwards)

    def _focus_term(self, term: str) -> None:
        """Its description stays that of the picture."""
