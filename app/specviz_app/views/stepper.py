"""The four views of one run, laid out together."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter

from specviz.replay.frame import Frame
from specviz_app.theme import Theme
from specviz_app.views.probabilities import ProbabilitiesPanel
from specviz_app.views.round import RoundPanel
from specviz_app.views.text import TextPanel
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
        middle = QSplitter()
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

    def show_frame(self, frame: Frame, theme: Theme) -> None:
        for panel in (self.text, self.round, self.probabilities, self.timeline):
            panel.show_frame(frame, theme)
