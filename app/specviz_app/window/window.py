"""The main window. It lays out the parts, connects them, and is the pages' `Host`."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSize
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QPushButton, QVBoxLayout, QWidget

from specviz.errors import SpecvizError
from specviz.plugins.loading import load_plugins, plugin_files
from specviz.plugins.registry import registered
from specviz.replay.frame import Frame
from specviz.trace.claims import Claim, check_not_an_input
from specviz.trace.comparisons import read_any
from specviz.trace.files import SUFFIX
from specviz.trace.header import RawTrace
from specviz.trace.settings import Settings, untrusting
from specviz_app.export.menu import ExportMenu
from specviz_app.tabs.lanes.comparison import Comparison
from specviz_app.tabs.lanes.page import LanesPage
from specviz_app.tabs.step.bookmarks import Bookmarks
from specviz_app.tabs.step.notices import Notices
from specviz_app.tabs.step.page import StepPage
from specviz_app.tabs.step.source import RunSource
from specviz_app.tabs.step.what_if import WhatIf
from specviz_app.ui.banner import Banner
from specviz_app.ui.form.presets import default_settings
from specviz_app.ui.form.setup import SetupForm
from specviz_app.ui.page import Goal, Page, Work
from specviz_app.ui.storage import Storage
from specviz_app.ui.transport import Transport, add_action
from specviz_app.ui.views.theme import Theme
from specviz_app.window.files import RUNS, FileMenu
from specviz_app.window.guide import show_guide
from specviz_app.window.pages import (
    AUDIT,
    LANES,
    LESSONS,
    STEP,
    SWEEP,
    Pages,
    audit_page,
    lessons_page,
    sweep_page,
)
from specviz_app.window.plain_path import PlainPath
from specviz_app.window.view_menu import ViewMenu
from specviz_app.worker.collector import Collector
from specviz_app.worker.dispatcher import Dispatcher
from specviz_app.worker.feed import Feed

_SIZE, _TITLE_BAR = QSize(1440, 900), QSize(0, 36)


class Window(QMainWindow):
    def __init__(self, storage: Storage, collector: Collector) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self._storage, self._stored = storage, storage.preferences()
        self._preferences, problem = self._stored.values, self._stored.problem
        self.theme = Theme()
        self.dispatcher = Dispatcher(storage, collector, self)
        self.source = RunSource(self.dispatcher, self)
        self.playback = self.source.playback
        self.comparison, race = (Comparison(self.dispatcher, storage, self) for _ in range(2))
        self.what_if = WhatIf(self, self.source, self.comparison, self.dispatcher)
        self.form, self.banner = SetupForm(), Banner()
        self.step_page = StepPage(
            self, self.source, Bookmarks(self._preferences.bookmarks, self._remember), race
        )
        self.stepper = self.step_page.stepper
        self.notices = Notices(self.step_page, self.source, self.form, self.banner)
        self.pages = Pages(
            {
                STEP: lambda: self.step_page,
                LANES: self._lanes_page,
                SWEEP: partial(sweep_page, self, storage),
                AUDIT: partial(audit_page, self),
                LESSONS: partial(lessons_page, self, self._preferences),
            }
        )
        self.plain_path = PlainPath(self)
        self._fill_menus()
        self._lay_out()
        self._connect()
        self._restore()
        if problem:
            self.banner.show_warning(problem)

    def settings(self) -> Settings:
        self._remember()
        return self.form.settings()

    def frame(self) -> Frame | None:
        return self.playback.frame()

    def perform(
        self,
        lanes: Sequence[Settings],
        work: Work,
        receive: Callable[[Any], None],
        finished: Callable[[], None],
    ) -> None:
        self.dispatcher.perform(lanes, work, receive, finished)

    def step_through(self, settings: Settings, caveat: str | None = None, goal: Goal | None = None) -> None:
        self.attempt(partial(self.source.start, settings, caveat=caveat, goal=goal))

    def attempt(self, action: Callable[[], object]) -> None:
        self.banner.clear_error()
        try:
            action()
        except SpecvizError as error:
            self.show_error(str(error))

    def show_error(self, message: str) -> None:
        self.banner.show_error(message)

    def ask_to_open(self, title: str, filters: str) -> Path | None:
        return self.files.ask_to_open(title, filters)

    def ask_to_save(self, title: str, name: str, filters: str, own: Path | None = None) -> Path | None:
        """`own` is the file that is being saved again, the one input that may be replaced."""
        from specviz.engine import input_files

        if path := self.files.ask_to_save(title, name, filters):
            inputs = [file for page in self.pages.built.values() for file in page.inputs()]
            inputs += input_files([self.form.settings(strict=False)])
            try:
                check_not_an_input(path, (file for file in inputs if file != own))
                Claim(path).release()
            except SpecvizError as error:
                self.show_error(str(error))
                return None
        return path

    def _fill_menus(self) -> None:
        bar = self.menuBar()
        file, run, view, help_menu = (bar.addMenu(name) for name in ("&File", "&Run", "&View", "&Help"))
        self.files = FileMenu(self._storage, file, self, self._show_file, partial(self.attempt, self._save))
        self.exports = ExportMenu(
            file,
            self,
            frame=lambda: self.pages.current.frame(),
            detail=lambda: self._preferences.detail,
            theme=lambda: self.theme,
            page=lambda: self.pages.current,
            ask_to_save=self.ask_to_save,
            logits=self.stepper.logits.isChecked,
            lesson=lambda: self.pages.current.lesson_on_show(),
        )
        file.addSeparator()
        add_action(file, "Load a p&lugin…", self._ask_for_plugin)
        add_action(file, "Reload the pl&ugins", partial(self.load_plugins, None), "Ctrl+Shift+R")
        file.addSeparator()
        add_action(file, "&Quit", QApplication.closeAllWindows, "Ctrl+Q")
        add_action(run, "Set up a new r&un…", self._edit_settings, "Ctrl+L")
        add_action(run, "Start a &new run", self._start, "Ctrl+Return")
        add_action(run, "&Measure the cost of a pass…", self.step_page.measure)
        add_action(run, "&Copy this run's settings to the form", self._reuse_settings)
        self.transport = Transport(run)
        self.view = ViewMenu(view, self, self.pages, self.stepper, self._preferences)
        add_action(help_menu, "The opening &race", self._show_opening)
        add_action(help_menu, "&Lessons", partial(self.pages.open, LESSONS))
        add_action(help_menu, "&How to read this window", partial(show_guide, self), "F1")
        # A hidden menu bar's keys do nothing, and presenting hides it.
        self.addActions([a for menu in bar.findChildren(QMenu) for a in menu.actions() if a.shortcuts()])

    def _lay_out(self) -> None:
        self.form.add_transport(self.transport)
        centre = QWidget()
        self.setCentralWidget(centre)
        column = QVBoxLayout(centre)
        column.setContentsMargins(8, 3, 8, 2)
        column.setSpacing(6)
        if self.menuBar().isNativeMenuBar():
            column.addWidget(self.pages.tabs)
        else:
            self.menuBar().setCornerWidget(self.pages.tabs)
        column.addWidget(self.form)
        column.addWidget(self.banner)
        column.addWidget(self.pages, 1)

    def _connect(self) -> None:
        dispatcher, banner, opening = self.dispatcher, self.banner, self.step_page.opening
        self.form.submitted.connect(self._start)
        self.form.detail.clicked.connect(self.view.detail.trigger)
        self.stepper.what_if.clicked.connect(lambda: self.what_if.ask(self.theme))
        self.what_if.branched.connect(partial(self.notices.branched, partial(self.pages.open, LANES)))
        opening.lessons.clicked.connect(partial(self.pages.open, LESSONS))
        opening.own.clicked.connect(self._edit_settings)
        dispatcher.working.connect(banner.show_progress)
        dispatcher.download_needed.connect(banner.ask_download)
        dispatcher.settled.connect(banner.settle)
        dispatcher.warned.connect(banner.show_warning)
        banner.download_allowed.connect(dispatcher.allow_download)
        banner.cancelled.connect(lambda: dispatcher.cancel_start())
        for failed in (dispatcher.failed, self.files.failed, self.exports.failed):
            failed.connect(banner.show_error)
        for changed in (dispatcher.working, dispatcher.settled, self.pages.commands_changed):
            changed.connect(self._refresh)
        self.exports.exported.connect(lambda path: banner.show_note(f"Exported {path}."))
        for started, name in ((self.source.started, STEP), (self.comparison.started, LANES)):
            started.connect(partial(self.form.summary.setChecked, False))
            started.connect(partial(self.pages.open, name))
        self.transport.pace.currentIndexChanged.connect(self._set_pace)
        self.transport.true_time.toggled.connect(self._set_pace)
        for done in (self.form.folded, *(button.clicked for button in self.transport.buttons.values())):
            # A text field would take the arrow keys for itself.
            done.connect(lambda: self.pages.current.setFocus())
        self.pages.switched.connect(self._arrange)
        self.view.changed.connect(self._arrange)

    def _restore(self) -> None:
        preferences, pace = self._preferences, self.transport.pace
        self.form.show_settings(untrusting(preferences.settings or default_settings()))
        self.files.folder = preferences.folder
        pace.setCurrentIndex(index if (index := pace.findData(preferences.pace)) >= 0 else pace.findData(1.0))
        self.transport.true_time.setChecked(preferences.true_time)
        self._set_pace()
        self.stepper.logits.setChecked(preferences.logits)
        if not self.restoreGeometry(preferences.geometry):
            self.resize((self.screen().availableSize() - _TITLE_BAR).boundedTo(_SIZE))
        self._arrange()
        self.source.open_example()
        self.step_page.show_opening(STEP not in preferences.left_off)
        for name in dict.fromkeys([STEP, preferences.page]):
            if name in self.pages.names:
                page = self.pages.open(name)
                # A file that has since gone is no reason for a message.
                with contextlib.suppress(SpecvizError):
                    if place := preferences.left_off.get(name):
                        page.resume(place)

    def _remember(self) -> None:
        preferences = self._preferences
        preferences.settings = untrusting(self.form.settings(strict=False))
        preferences.folder = self.files.folder
        preferences.pace = self.transport.pace.currentData()
        preferences.true_time = self.transport.true_time.isChecked()
        preferences.logits = self.stepper.logits.isChecked()
        preferences.page = self.pages.names[self.pages.tabs.currentIndex()]
        # A page that was never opened keeps its place.
        places = preferences.left_off | {name: page.left_off() for name, page in self.pages.built.items()}
        preferences.left_off = {name: place for name, place in places.items() if place}
        if not self.view.presenting.on:
            preferences.geometry = bytes(self.saveGeometry().data())
        # An unwritable home folder must not stop a run or a close; autosave reports it.
        with contextlib.suppress(SpecvizError):
            self._stored.save()

    def _lanes_page(self) -> Page:
        page = LanesPage(self, self.comparison, self._preferences)
        page.lane_chosen.connect(self._step_lane)
        return page

    def _step_lane(self, feed: Feed, cursor: int) -> None:
        self.source.show(feed)
        self.playback.jump(cursor)
        self.pages.open(STEP)

    def load_plugins(self, paths: Sequence[Path] | None) -> None:
        """None reloads those that have changed. The models stay as they are."""

        def load() -> None:
            load_plugins(plugin_files() if paths is None else paths)
            self.form.rule.choose(self.form.rule.name)
            self.form.draft.choose(self.form.draft.model_name)
            names = ", ".join(dict.fromkeys(registered)) or "none"
            self.banner.show_note(f"Plugins, as their files now stand: {names}. The next run uses them.")

        self.attempt(load)

    def _ask_for_plugin(self) -> None:
        if path := self.ask_to_open("Load a plugin (it runs with your rights)", "Python files (*.py)"):
            self.load_plugins([path])

    def _show_opening(self) -> None:
        self.pages.open(STEP)
        self.step_page.show_opening()

    def _show_file(self, path: Path) -> None:
        from specviz.sweep.document import is_sweep

        if path.suffix.lower() == ".toml":
            self.pages.open(LESSONS).open(path)
        elif is_sweep(path):
            self.pages.page(SWEEP).open(path)
            self.pages.open(SWEEP)
        elif isinstance(content := read_any(path), RawTrace):
            self.source.open(path, content)
            self.pages.open(STEP)
        else:
            self.comparison.open(path, content)
            self.pages.open(LANES)
        if not self.dispatcher.starting:
            self.banner.hide()

    def _save(self) -> None:
        page = self.pages.current
        if path := self.ask_to_save(
            f"Save the {page.noun}", page.noun + SUFFIX, f"{RUNS};;All files (*)", page.own_file()
        ):
            page.save(path)

    def _edit_settings(self) -> None:
        if "prompt" not in self.pages.current.form_fields:
            self.pages.open(STEP)
            self.step_page.show_opening(False)
        self.form.unfold()

    def _start(self) -> None:
        self.dispatcher.cancel_start()
        self.attempt(self.pages.current.start)

    def _set_pace(self) -> None:
        for pacer in (self.playback, self.comparison):
            pacer.pace, pacer.true_time = (
                self.transport.pace.currentData(),
                self.transport.true_time.isChecked(),
            )

    def _reuse_settings(self) -> None:
        if feed := self.source.feed:
            self.form.show_settings(feed.settings or feed.replay.header.settings)
            self._edit_settings()

    def _arrange(self) -> None:
        presenting, page = self.view.presenting, self.pages.current
        self.menuBar().setVisible(not presenting.on)
        self.pages.tabs.setVisible(not presenting.on)
        self.form.show_fields(frozenset() if presenting.on else page.form_fields)
        self.form.detail.setChecked(self._preferences.detail)
        self.pages.set_presenting(presenting.on)
        self.step_page.show_views(presenting.shown, detail=self._preferences.detail)
        for button in self.findChildren(QPushButton):
            # Space is Play everywhere, so Enter presses the button that has the focus.
            button.setAutoDefault(button.autoDefault() or button.window() is self)
        self._apply_theme()
        self._refresh()

    def _apply_theme(self) -> None:
        theme = self.view.theme()
        if not self.styleSheet() or theme.dark != self.theme.dark:
            QApplication.setPalette(theme.palette())
            self.setStyleSheet(theme.style_sheet())
            self.banner.set_theme(theme)
        if theme != self.theme:
            self.theme = theme
            self.pages.set_theme(theme)
            self.notices.set_theme(theme)

    def _refresh(self) -> None:
        page, commands = self.pages.current, dict(self.pages.current.commands())
        live = self.dispatcher.starting or self.playback.live or self.comparison.live
        if self.dispatcher.starting:
            commands["stop"] = self.dispatcher.cancel_start
        self.transport.offer(commands, moving=page.moving, every=self._preferences.detail, live=live)
        self.files.save.setEnabled(bool(page.noun))
        self.form.show_summary(page.summary())
        self.setWindowTitle(f"{page.title()} – specviz")

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._apply_theme()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]:
            event.acceptProposedAction()
            self.files.open(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        self._remember()
        self.shut_down()
        super().closeEvent(event)

    def shut_down(self) -> None:
        self.playback.pause()
        self.comparison.shut_down()
        self.exports.cancel()
        for page in self.pages.built.values():
            page.close()
        self.dispatcher.shut_down()
