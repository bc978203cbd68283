"""The views of one run, laid out together: plainly, or in detail."""

from collections.abc import Callable, Collection
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QCheckBox, QPushButton, QSplitter

from specviz.replay.frame import Frame
from specviz.scene.stage.layout import StageOptions
from specviz_app.ui.views.bars import BarChart
from specviz_app.ui.views.round import AnswerView, StageView, framed
from specviz_app.ui.views.text import TextPanel
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.timeline import TimelinePanel
from specviz_app.ui.views.transition import Move

_TURN_MS = 20


class Stepper(QSplitter):
    picked = Signal(object)
    """A `Place`, from whichever view was clicked."""
    jumped = Signal(object)
    """A cursor."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self.text, self.timeline = TextPanel(), TimelinePanel()
        self.stage, self.chart, self.answer = StageView(), BarChart(), AnswerView()
        self.logits, self.what_if = QCheckBox("Raw logits"), QPushButton("What if…")
        self.what_if.setProperty("small", True)
        self.what_if.setToolTip("Change this round's guess, draw, rule or k, and see what comes of it (W)")
        for control in (self.logits, self.what_if):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self.timeline.header.insertWidget(self.timeline.header.count() - 2, control)
        self._middle, self._aside = QSplitter(), QSplitter(Qt.Orientation.Vertical)
        self._round = framed(self.stage)
        for splitter, parts in (
            (self._aside, (framed(self.chart), framed(self.answer))),
            (self._middle, (self._round, self._aside)),
            (self, (self.text, self._middle, self.timeline)),
        ):
            for part in parts:
                splitter.addWidget(part)
                part.setMinimumSize(200, 72)
            splitter.setHandleWidth(6)
            splitter.setChildrenCollapsible(False)
        self._middle.setSizes([7000, 3000])
        self._aside.setSizes([5000, 5000])
        self.text.text.picked.connect(self.picked)
        self.stage.picked.connect(self.picked)
        self.timeline.plot.jumped.connect(self.jumped)
        self._views: Collection[str] = ()
        self._detail: bool | None = None
        self._due: list[Callable[[], None]] = []
        self._turns = QTimer(self, interval=_TURN_MS)
        self._turns.timeout.connect(self._next_turn)

    def arrange(self, views: Collection[str], *, detail: bool, controls: bool) -> None:
        """Without `detail`, the stage holds the end of the text itself."""
        self.text.setVisible("text" in views and (detail or "round" not in views))
        self._round.setVisible("round" in views)
        self._aside.setVisible("probabilities" in views)
        self._middle.setVisible("round" in views or "probabilities" in views)
        self.timeline.setVisible("timeline" in views)
        self.what_if.setVisible(controls)
        for control in (self.logits, self.timeline.costs_button, self.timeline.fit_button):
            control.setVisible(controls and detail)
        if (views, detail) != (self._views, self._detail):
            self._views, self._detail = views, detail
            self.setSizes([1250, 6850, 1900] if detail else [1500, 8350, 1650])

    def show_frame(
        self, frame: Frame, theme: Theme, move: Move | None, caption: str, pace: str, *, in_turns: bool
    ) -> None:
        """With `in_turns`, one view at a time: with every core decoding, all at once would stall."""
        detail, logits = bool(self._detail), self.logits.isChecked()
        options = StageOptions(detail, text="text" in self._views and not detail, caption=caption)
        self._due = [
            partial(self.stage.show_frame, frame, theme, options, move),
            partial(self.chart.show_frame, frame, theme, detail=detail, logits=logits),
            partial(self.answer.show_frame, frame, theme, detail, move),
            partial(self.timeline.show_frame, frame, theme, detail, move, pace),
        ]
        if not self.text.isHidden():
            self._due.append(partial(self.text.show_frame, frame, theme))
        self._turns.start()
        while self._due and not in_turns:
            self._next_turn()

    def _next_turn(self) -> None:
        show = self._due.pop(0)
        if not self._due:
            self._turns.stop()
        show()
