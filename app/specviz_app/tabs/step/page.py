"""The Step tab: the opening race, and then one run, a pass at a time."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QVBoxLayout

from specviz.replay.frame import Frame
from specviz.replay.prose.wording import describe_run, visible
from specviz.scene.core.motion import natural_seconds
from specviz.scene.text import written
from specviz.trace.comparisons import read_any
from specviz.trace.header import RawTrace
from specviz.trace.settings import draft_shape
from specviz_app.tabs.lanes.comparison import Comparison
from specviz_app.tabs.step.bookmarks import Bookmarks
from specviz_app.tabs.step.opening import Opening
from specviz_app.tabs.step.source import RunSource
from specviz_app.tabs.step.status import StatusBar
from specviz_app.tabs.step.stepper import Stepper
from specviz_app.ui.page import Host, Page, pace_text
from specviz_app.ui.preferences import LeftOff
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.transition import JUMP, Move

_FIELDS = frozenset({"target", "draft", "k", "tree", "rule", "temperature", "prompt", "transport", "detail"})
_BACK = 0.6
"""A step back is quicker than one forwards."""


class StepPage(Page):
    noun = "run"

    def __init__(self, host: Host, source: RunSource, bookmarks: Bookmarks, race: Comparison) -> None:
        super().__init__(host)
        self._source, self._playback, self._bookmarks = source, source.playback, bookmarks
        self.opening, self.stepper, self.status = Opening(race), Stepper(), StatusBar()
        self._views: Collection[str] = ()
        self._detail = self._presenting = False
        self._shown: Frame | None = None
        self.setFocusProxy(self.stepper.stage)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 4)
        column.setSpacing(0)
        column.addWidget(self.opening, 1)
        column.addWidget(self.stepper, 1)
        column.addWidget(self.status)
        self.opening.hide()
        self._playback.changed.connect(self.refresh)
        source.shown.connect(partial(self.show_opening, False))
        self.stepper.picked.connect(self._playback.select)
        self.stepper.jumped.connect(self._playback.jump)
        self.stepper.logits.toggled.connect(self.refresh)
        self.stepper.timeline.costs_button.clicked.connect(self.measure)
        self.opening.how.clicked.connect(self._to_first_round)
        self.opening.own.clicked.connect(partial(self.show_opening, False))

    @property
    def form_fields(self) -> frozenset[str]:
        return _FIELDS if self.opening.isHidden() else frozenset()

    @property
    def moving(self) -> bool:
        return self._playback.moving

    def title(self) -> str:
        feed, path = self._source.feed, self._source.path
        if not self.opening.isHidden():
            return "Welcome"
        return path.name if path else "Live run" if feed and feed.settings else super().title()

    def summary(self) -> str:
        if (replay := self._playback.replay) is None:
            return ""
        settings = replay.header.settings
        prompt = visible(settings.prompt[:60], spaces=False) + "…" * (len(settings.prompt) > 60)
        return f"“{prompt}”  ·  {describe_run(replay.header)}" + f" · {draft_shape(settings)}" * bool(
            replay.header.draft
        )

    def frame(self) -> Frame | None:
        return self._playback.frame() if self.opening.isHidden() else None

    def own_file(self) -> Path | None:
        return self._source.path

    def save(self, path: Path) -> None:
        self._source.save(path)

    def left_off(self) -> LeftOff | None:
        if not self.opening.isHidden():
            return None
        path, lane = self._source.feed.file if self._source.feed and self._source.feed.file else ("", 0)
        return LeftOff(str(path), lane, self._playback.cursor)

    def resume(self, place: LeftOff) -> None:
        if place.path:
            content = read_any(path := Path(place.path))
            runs = [content] if isinstance(content, RawTrace) else content[place.index : place.index + 1]
            if runs and isinstance(runs[0], RawTrace):
                self._source.open(path, runs[0], None if isinstance(content, RawTrace) else place.index)
                self._playback.jump(place.step)

    def commands(self) -> Mapping[str, Callable[[], object]]:
        if not self.opening.isHidden():
            race = self.opening.race
            return {"step": self._to_first_round, "play": race.toggle_play, "end": race.to_end}
        playback, marks = self._playback, self._marks()
        commands: dict[str, Callable[[], object]] = {
            "end": playback.to_end,
            "play": playback.toggle_play,
            "next": partial(playback.select_beside, 1),
            "previous": partial(playback.select_beside, -1),
            "bookmark": self._toggle_bookmark,
            "copy": self._copy,
        }
        if playback.can_advance:
            commands |= {"step": playback.step, "round": playback.next_round}
            commands |= {"rejection": playback.next_rejection, "run": playback.run}
        if playback.cursor:
            commands |= {"back": playback.back, "round back": playback.previous_round}
            commands["start"] = playback.to_start
        if playback.live or self.moving:
            commands["stop"] = self._source.stop
        if later := [mark for mark in marks if mark > playback.cursor]:
            commands["next bookmark"] = partial(playback.go_to, later[0])
        if earlier := [mark for mark in marks if mark < playback.cursor]:
            commands["previous bookmark"] = partial(playback.jump, earlier[-1])
        if self._shown and self._shown.round.index is not None:
            commands["what if"] = self.stepper.what_if.click
        return commands

    def start(self) -> None:
        self._source.start(self.host.settings())

    def measure(self) -> None:
        self.host.attempt(lambda: self._source.measure(self.host.settings()))

    def set_theme(self, theme: Theme) -> None:
        super().set_theme(theme)
        self.opening.set_theme(theme)
        self.refresh()

    def set_presenting(self, on: bool) -> None:
        self._presenting = on
        self._arrange()

    def show_views(self, names: Collection[str], *, detail: bool) -> None:
        self._views, self._detail = names, detail
        self._arrange()

    def show_opening(self, on: bool = True) -> None:
        if on == self.opening.isHidden():
            self._playback.pause()
            self.opening.setVisible(on)
            self.setFocusProxy(self.opening if on else self.stepper.stage)
            self._arrange()
            self.setFocus()
            self.rearranged.emit()

    def refresh(self) -> None:
        playback, feed = self._playback, self._source.feed
        if self.opening.isHidden() and (frame := playback.frame()):
            source = (
                "Recording" if not (feed and feed.settings) else "Computing…" if playback.waiting else "Live"
            )
            caption = f"{source} · {self.summary()}" if self._presenting else source
            move, self._shown = self._move(frame), frame
            self.stepper.timeline.plot.bookmarks = self._marks()
            self.stepper.what_if.setEnabled(frame.round.index is not None)
            pace = pace_text(playback.slowed) if playback.playing else ""
            self.stepper.show_frame(frame, self.theme, move, caption, pace, in_turns=playback.running)
            if not self.status.isHidden():
                self.status.show_frame(frame, self.theme)
        self.commands_changed.emit()

    def _move(self, frame: Frame) -> Move | None:
        before, playback = self._shown, self._playback
        if before is None or before.replay is not frame.replay or playback.running:
            return JUMP
        match frame.cursor - before.cursor:
            case 0:
                return None if frame.place == before.place else JUMP
            case -1:
                return Move(-1, _BACK * natural_seconds(before.event))
            case 1 if playback.playing:
                # In true time a pass is on the move for as long as it took.
                true = playback.slowed and frame.round.phase in ("draft", "verify")
                return Move(1, playback.beat if true else min(playback.beat, natural_seconds(frame.event)))
            case 1:
                return Move(1, natural_seconds(frame.event))
        return JUMP

    def _arrange(self) -> None:
        stepping = self.opening.isHidden()
        self.stepper.setVisible(stepping)
        self.stepper.arrange(self._views, detail=self._detail, controls=not self._presenting)
        self.status.setVisible(stepping and self._detail and "figures" in self._views)
        self.refresh()

    def _to_first_round(self) -> None:
        self.host.attempt(self._source.open_example)
        if replay := self._playback.replay:
            self._playback.jump(replay.rounds[0].start)
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            self._playback.step()

    def _copy(self) -> None:
        """What is selected in the text, or else all of it so far."""
        text = self.stepper.text.text
        if text.isVisible() and text.textCursor().hasSelection():
            text.copy()
        elif frame := self._shown:
            pieces = (token.piece or "" for token in frame.replay.tokens[: written(frame)])
            QApplication.clipboard().setText("".join(pieces))

    def _marks(self) -> list[int]:
        return self._bookmarks.of(self._playback.replay.header) if self._playback.replay else []

    def _toggle_bookmark(self) -> None:
        if self._playback.replay:
            self._bookmarks.toggle(self._playback.replay.header, self._playback.cursor)
            self.refresh()
