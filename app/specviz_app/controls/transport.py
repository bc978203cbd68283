"""The actions that move through a run, as a menu, as keys and as buttons."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QMenu, QPushButton, QWidget

from specviz_app.session import Session

PACES = {"¼×": 4.0, "½×": 2.0, "1×": 1.0, "2×": 0.5, "4×": 0.25, "10×": 0.1}


def add_action(menu: QMenu, text: str, slot: Callable[[], object], *keys: str) -> QAction:
    action = menu.addAction(text)
    action.setShortcuts([QKeySequence(key) for key in keys])
    action.triggered.connect(lambda: slot())
    return action


class Transport(QWidget):
    def __init__(self, session: Session, menu: QMenu) -> None:
        super().__init__()
        self._session = session
        playback = session.playback
        self.commands: dict[str, QAction] = {}
        for name, text, slot, keys in (
            ("step", "&Step", playback.step, ("Right", "PgDown")),
            ("back", "&Back", playback.back, ("Left", "PgUp")),
            ("round", "Next &round", playback.next_round, ("Shift+Right",)),
            ("round back", "Pre&vious round", playback.previous_round, ("Shift+Left",)),
            ("rejection", "Next re&jection", playback.next_rejection, ("N",)),
            ("start", "To the s&tart", playback.to_start, ("Home",)),
            ("end", "To the &latest step", playback.to_end, ("End",)),
            ("play", "&Play or pause", playback.toggle_play, ("Space",)),
            ("run", "Run to the &end", playback.run, ("R",)),
            ("stop", "St&op", session.stop, ("Ctrl+.",)),
            ("next", "Select the ne&xt position", partial(playback.select_beside, 1), ("Ctrl+Right",)),
            (
                "previous",
                "Select the prev&ious position",
                partial(playback.select_beside, -1),
                ("Ctrl+Left",),
            ),
        ):
            if name in ("step", "play", "next"):
                menu.addSeparator()
            self.commands[name] = add_action(menu, text, slot, *keys)

        self.pace = QComboBox()
        self.pace.setToolTip("The pace of Play: at 1×, one step a second")
        self.pace.setAccessibleName("Pace")
        self.pace.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.pace.currentIndexChanged.connect(lambda: playback.set_pace(self.pace.currentData()))
        for text, seconds in PACES.items():
            self.pace.addItem(text, seconds)

        row = QHBoxLayout(self)
        row.setContentsMargins(14, 0, 0, 0)
        row.setSpacing(4)
        self.buttons: dict[str, QPushButton] = {}
        for name, text in (
            ("back", "◂ Back"),
            ("step", "Step ▸"),
            ("round", "Round ▸▸"),
            ("rejection", "Next rejection"),
            ("play", "Pause"),
            ("run", "Run"),
            ("stop", "Stop"),
        ):
            action, button = self.commands[name], QPushButton(text)
            button.setToolTip(f"{action.text().replace('&', '')} ({action.shortcut().toString()})")
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.setProperty("primary", name == "step")
            button.clicked.connect(action.trigger)
            self.buttons[name] = button
            row.addWidget(button)
            if name == "play":
                button.setMinimumWidth(button.fontMetrics().horizontalAdvance("Pause") + 26)
                row.addWidget(self.pace)

    def refresh(self) -> None:
        playback = self._session.playback
        moving = playback.playing or playback.running
        enabled = dict.fromkeys(("step", "round", "rejection", "run"), playback.can_advance)
        enabled |= dict.fromkeys(("back", "round back", "start"), playback.cursor > 0)
        enabled["stop"] = playback.live or moving or self._session.starting
        for name, on in enabled.items():
            self.commands[name].setEnabled(on)
            if name in self.buttons:
                self.buttons[name].setEnabled(on)
        self.buttons["play"].setText("Pause" if moving else "Play")
