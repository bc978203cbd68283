"""The Step tab: one run, a pass at a time."""

from collections.abc import Callable, Collection, Mapping
from functools import partial

from PySide6.QtWidgets import QVBoxLayout

from specviz.replay.prose.wording import describe_run
from specviz_app.shell.page import Host, Page
from specviz_app.step.bookmarks import Bookmarks
from specviz_app.step.source import RunSource
from specviz_app.step.status import StatusBar
from specviz_app.step.stepper import Stepper
from specviz_app.views.theme import Theme
from specviz_app.views.widgets import Line


class StepPage(Page):
    form_fields = frozenset({"target", "draft", "k", "rule", "temperature", "prompt", "transport"})

    def __init__(self, host: Host, session: RunSource, bookmarks: Bookmarks) -> None:
        super().__init__(host)
        self._session, self._playback, self._bookmarks = session, session.playback, bookmarks
        self.stepper, self.status = Stepper(), StatusBar()
        self.caption = Line(size=12, role="muted", stretches=True)
        self.stepper.round.header.insertWidget(1, self.caption, 1)
        self.setFocusProxy(self.stepper.round.diagram)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.stepper, 1)
        column.addWidget(self.status)
        self._playback.changed.connect(self.refresh)
        self.stepper.picked.connect(self._playback.select)
        self.stepper.jumped.connect(self._playback.jump)
        self.stepper.probabilities.logits.toggled.connect(self.refresh)
        self.stepper.timeline.costs_button.clicked.connect(self.measure)

    @property
    def moving(self) -> bool:
        return self._playback.playing or self._playback.running

    def commands(self) -> Mapping[str, Callable[[], object]]:
        playback, marks = self._playback, self._marks()
        commands: dict[str, Callable[[], object]] = {
            "end": playback.to_end,
            "play": playback.toggle_play,
            "next": partial(playback.select_beside, 1),
            "previous": partial(playback.select_beside, -1),
            "bookmark": self._toggle_bookmark,
        }
        if playback.can_advance:
            commands |= {"step": playback.step, "round": playback.next_round}
            commands |= {"rejection": playback.next_rejection, "run": playback.run}
        if playback.cursor:
            commands |= {
                "back": playback.back,
                "round back": playback.previous_round,
                "start": playback.to_start,
            }
        if playback.live or self.moving:
            commands["stop"] = self._session.stop
        if later := [mark for mark in marks if mark > playback.cursor]:
            commands["next bookmark"] = partial(playback.go_to, later[0])
        if earlier := [mark for mark in marks if mark < playback.cursor]:
            commands["previous bookmark"] = partial(playback.jump, earlier[-1])
        return commands

    def start(self) -> None:
        self._session.start(self.host.settings())

    def measure(self) -> None:
        self.host.attempt(lambda: self._session.measure(self.host.settings()))

    def set_theme(self, theme: Theme) -> None:
        super().set_theme(theme)
        self.refresh()

    def set_presenting(self, on: bool) -> None:
        timeline = self.stepper.timeline
        for control in (timeline.costs_button, timeline.fit_button, self.stepper.what_if):
            control.setVisible(not on)

    def show_views(self, names: Collection[str]) -> None:
        self.stepper.show_views(names)
        self.status.setVisible("figures" in names)

    def refresh(self) -> None:
        playback, feed = self._playback, self._session.feed
        if frame := playback.frame():
            source = (
                "Recording" if not (feed and feed.settings) else "Computing…" if playback.waiting else "Live"
            )
            self.caption.show_text(f"{source} · {describe_run(frame.replay.header)}", self.theme)
            self.stepper.timeline.plot.show_bookmarks(self._marks())
            self.stepper.what_if.setEnabled(frame.round.index is not None)
            self.stepper.show_frame(frame, self.theme, in_turns=playback.running)
            self.status.show_frame(frame, self.theme)
        self.commands_changed.emit()

    def _marks(self) -> list[int]:
        return self._bookmarks.of(self._playback.replay.header) if self._playback.replay else []

    def _toggle_bookmark(self) -> None:
        if self._playback.replay:
            self._bookmarks.toggle(self._playback.replay.header, self._playback.cursor)
            self.refresh()
