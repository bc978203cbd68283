"""The four views of one run, laid out together."""

from collections.abc import Callable, Collection
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QPushButton, QSplitter

from specviz.replay.frame import Frame
from specviz_app.views.probabilities import ProbabilitiesPanel
from specviz_app.views.round import RoundPanel
from specviz_app.views.text import TextPanel
from specviz_app.views.theme import Theme
from specviz_app.views.timeline import TimelinePanel


class Stepper(QSplitter):
    picked = Signal(object)
    """A `Place`, from whichever view was clicked."""
    jumped = Signal(object)
    """A cursor."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self.text = TextPanel()
        self.round = RoundPanel()
        self.probabilities = ProbabilitiesPanel()
        self.timeline = TimelinePanel()
        self.what_if = QPushButton("What if…")
        self.what_if.setProperty("small", True)
        self.what_if.setToolTip(
            "Change this round's guess, draw, rule or k, and go on beside the original (W)"
        )
        self.what_if.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.timeline.header.insertWidget(self.timeline.header.count() - 2, self.what_if)
        self._middle = middle = QSplitter()
        middle.addWidget(self.round)
        middle.addWidget(self.probabilities)
        for part in (self.text, middle, self.timeline):
            self.addWidget(part)
        for splitter, shares in ((middle, [6750, 3250]), (self, [1800, 6050, 2150])):
            splitter.setHandleWidth(6)
            splitter.setChildrenCollapsible(False)
            splitter.setSizes(shares)
        self.text.text.picked.connect(self.picked)
        self.round.diagram.picked.connect(self.picked)
        self.timeline.plot.jumped.connect(self.jumped)
        self._due: list[Callable[[], None]] = []
        self._turns = QTimer(self, interval=20)
        self._turns.timeout.connect(self._next_turn)

    def show_views(self, names: Collection[str]) -> None:
        for name in ("text", "round", "probabilities", "timeline"):
            getattr(self, name).setVisible(name in names)
        self._middle.setVisible("round" in names or "probabilities" in names)

    def show_frame(self, frame: Frame, theme: Theme, *, in_turns: bool = False) -> None:
        """With `in_turns`, one view at a time: with every core decoding, all four at once would stall."""
        panels = (self.text, self.round, self.probabilities, self.timeline)
        self._due = [partial(panel.show_frame, frame, theme) for panel in panels]
        self._turns.start()
        while self._due and not in_turns:
            self._next_turn()

    def _next_turn(self) -> None:
        self._due.pop(0)()
        if not self._due:
            self._turns.stop()
