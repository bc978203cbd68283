"""Presenting: full screen, without the controls, and with only the chosen views, as large as they fit."""

from collections.abc import Collection
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QMenu, QWidget

from specviz_app.ui.transport import add_action

VIEWS = {
    "text": "&Text",
    "round": "&Round",
    "probabilities": "&Probabilities",
    "timeline": "Time&line",
    "figures": "Acceptance &figures",
}


def room_needed(shown: Collection[str], detail: bool) -> tuple[int, int]:
    """The width and height in which these views of the stepper fit, at scale 1."""
    middle = {"round", "probabilities"} & {*shown}
    width = 1130 if len(middle) == 2 or "figures" in shown else 780 if {*shown} != {"probabilities"} else 640
    heights = {"text": 86, "timeline": 122, "figures": 26} if detail else {"text": 66, "timeline": 104}
    return width, 14 + sum(heights.get(view, 0) for view in shown) + (420 if middle else 100)


class Presenting(QObject):
    changed = Signal()

    def __init__(self, window: QMainWindow, menu: QMenu, hidden: Collection[str]) -> None:
        super().__init__(window)
        self.on = False
        self._window, self._was_maximised = window, False
        self.curtain = QWidget(window)
        self.curtain.setStyleSheet("background: black")
        self.curtain.hide()
        # A clicker's buttons send F5 or Shift+F5 to start, Esc to end, and B or a full stop to blank.
        add_action(menu, "&Present", lambda: self.present(not self.on), "F5", "Shift+F5", "F11")
        self._while_on = [
            add_action(menu, "Stop presenting", partial(self.present, False), "Esc"),
            add_action(menu, "&Blank the screen", self._blank, "B", "."),
        ]
        views = menu.addMenu("&Views in the stepper")
        self.views: dict[str, QAction] = {}
        for number, (name, text) in enumerate(VIEWS.items(), 1):
            action = self.views[name] = add_action(views, text, partial(self._toggled, name), f"Alt+{number}")
            action.setCheckable(True)
            action.setChecked(name not in hidden or {*VIEWS} - {*hidden} <= {"figures"})
        for action in self._while_on:
            action.setEnabled(False)

    @property
    def shown(self) -> list[str]:
        return [name for name, action in self.views.items() if action.isChecked()]

    def present(self, on: bool) -> None:
        if on == self.on:
            return
        self.on = on
        self.curtain.hide()
        for action in self._while_on:
            action.setEnabled(on)
        self.changed.emit()
        if on:
            self._was_maximised = self._window.isMaximized()
            self._window.showFullScreen()
        elif self._was_maximised:
            self._window.showMaximized()
        else:
            self._window.showNormal()

    def _blank(self) -> None:
        self.curtain.setGeometry(self._window.rect())
        self.curtain.setVisible(self.curtain.isHidden())
        self.curtain.raise_()

    def _toggled(self, name: str) -> None:
        if {*self.shown} <= {"figures"}:
            self.views[name].setChecked(True)
        self.changed.emit()
