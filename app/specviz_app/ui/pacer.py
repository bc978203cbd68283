"""A position in something that may still be computing, and every way of moving it."""

from collections.abc import Callable
from math import log
from time import perf_counter
from typing import Generic, Literal, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

At = TypeVar("At")
Appetite = Literal["nothing", "next", "ahead", "all"]
_RUNNING_REPAINT_MS = 180
_MOST_LATENESS = 0.15
"""Play makes up for this many seconds of slow repaints, so that its times stay true."""
_ROUND_FACTORS = (1, 1.5, 2, 3, 5, 8, 10, 15, 20, 30, 50, 100, 200, 500, 1000)


def slowdown(seconds: float, wanted: float) -> float:
    """Return a round factor, of at least 1, that stretches `seconds` to about `wanted`."""
    return min(_ROUND_FACTORS, key=lambda factor: abs(log(factor * max(seconds, 1e-9) / wanted)))


class Pacer(QObject, Generic[At]):
    """A subclass says what follows a position, how long that takes, and how to ask for more."""

    changed = Signal()

    def __init__(self, start: At, parent: QObject) -> None:
        super().__init__(parent)
        self.at = start
        self.playing = False
        self.running = False
        self.pace = 1.0
        """A factor on the length of every beat. A beat is the time for which Play shows one move."""
        self.true_time = True
        """Whether each beat follows the time that its move took to compute."""
        self.beat = 0.0
        """While playing, the seconds that the latest move lasts."""
        self._goal: Callable[[At], bool] | None = None
        self._due = 0.0
        self._ticker = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._ticker.timeout.connect(self._tick)
        # An unpaced run would otherwise spend the cores on repainting.
        self._throttle = QTimer(self, interval=_RUNNING_REPAINT_MS, singleShot=True)
        self._throttle.timeout.connect(self.changed)

    @property
    def live(self) -> bool:
        """Whether more may come."""
        raise NotImplementedError

    def to_start(self) -> None:
        raise NotImplementedError

    def _following(self) -> At | None:
        """Return the next position, or None if this is the end or the next is not computed yet."""
        raise NotImplementedError

    def _seconds(self, before: At) -> float:
        """Return the beat of the move that has just been made, at a pace of 1."""
        raise NotImplementedError

    def _demand(self, appetite: Appetite) -> None:
        raise NotImplementedError

    @property
    def waiting(self) -> bool:
        """Whether it is held up by a pass that is still being computed."""
        return self._goal is not None

    @property
    def moving(self) -> bool:
        return self.playing or self.running

    @property
    def can_advance(self) -> bool:
        return self.live or self._following() is not None

    def jump(self, at: At) -> None:
        self._halt()
        self.at = at
        self.changed.emit()

    def step(self, steps: int = 1) -> None:
        # Presses made while a pass is being computed all count.
        earlier = None if self.moving else self._goal
        left = steps

        def reached(at: At) -> bool:
            nonlocal earlier, left
            if earlier:
                if earlier(at):
                    earlier = None
                return False
            left -= 1
            return left <= 0

        self.seek(reached)

    def seek(self, goal: Callable[[At], bool]) -> None:
        """Move forwards until the goal is met, and ask for more to be computed if need be."""
        self._halt()
        self._goal = goal
        self._pursue()

    def run(self) -> None:
        self._halt()
        self.running = True
        self._goal = lambda _: False
        self._pursue()
        self.changed.emit()

    def toggle_play(self) -> None:
        if self.moving:
            self.pause()
            return
        if not self.can_advance:
            self.to_start()
        self._halt()
        self.playing = True
        self._due = perf_counter()
        self._tick()

    def pause(self) -> None:
        self._halt()
        self.changed.emit()

    def grew(self) -> None:
        """Go on towards the goal, now that more has been computed."""
        if self._goal:
            self._due = perf_counter()
            self._pursue()
        elif not self.live:
            self.changed.emit()

    def _tick(self) -> None:
        self._goal = lambda _: True
        self._pursue()

    def _halt(self) -> None:
        self._ticker.stop()
        self._goal = None
        self.playing = False
        self.running = False
        self.beat = 0
        self._demand("nothing")

    def _pursue(self) -> None:
        before = self.at
        while self._goal and (following := self._following()) is not None:
            self.at = following
            if self._goal(following):
                self._goal = None
        moved = self.at != before
        if moved and self.playing:
            now = perf_counter()
            self.beat = self._seconds(before) * self.pace
            self._due = max(self._due, now - _MOST_LATENESS) + self.beat
            self._ticker.start(max(0, round(1000 * (self._due - now))))
        ended = not self.can_advance
        if ended:
            self._halt()
        elif self.running:
            self._demand("all")
        elif self.playing:
            self._demand("ahead")
        elif self.waiting:
            self._demand("next")
        if ended or (moved and not self.running):
            self._throttle.stop()
            self.changed.emit()
        elif not self._throttle.isActive():
            self._throttle.start()
