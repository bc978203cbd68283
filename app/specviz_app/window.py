"""The main window. It lays out the parts and connects them."""

import contextlib
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import (
    QActionGroup,
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QGuiApplication,
    QResizeEvent,
)
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QPushButton, QVBoxLayout, QWidget

from specviz.errors import SpecvizError
from specviz.replay.costs import PassCosts
from specviz.replay.wording import describe_run
from specviz_app.collector import Collector
from specviz_app.controls.banner import Banner
from specviz_app.controls.files import FileMenu
from specviz_app.controls.guide import show_guide
from specviz_app.controls.setup import SetupForm
from specviz_app.controls.transport import Transport, add_action
from specviz_app.presets import default_settings
from specviz_app.session import Session
from specviz_app.storage import Storage
from specviz_app.theme import Theme
from specviz_app.views.costs import CostsDialog
from specviz_app.views.status import StatusBar
from specviz_app.views.stepper import Stepper
from specviz_app.views.widgets import Line
from specviz_resources import FIRST_RECORDING


class Window(QMainWindow):
    def __init__(self, storage: Storage, collector: Collector) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self._storage = storage
        self._preferences, problem = storage.load_preferences()
        self.theme = Theme()
        self.session = Session(storage, collector, self)
        self.playback = self.session.playback
        file_menu, run_menu, view_menu = (self.menuBar().addMenu(name) for name in ("&File", "&Run", "&View"))
        add_action(run_menu, "Start a &new run", self._start, "Ctrl+Return")
        add_action(run_menu, "&Measure the cost of a pass…", partial(self._start, measure=True))
        add_action(run_menu, "&Copy this run's settings to the form", self._reuse_settings)

        self.files = FileMenu(self.session, storage, file_menu, self)
        self.form = SetupForm()
        self.transport = Transport(self.session, run_menu)
        self.banner = Banner()
        self.stepper = Stepper()
        self.status = StatusBar()
        self.caption = Line(size=12, role="muted", stretches=True)
        self.costs: CostsDialog | None = None
        self._lay_out()
        self._connect()
        self._fill_menus(file_menu, view_menu)
        self._restore()
        self.session.open(FIRST_RECORDING)
        self.stepper.round.diagram.setFocus()
        if problem:
            self.banner.show_warning(problem)

    def _lay_out(self) -> None:
        self.form.bottom_row.addWidget(self.transport)
        self.stepper.round.header.insertWidget(1, self.caption, 1)
        self.setStatusBar(self.status)
        centre = QWidget()
        self.setCentralWidget(centre)
        column = QVBoxLayout(centre)
        column.setContentsMargins(8, 3, 8, 0)
        column.setSpacing(6)
        column.addWidget(self.form)
        column.addWidget(self.banner)
        column.addWidget(self.stepper, 1)
        for button in centre.findChildren(QPushButton):
            # Space is Play everywhere, so Enter presses the button that has the focus.
            button.setAutoDefault(True)

    def _connect(self) -> None:
        session, banner = self.session, self.banner
        self.playback.changed.connect(self._refresh)
        self.stepper.picked.connect(self.playback.select)
        self.stepper.jumped.connect(self.playback.jump)
        self.stepper.probabilities.logits.toggled.connect(self._refresh)
        self.form.submitted.connect(self._start)
        session.working.connect(banner.show_progress)
        session.working.connect(self.transport.refresh)
        session.download_needed.connect(banner.ask_download)
        session.settled.connect(banner.hide)
        session.settled.connect(self.transport.refresh)
        session.measured.connect(self._show_costs)
        self.stepper.timeline.costs_button.clicked.connect(lambda: self._start(measure=True))
        session.failed.connect(banner.show_error)
        session.warned.connect(banner.show_warning)
        # A text field would take the arrow keys for itself.
        for signal in (
            session.started,
            self.files.opened,
            *(b.clicked for b in self.transport.buttons.values()),
        ):
            signal.connect(lambda: self.stepper.round.diagram.setFocus())
        banner.download_allowed.connect(session.allow_download)
        banner.cancelled.connect(session.cancel_start)
        self.files.opened.connect(banner.hide)
        self.files.failed.connect(banner.show_error)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)

    def _fill_menus(self, file_menu: QMenu, view_menu: QMenu) -> None:
        file_menu.addSeparator()
        add_action(file_menu, "&Quit", QApplication.closeAllWindows, "Ctrl+Q")
        group = QActionGroup(self)
        for name, text in (("system", "&System theme"), ("light", "&Light theme"), ("dark", "&Dark theme")):
            action = add_action(view_menu, text, partial(self.choose_theme, name))
            action.setCheckable(True)
            action.setChecked(name == self._preferences.theme)
            group.addAction(action)
        view_menu.addSeparator()
        timeline = self.stepper.timeline.plot
        add_action(view_menu, "Probabilities or &raw logits", self.stepper.probabilities.logits.toggle, "L")
        add_action(view_menu, "Zoom the timeline &in", partial(timeline.zoom, 0.5), "Ctrl++", "Ctrl+=")
        add_action(view_menu, "Zoom the timeline &out", partial(timeline.zoom, 2), "Ctrl+-")
        add_action(view_menu, "Show the &whole run", timeline.fit, "Ctrl+0")
        add_action(
            self.menuBar().addMenu("&Help"), "&How to read this window", partial(show_guide, self), "F1"
        )

    def _restore(self) -> None:
        preferences, pace = self._preferences, self.transport.pace
        self.form.show_settings(preferences.settings or default_settings())
        self.files.folder = preferences.folder
        pace.setCurrentIndex(index if (index := pace.findData(preferences.pace)) >= 0 else pace.findData(1.0))
        self.stepper.probabilities.logits.setChecked(preferences.logits)
        if not self.restoreGeometry(preferences.geometry):
            self.resize(self.screen().availableSize().boundedTo(QSize(1440, 900)))
        self._apply_theme()

    def _remember(self) -> None:
        preferences = self._preferences
        preferences.settings = self.form.settings(strict=False)
        preferences.folder = self.files.folder
        preferences.pace = self.transport.pace.currentData()
        preferences.logits = self.stepper.probabilities.logits.isChecked()
        preferences.geometry = bytes(self.saveGeometry().data())
        # An unwritable home folder must not stop a run or a close; autosave reports it.
        with contextlib.suppress(SpecvizError):
            self._storage.save_preferences(preferences)

    def choose_theme(self, name: str) -> None:
        self._preferences.theme = name
        self._apply_theme()

    def _apply_theme(self) -> None:
        system_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = {"light": False, "dark": True}.get(self._preferences.theme, system_dark)
        self.theme = Theme(dark, self.theme.scale)
        QApplication.setPalette(self.theme.palette())
        self.setStyleSheet(self.theme.style_sheet())
        self.banner.set_theme(self.theme)
        if self.costs and self.costs.costs:
            self.costs.show_costs(self.costs.costs, self.theme)
        self._refresh()

    def _start(self, *, measure: bool = False) -> None:
        self._remember()
        try:
            self.session.start(self.form.settings(), measure=measure)
        except SpecvizError as error:
            self.session.cancel_start()
            self.banner.show_error(str(error))

    def _show_costs(self, costs: PassCosts) -> None:
        self.costs = self.costs or CostsDialog(self)
        self.costs.show_costs(costs, self.theme)
        self.costs.show()

    def _reuse_settings(self) -> None:
        if self.playback.replay:
            self.form.show_settings(self.playback.replay.header.settings)

    def _refresh(self) -> None:
        self.transport.refresh()
        if frame := self.playback.frame():
            path, run = self.session.path, describe_run(frame.replay.header)
            self.setWindowTitle(f"{path.name if path else 'Live run'} – specviz")
            source = "Recording" if path else "Computing…" if self.playback.waiting else "Live"
            self.caption.show_text(f"{source} · {run}", self.theme)
            self.stepper.show_frame(frame, self.theme, in_turns=self.playback.running)
            self.status.show_frame(frame, self.theme)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        scale = max(0.85, min(2.0, int(16 * min(self.width() / 1280, self.height() / 720)) / 16))
        if scale != self.theme.scale:
            self.theme = Theme(self.theme.dark, scale)
            self._refresh()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]:
            event.acceptProposedAction()
            self.files.open(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        self._remember()
        self.session.shut_down()
        super().closeEvent(event)
