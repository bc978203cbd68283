"""What a newcomer sees first: plain decoding races speculative decoding, from two recordings."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from specviz.replay.lanes.story import narrate_opening
from specviz.replay.replay import Replay
from specviz.scene.lanes.race import opening_scene
from specviz.trace.files import read_trace
from specviz_app.tabs.lanes.comparison import Comparison
from specviz_app.ui.views.scene_view import SceneView
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.transition import Move
from specviz_app.worker.feed import Feed
from specviz_resources import FIRST_PLAIN, FIRST_RECORDING

_TO_READ_MS = 1200
"""The race waits this long, so that its heading can be read first."""


class Opening(QWidget):
    def __init__(self, race: Comparison) -> None:
        super().__init__()
        self.race = race
        self._theme = Theme()
        self.view = SceneView("A race between plain and speculative decoding", "window")
        self.view.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFocusProxy(self.view)
        self.how = QPushButton("Show me how  →")
        self.lessons = QPushButton("Lessons")
        self.own = QPushButton("Run my own prompt")
        self.again = QPushButton("Race again")
        self.how.setProperty("primary", True)
        row = QHBoxLayout()
        row.addStretch(1)
        for button in (self.how, self.lessons, self.own, self.again):
            button.setProperty("large", True)
            row.addWidget(button)
        row.addStretch(1)
        row.setSpacing(14)
        column = QVBoxLayout(self)
        column.setContentsMargins(22, 14, 22, 18)
        column.addWidget(self.view, 1)
        column.addLayout(row)
        self._start = QTimer(self, interval=_TO_READ_MS, singleShot=True)
        self._start.timeout.connect(self.play)
        self.again.clicked.connect(self.play)
        race.changed.connect(self._refresh)

    def play(self) -> None:
        self._start.stop()
        self.race.to_start()
        self.race.toggle_play()

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        if not self.race.feeds:
            traces = map(read_trace, (FIRST_PLAIN, FIRST_RECORDING))
            self.race.show([Feed(Replay(trace.header, trace.events)) for trace in traces])
        if self._theme.motion:
            self.race.to_start()
            self._start.start()
        else:
            self.race.to_end()

    def hideEvent(self, event: QHideEvent) -> None:
        self._start.stop()
        self.race.pause()

    def _refresh(self) -> None:
        if not self.race.feeds:
            return
        plain, drafted = self.race.lanes()
        now = self.race.at.at
        move = Move(direction=1 if self.race.playing else 0, seconds=self.race.beat)
        words = narrate_opening(plain, drafted)
        self.view.show_scene(
            lambda canvas, rect: opening_scene(canvas, rect, plain, drafted, now), self._theme, move, words
        )
