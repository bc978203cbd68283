"""The View menu: the pages, presenting, and the theme that results from its choices."""

from functools import partial

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QActionGroup, QGuiApplication
from PySide6.QtWidgets import QMainWindow, QMenu

from specviz_app.tabs.step.stepper import Stepper
from specviz_app.ui.preferences import Preferences
from specviz_app.ui.transport import add_action
from specviz_app.ui.views.theme import Theme
from specviz_app.window.pages import LANES, STEP, Pages
from specviz_app.window.presenting import VIEWS, Presenting, room_needed

_THEMES = {"system": "&System theme", "light": "&Light theme", "dark": "&Dark theme"}


class ViewMenu(QObject):
    changed = Signal()

    def __init__(
        self, menu: QMenu, window: QMainWindow, pages: Pages, stepper: Stepper, preferences: Preferences
    ) -> None:
        super().__init__(window)
        self._window, self._pages, self._preferences = window, pages, preferences
        for index in range(pages.tabs.count()):
            name = pages.tabs.tabText(index)
            add_action(menu, name, partial(pages.open, name), f"Ctrl+{index + 1}")
        menu.addSeparator()
        self.presenting = Presenting(window, menu, preferences.hidden_views)
        self.presenting.changed.connect(self._views_changed)
        menu.addSeparator()
        group = QActionGroup(self)
        for name, text in _THEMES.items():
            action = group.addAction(add_action(menu, text, partial(self.choose_theme, name)))
            action.setCheckable(True)
            action.setChecked(name == preferences.theme)
        self.motion = add_action(menu, "&Animations", self._motion_changed)
        self.motion.setCheckable(True)
        self.motion.setChecked(preferences.motion)
        menu.addSeparator()
        self.detail = add_action(menu, "D&etail", self._detail_changed, "D")
        self.detail.setCheckable(True)
        self.detail.setChecked(preferences.detail)
        timeline = stepper.timeline.plot
        add_action(menu, "Probabilities or &raw logits", partial(self._toggle_logits, stepper), "L")
        add_action(menu, "Zoom the timeline &in", partial(timeline.zoom, 0.5), "Ctrl++", "Ctrl+=")
        add_action(menu, "Zoom the timeline &out", partial(timeline.zoom, 2), "Ctrl+-")
        add_action(menu, "Show the &whole run", timeline.fit, "Ctrl+0")
        QGuiApplication.styleHints().colorSchemeChanged.connect(self.changed)

    def theme(self) -> Theme:
        system_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = {"light": False, "dark": True}.get(self._preferences.theme, system_dark)
        width, height, largest = 1280, 720, 2.0
        if self.presenting.on:
            largest = 4.0
            if self._pages.current is self._pages.page(STEP) and self._pages.current.form_fields:
                width, height = room_needed(self.presenting.shown, self._preferences.detail)
            elif self._pages.current is self._pages.built.get(LANES):
                width, height = 1130, 636
        fits = min(self._window.width() / width, self._window.height() / height)
        return Theme(dark, max(0.85, min(largest, int(16 * fits) / 16)), self._preferences.motion)

    def choose_theme(self, name: str) -> None:
        self._preferences.theme = name
        self.changed.emit()

    def _detail_changed(self) -> None:
        self._preferences.detail = self.detail.isChecked()
        self.changed.emit()

    def _toggle_logits(self, stepper: Stepper) -> None:
        """Logits are a detail, so asking for them brings the rest."""
        stepper.logits.setChecked(not (stepper.logits.isChecked() and self.detail.isChecked()))
        if not self.detail.isChecked():
            self.detail.trigger()

    def _motion_changed(self) -> None:
        self._preferences.motion = self.motion.isChecked()
        self.changed.emit()

    def _views_changed(self) -> None:
        self._preferences.hidden_views = [view for view in VIEWS if view not in self.presenting.shown]
        self.changed.emit()
