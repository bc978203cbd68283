"""The tabs. A page is built when it is first asked for, so the window opens quickly."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QStackedWidget, QTabBar

from specviz_app.ui.page import Host, Page
from specviz_app.ui.preferences import Preferences
from specviz_app.ui.storage import Storage
from specviz_app.ui.views.theme import Theme

STEP, LANES, SWEEP, AUDIT, LESSONS = "Step", "Side by side", "Sweep", "Audit", "Lessons"
_TIPS = {
    STEP: "One run, a pass at a time",
    LANES: "Several drafts on one prompt",
    SWEEP: "Which draft and k to deploy",
    AUDIT: "Does a rule change the output?",
    LESSONS: "New to speculative decoding? Start here",
}


def sweep_page(host: Host, storage: Storage) -> Page:
    from specviz_app.tabs.sweep.page import SweepPage

    return SweepPage(host, storage)


def audit_page(host: Host) -> Page:
    from specviz_app.tabs.audit.page import AuditPage

    return AuditPage(host)


def lessons_page(host: Host, preferences: Preferences) -> Page:
    from specviz_app.tabs.lessons.page import LessonsPage

    return LessonsPage(host, preferences.lessons, preferences.left_off.get(LESSONS))


class Pages(QStackedWidget):
    switched = Signal()
    commands_changed = Signal()

    def __init__(self, makers: Mapping[str, Callable[[], Page]]) -> None:
        super().__init__()
        self.built: dict[str, Page] = {}
        self._makers = makers
        self._theme = Theme()
        self._presenting = False
        self.tabs = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.tabs.setObjectName("tabs")
        self.tabs.setAccessibleName("Pages")
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for index, name in enumerate(makers):
            self.tabs.addTab(name)
            self.tabs.setTabToolTip(index, f"{_TIPS[name]} (Ctrl+{index + 1})")
        self.tabs.currentChanged.connect(lambda index: self.open(self.tabs.tabText(index)))
        self.current = self.page(STEP)

    @property
    def names(self) -> list[str]:
        return list(self._makers)

    def page(self, name: str) -> Page:
        """Returns a page without showing it. It is built if it does not exist yet."""
        if name not in self.built:
            page = self._makers[name]()
            self.built[name] = page
            page.setAccessibleName(page.accessibleName() or name)
            page.set_theme(self._theme)
            page.set_presenting(self._presenting)
            page.commands_changed.connect(self.commands_changed)
            page.rearranged.connect(self.switched)
            self.addWidget(page)
        return self.built[name]

    def open(self, name: str) -> Page:
        page = self.page(name)
        if page is not self.current:
            self.current = page
            self.setCurrentWidget(page)
            self.tabs.setCurrentIndex(self.names.index(name))
            self.switched.emit()
            if page.theme != self._theme:
                page.set_theme(self._theme)
        page.setFocus()
        return page

    def set_theme(self, theme: Theme) -> None:
        """The other pages get it when they are next shown."""
        self._theme = theme
        self.current.set_theme(theme)

    def set_presenting(self, on: bool) -> None:
        self._presenting = on
        for page in self.built.values():
            page.set_presenting(on)

    def minimumSizeHint(self) -> QSize:
        # A page's parts grow with the window, and must not then keep it from shrinking.
        return QSize(640, 360)
