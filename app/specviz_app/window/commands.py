"""What the window's menus and buttons do, where that takes more than one of its parts."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QDialog, QTextBrowser, QVBoxLayout

from specviz import __version__
from specviz.errors import SpecvizError
from specviz.plugins.loading import load_plugins, plugin_files
from specviz.plugins.registry import registered
from specviz.trace.claims import Claim, check_not_an_input
from specviz.trace.comparisons import read_any
from specviz.trace.files import SUFFIX
from specviz.trace.header import RawTrace
from specviz_app.window.files import RUNS
from specviz_app.window.pages import LANES, LESSONS, STEP, SWEEP
from specviz_app.worker.feed import Feed
from specviz_resources import GUIDE

if TYPE_CHECKING:
    from specviz_app.window.window import Window


class Commands(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window

    def show_file(self, path: Path) -> None:
        """Opens a lesson, a sweep, a run or a comparison, in its own tab."""
        from specviz.sweep.files.saved import is_sweep

        window = self._window
        if path.suffix.lower() == ".toml":
            window.pages.open(LESSONS).open(path)
        elif is_sweep(path):
            window.pages.page(SWEEP).open(path)
            window.pages.open(SWEEP)
        elif isinstance(content := read_any(path), RawTrace):
            window.source.open(path, content)
            window.pages.open(STEP)
        else:
            window.comparison.open(path, content)
            window.pages.open(LANES)
        if not window.dispatcher.starting:
            window.banner.hide()

    def save(self) -> None:
        page = self._window.pages.current
        filters = f"{RUNS};;All files (*)"
        path = self.ask_to_save(f"Save the {page.noun}", page.noun + SUFFIX, filters, own=page.own_file())
        if path:
            page.save(path)

    def ask_to_save(self, title: str, name: str, filters: str, own: Path | None = None) -> Path | None:
        """Refuses a file that is being written, and any input except `own`, the one being saved again."""
        from specviz.outputs import input_files

        window = self._window
        path = window.files.ask_to_save(title, name, filters)
        if path is None:
            return None
        inputs = [file for page in window.pages.built.values() for file in page.inputs()]
        inputs += input_files([window.form.settings(strict=False)])
        try:
            check_not_an_input(path, (file for file in inputs if file != own))
            Claim(path).release()
        except SpecvizError as error:
            window.show_error(str(error))
            return None
        return path

    def ask_for_plugin(self) -> None:
        path = self._window.ask_to_open("Load a plugin (it runs with your rights)", "Python files (*.py)")
        if path:
            self.load_plugins([path])

    def reload_plugins(self) -> None:
        """Reloads those whose files have changed. The models stay as they are."""
        self.load_plugins(plugin_files())

    def load_plugins(self, paths: Sequence[Path]) -> None:
        window = self._window

        def load() -> None:
            load_plugins(paths)
            # Choosing again fills each list anew.
            window.form.rule.choose(window.form.rule.name)
            window.form.draft.choose(window.form.draft.model_name)
            names = ", ".join(dict.fromkeys(registered)) or "none"
            window.banner.show_note(f"Plugins, as their files now stand: {names}. The next run uses them.")

        window.attempt(load)

    def start(self) -> None:
        self._window.dispatcher.cancel_start()
        self._window.attempt(self._window.pages.current.start)

    def edit_settings(self) -> None:
        window = self._window
        if "prompt" not in window.pages.current.form_fields:
            window.pages.open(STEP)
            window.step_page.show_opening(False)
        window.form.unfold()

    def reuse_settings(self) -> None:
        feed = self._window.source.feed
        if feed:
            self._window.form.show_settings(feed.settings or feed.replay.header.settings)
            self.edit_settings()

    def step_through_lane(self, feed: Feed, cursor: int) -> None:
        self._window.source.show(feed)
        self._window.playback.jump(cursor)
        self._window.pages.open(STEP)

    def show_opening(self) -> None:
        self._window.pages.open(STEP)
        self._window.step_page.show_opening()

    def show_guide(self) -> None:
        dialog = QDialog(self._window)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle(f"How to read specviz {__version__}")
        dialog.resize(720, 600)
        page = QTextBrowser()
        page.setMarkdown(GUIDE.read_text(encoding="utf-8"))
        QVBoxLayout(dialog).addWidget(page)
        dialog.show()
