"""One strip for progress, questions and errors, so that none of them blocks the window."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QProgressBar, QPushButton, QSizePolicy

from specviz.progress import Progress, size_text
from specviz_app.ui.views.theme import Theme


class Banner(QFrame):
    download_allowed = Signal()
    cancelled = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.label = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.bar = QProgressBar(textVisible=False, maximum=1000)
        self.bar.setAccessibleName("Progress")
        self.bar.setFixedWidth(240)
        self.download = QPushButton()
        self.download.setProperty("primary", True)
        self.cancel, self.dismiss = QPushButton("Cancel"), QPushButton("Dismiss")
        self.download.clicked.connect(self.download_allowed)
        self.cancel.clicked.connect(self.cancelled)
        self.dismiss.clicked.connect(self.hide)
        self.offer = QPushButton()
        self.offer.clicked.connect(lambda: self._action())
        self._action: Callable[[], object] = lambda: None
        self._extras = (self.bar, self.download, self.offer, self.cancel, self.dismiss)
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 3, 4, 3)
        row.addWidget(self.label, 1)
        for extra in self._extras:
            row.addWidget(extra)
        self._theme, self._role = Theme(), "target"
        self.hide()

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        fill, line = theme.tint(self._role, 0.15).name(), theme.colour(self._role).name()
        style = f"#banner {{ background: {fill}; border: 1px solid {line}; border-radius: 8px; }}"
        if style != self.styleSheet():
            self.setStyleSheet(style)

    def show_progress(self, progress: Progress) -> None:
        self.bar.setValue(1000 * progress.done // max(1, progress.total))
        self._show("target", progress.message, self.cancel, *([self.bar] if progress.total else []))

    def ask_download(self, sizes: dict[str, int]) -> None:
        models = " and ".join(f"{name} ({size_text(size)})" for name, size in sizes.items())
        self.download.setText(f"Download {size_text(sum(sizes.values()))}")
        self._show("target", f"This run needs a one-time download of {models}.", self.download, self.cancel)

    def settle(self) -> None:
        """The work is over. A message about it stays."""
        if self._role == "target":
            self.hide()

    def show_error(self, message: str) -> None:
        self._show("rejected", f"✕  {message}", self.dismiss)

    def clear_error(self) -> None:
        if self._role == "rejected":
            self.hide()

    def add_offer(self, text: str, action: Callable[[], object]) -> None:
        """A button beside the message on show."""
        self._action = action
        self.offer.setText(text)
        self.offer.show()

    def show_note(self, message: str) -> None:
        self._show("accepted", f"✓  {message}", self.dismiss)

    def show_warning(self, message: str) -> None:
        """It joins any that is on show."""
        earlier = self.label.text().split("\n") if self._role == "draft" and not self.isHidden() else []
        offered = [self.offer] * bool(earlier and not self.offer.isHidden())
        self._show(
            "draft", "\n".join(dict.fromkeys([*earlier[-2:], f"⚠  {message}"])), self.dismiss, *offered
        )

    def _show(self, role: str, text: str, *extras: object) -> None:
        self._role = role
        self.set_theme(self._theme)
        self.label.setText(text)
        for extra in self._extras:
            extra.setVisible(extra in extras)
        self.show()
