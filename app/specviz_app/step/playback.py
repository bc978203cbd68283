"""The cursor, and every way of moving it."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer, Signal

from specviz.replay.frame import Frame, frame_at
from specviz.replay.replay import Place, Replay
from specviz.trace.events import Event, Judged, Rewound
from specviz_app.worker.messages import UNPACED

_LOOKAHEAD = 3
_RUNNING_REPAINT_MS = 160


class Playback(QObject):
    changed = Signal()
    demanded = Signal(object)
    """How many events, in all, the live run should have computed."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.replay: Replay | None = None
        self.cursor = 0
        self.live = False
        """Whether more events may come."""
        self.running = False
        self._selection: Place | None = None
        self._goal: Callable[[int], bool] | None = None
        self._steps_to = 0
        self._pace = QTimer(self, interval=1000)
        self._pace.timeout.connect(self._tick)
        # An unpaced run would otherwise spend the cores on repainting.
        self._throttle = QTimer(self, interval=_RUNNING_REPAINT_MS, singleShot=True)
        self._throttle.timeout.connect(self.changed)

    @property
    def playing(self) -> bool:
        return self._pace.isActive()

    @property
    def waiting(self) -> bool:
        """Whether the cursor is held up by a pass that is still being computed."""
        return self._goal is not None

    @property
    def can_advance(self) -> bool:
        return self.live or self.cursor < len(self._events)

    @property
    def _events(self) -> list[Event]:
        return self.replay.events if self.replay else []

    def frame(self) -> Frame | None:
        return frame_at(self.replay, self.cursor, self._selection) if self.replay else None

    def load(self, replay: Replay, *, live: bool) -> None:
        self._halt()
        self.replay, self.live = replay, live
        self.jump(0)

    def grew(self) -> None:
        """The live run has one more event."""
        assert self.replay
        self.live = self.replay.stopped is None
        if self._goal:
            self._pursue()
        elif not self.live:
            self.changed.emit()

    def set_pace(self, seconds: float) -> None:
        self._pace.setInterval(round(seconds * 1000))

    def select(self, place: Place) -> None:
        self._selection = place
        self.changed.emit()

    def select_beside(self, offset: int) -> None:
        frame = self.frame()
        if frame and frame.place:
            self.select(Place(frame.place.round, (frame.selected + offset) % len(frame.round.columns)))

    def jump(self, cursor: int) -> None:
        self._halt()
        self.cursor, self._selection = max(0, min(cursor, len(self._events))), None
        self.changed.emit()

    def step(self) -> None:
        # Presses made while a pass is being computed all count.
        self.go_to(max(self._steps_to, self.cursor) + 1)

    def go_to(self, wanted: int) -> None:
        """Forwards, computing the steps if need be."""
        self._halt()
        self._steps_to = wanted
        self._seek(lambda cursor: cursor >= wanted)

    def back(self) -> None:
        self.jump(self.cursor - 1)

    def next_round(self) -> None:
        self._halt()
        self._seek(lambda cursor: isinstance(self._events[cursor - 1], Rewound))

    def previous_round(self) -> None:
        ends = (c for c in range(self.cursor - 1, 0, -1) if isinstance(self._events[c - 1], Rewound))
        self.jump(next(ends, 0))

    def next_rejection(self) -> None:
        self._halt()
        self._seek(lambda cursor: isinstance(e := self._events[cursor - 1], Judged) and not e.accepted)

    def to_start(self) -> None:
        self.jump(0)

    def to_end(self) -> None:
        self.jump(len(self._events))

    def run(self) -> None:
        self._halt()
        self.running = True
        self._seek(lambda _: False)
        self.changed.emit()

    def toggle_play(self) -> None:
        if self.playing or self.running:
            self.pause()
            return
        if not self.can_advance:
            self.jump(0)
        self._halt()
        self._pace.start()
        self._tick()

    def pause(self) -> None:
        self._halt()
        self.changed.emit()

    def _tick(self) -> None:
        if not self.waiting:
            self._seek(lambda _: True)

    def _halt(self) -> None:
        self._pace.stop()
        self._goal, self._steps_to, self.running = None, 0, False
        self.demanded.emit(0)

    def _seek(self, goal: Callable[[int], bool]) -> None:
        self._goal, self._selection = goal, None
        self._pursue()

    def _pursue(self) -> None:
        while self._goal and self.cursor < len(self._events):
            self.cursor += 1
            if self._goal(self.cursor):
                self._goal, self._steps_to = None, 0
                if self.playing:
                    # Each step stays up for a whole beat, however long it took to compute.
                    self._pace.start()
        if not self.can_advance:
            self._halt()
        elif self.running:
            self.demanded.emit(UNPACED)
        elif self.playing or self.waiting:
            self.demanded.emit(self.cursor + (_LOOKAHEAD if self.playing else 1))
        if not self.running:
            self.changed.emit()
        elif not self._throttle.isActive():
            self._throttle.start()
