"""Carries the window's state from one launch to the next, in the preferences."""

import contextlib
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize

from specviz.errors import SpecvizError
from specviz.trace.settings import untrusting
from specviz_app.ui.form.presets import default_settings
from specviz_app.ui.storage import Storage
from specviz_app.window.pages import STEP

if TYPE_CHECKING:
    from specviz_app.window.window import Window

_FIRST_SIZE = QSize(1440, 900)
_TITLE_BAR = QSize(0, 36)
_USUAL_PACE = 1.0


class Memory:
    def __init__(self, window: "Window", storage: Storage) -> None:
        self._window = window
        self._stored = storage.preferences()
        self.preferences = self._stored.values
        self.problem = self._stored.problem
        """Why the stored preferences could not be read, if they could not."""

    def restore_controls(self) -> None:
        window, preferences = self._window, self.preferences
        window.form.show_settings(untrusting(preferences.settings or default_settings()))
        window.files.folder = preferences.folder
        pace = window.transport.pace
        index = pace.findData(preferences.pace)
        pace.setCurrentIndex(index if index >= 0 else pace.findData(_USUAL_PACE))
        window.transport.true_time.setChecked(preferences.true_time)
        window.stepper.logits.setChecked(preferences.logits)
        if not window.restoreGeometry(preferences.geometry):
            window.resize((window.screen().availableSize() - _TITLE_BAR).boundedTo(_FIRST_SIZE))

    def restore_pages(self) -> None:
        """Opens the Step tab, and then the tab that was on show, each where it was left."""
        window, preferences = self._window, self.preferences
        window.source.open_example()
        window.step_page.show_opening(STEP not in preferences.left_off)
        self._resume(STEP)
        if preferences.page != STEP and preferences.page in window.pages.names:
            self._resume(preferences.page)

    def _resume(self, name: str) -> None:
        page = self._window.pages.open(name)
        place = self.preferences.left_off.get(name)
        if place:
            # A file that has since gone is no reason for a message.
            with contextlib.suppress(SpecvizError):
                page.resume(place)

    def save(self) -> None:
        window, preferences = self._window, self.preferences
        preferences.settings = untrusting(window.form.settings(strict=False))
        preferences.folder = window.files.folder
        preferences.pace = window.transport.pace.currentData()
        preferences.true_time = window.transport.true_time.isChecked()
        preferences.logits = window.stepper.logits.isChecked()
        preferences.page = window.pages.names[window.pages.tabs.currentIndex()]
        # A page that was never opened keeps its place.
        places = preferences.left_off | {name: page.left_off() for name, page in window.pages.built.items()}
        preferences.left_off = {name: place for name, place in places.items() if place}
        if not window.view.presenting.on:
            preferences.geometry = bytes(window.saveGeometry().data())
        # An unwritable home folder must not stop a run or a close. Autosave reports it.
        with contextlib.suppress(SpecvizError):
            self._stored.save()
