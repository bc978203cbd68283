"""The window's own views under the run's caption, laid out off screen."""

import html
from math import ceil

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt
from PySide6.QtGui import QFontMetricsF
from PySide6.QtWidgets import QAbstractButton, QAbstractScrollArea, QHBoxLayout, QVBoxLayout, QWidget

from specviz.replay.export.request import Request, caption, description, warnings
from specviz.replay.frame import Frame, frame_at
from specviz.replay.prose.wording import visible
from specviz.replay.replay import Replay
from specviz_app.step.status import StatusBar
from specviz_app.views.probabilities import ProbabilitiesPanel
from specviz_app.views.round import RoundPanel
from specviz_app.views.text import TextPanel
from specviz_app.views.theme import Theme
from specviz_app.views.timeline import TimelinePanel
from specviz_app.views.widgets import Paragraph

_WIDTHS = {"all": 1280, "text": 1000, "round": 880, "probabilities": 480, "timeline": 1280}
_CAPTION_SIZE, _MIDDLE_HEIGHT, _TIMELINE_HEIGHT = 14, 430, 136
_MOST_TEXT_HEIGHT = {"all": 240, "text": 1200}


class _PaintWatch(QObject):
    def __init__(self, sheet: QWidget) -> None:
        super().__init__(sheet)
        self._sheet = sheet
        self._heard: set[QObject] = set()

    def due(self, widgets: set[QWidget]) -> set[QWidget]:
        """Those that wait to be repainted. They are not: nobody would see it."""
        self._heard.clear()
        for widget in widgets:
            widget.installEventFilter(self)
        QCoreApplication.sendPostedEvents(self._sheet, QEvent.Type.UpdateRequest)
        for widget in widgets:
            widget.removeEventFilter(self)
        return widgets & self._heard

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint:
            self._heard.add(watched)
        return event.type() == QEvent.Type.Paint


class Sheet(QWidget):
    """It has one size for all the steps of a request, whatever the size of the window."""

    def __init__(self, replay: Replay, request: Request) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.theme = Theme(dark=request.dark, motion=False)
        self._replay, self._request, self._last = replay, request, len(replay.events)
        longest = f"{caption(replay.header)} · step {self._last} of {self._last}"
        length = QFontMetricsF(self.theme.font(_CAPTION_SIZE, bold=True)).horizontalAdvance(longest)
        self._caption = Paragraph(size=_CAPTION_SIZE, lines=min(4, ceil(length / _WIDTHS[request.view])))
        self._views: list[TextPanel | RoundPanel | ProbabilitiesPanel | TimelinePanel | StatusBar] = []
        self._lay_out(request.view)
        self._dress()
        self.resize(_WIDTHS[request.view], self.sizeHint().height())
        self._show_step(request.steps[-1])
        self.show()
        self._fit()
        self._watch = _PaintWatch(self)
        self.changed: set[QWidget] = set()
        """The widgets that the latest step changed."""

    def advance(self, step: int) -> Frame:
        frame, widgets = self._show_step(step), {self, *self.findChildren(QWidget)}
        changed = self._watch.due(widgets)
        # The caption changes at every step. If it went unheard, this platform skips hidden windows.
        self.changed = changed if self._caption in changed else widgets
        return frame

    def _show_step(self, step: int) -> Frame:
        header = self._replay.header
        frame = frame_at(self._replay, step, self._request.selection)
        alarm, muted = self.theme.ink("rejected").name(), self.theme.ink("muted").name()
        parts = [
            *(f'<b style="color: {alarm}">{warning}</b>' for warning in warnings(header)),
            html.escape(visible(description(header), spaces=False)),
            f'<span style="color: {muted}">step {step} of {self._last}</span>',
        ]
        self._caption.show_html(" · ".join(parts), self.theme)
        for view in self._views:
            view.show_frame(frame, self.theme)
            if isinstance(view, TimelinePanel) and frame.speed is None:
                # In its place is a hint on how to zoom.
                view.explanation.show_text("Width is compute time.", self.theme)
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        return frame

    def _lay_out(self, view: str) -> None:
        column, middle = QVBoxLayout(self), QHBoxLayout()
        column.setContentsMargins(8, 8, 8, 6)
        column.setSpacing(6)
        column.setSizeConstraint(QVBoxLayout.SizeConstraint.SetNoConstraint)
        column.addWidget(self._caption)
        if view in ("all", "text"):
            self._views.append(TextPanel())
            column.addWidget(self._views[-1])
        column.addLayout(middle)
        for name, kind, share in (("round", RoundPanel, 27), ("probabilities", ProbabilitiesPanel, 13)):
            if view in ("all", name):
                self._views.append(kind())
                self._views[-1].setFixedHeight(_MIDDLE_HEIGHT)
                middle.addWidget(self._views[-1], share)
        if view in ("all", "timeline"):
            self._views.append(TimelinePanel())
            self._views[-1].setFixedHeight(_TIMELINE_HEIGHT)
            column.addWidget(self._views[-1])
        if view == "all":
            self._views.append(StatusBar())
            column.addWidget(self._views[-1])
        for panel in self.findChildren(ProbabilitiesPanel):
            panel.logits.setChecked(self._request.logits)

    def _dress(self) -> None:
        """Take the theme, and leave out whatever only works under a mouse."""
        palette = self.theme.palette()
        self.setStyleSheet(self.theme.style_sheet())
        # A style sheet stops a palette from reaching the children.
        for widget in (self, *self.findChildren(QWidget)):
            widget.setPalette(palette)
            if isinstance(widget, QAbstractButton):
                widget.hide()
            elif isinstance(widget, QAbstractScrollArea):
                widget.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def _fit(self) -> None:
        """Nobody can scroll a picture, so make room for the longest text and the tallest round."""
        steps = self._request.steps
        for panel in self.findChildren(TextPanel):
            # Within a round the guesses are on show, so the text is longest just before one of them ends.
            heights = []
            for step in steps[-70:]:
                panel.show_frame(frame_at(self._replay, step), self.theme)
                heights.append(int(panel.text.document().size().height()))
            panel.text.setFixedHeight(min(max(*heights, 34) + 8, _MOST_TEXT_HEIGHT[self._request.view]))
        for rounds in self.findChildren(RoundPanel):
            ends = {span.end for span in self._replay.rounds if span.end in steps}
            widest = max({steps[0], steps[-1], *ends}, key=self._columns)
            self._show_step(widest)
            area = rounds.diagram.parentWidget()
            assert area
            height = rounds.height() + max(0, rounds.diagram.minimumHeight() - area.height())
            for beside in (rounds, *self.findChildren(ProbabilitiesPanel)):
                beside.setFixedHeight(height)
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        self.resize(self.width(), self.sizeHint().height())

    def _columns(self, step: int) -> int:
        return len(frame_at(self._replay, step).round.columns)
