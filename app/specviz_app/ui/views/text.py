"""The text so far, each token marked by its fate. It scrolls, and can be selected and copied."""

from math import ceil

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import (
    QClipboard,
    QContextMenuEvent,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QMenu

from specviz.replay.frame import Frame
from specviz.replay.prose.wording import visible
from specviz.scene.core.canvas import Scene
from specviz.scene.core.colours import FATE_NAMES
from specviz.scene.core.motion import still
from specviz.scene.text import MARKED_LINE
from specviz.scene.whole_text import Caret, Selection, WholeText
from specviz_app.ui.views.painter import measure_at, paint_scene
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Legend, Line, Panel, panel_title

_LEAST_MARGIN = 8
_PROMPT_CHARACTERS = 500


class TokenText(QAbstractScrollArea):
    picked = Signal(object)
    """Gives the `Place` of the token that was clicked."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Generated text")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setCursor(Qt.CursorShape.IBeamCursor)
        self.whole: WholeText | None = None
        self._frame: Frame | None = None
        self._theme = Theme()
        # The selection runs from where the mouse was pressed to where it has been dragged.
        self._anchor = self._caret = Caret(0, 0)

    def show_frame(self, frame: Frame, theme: Theme) -> None:
        new_run = self._frame is None or frame.replay is not self._frame.replay
        new_scale = theme.scale != self._theme.scale
        self._frame = frame
        self._theme = theme
        if new_run:
            self._select(Caret(0, 0), Caret(0, 0))
        if self.whole is None or new_run or new_scale:
            self.setMinimumHeight(theme.px(MARKED_LINE) + _LEAST_MARGIN)
            self._lay_out()
            self._fit_scroll_bar(to_end=True)
        elif rewritten := self.whole.follow(frame):
            self._select(min(self._anchor, rewritten), min(self._caret, rewritten))
            self._fit_scroll_bar(to_end=True)
        self.viewport().update()

    @property
    def scene(self) -> Scene:
        """The lines in view. Their y counts from the top of the text, however far it is scrolled."""
        if self.whole is None:
            return {}
        _, top = self._in_text(QPointF(0, 0))
        return self.whole.scene(top, self.viewport().height() / self._theme.scale, self.selection)

    @property
    def selection(self) -> Selection | None:
        if self._anchor == self._caret:
            return None
        return min(self._anchor, self._caret), max(self._anchor, self._caret)

    def select_all(self) -> None:
        if self.whole:
            self._select(*self.whole.everything)

    def copy(self, mode: QClipboard.Mode = QClipboard.Mode.Clipboard) -> None:
        if self.whole and self.selection:
            QGuiApplication.clipboard().setText(self.whole.copied_text(self.selection), mode)

    def _select(self, anchor: Caret, caret: Caret) -> None:
        self._anchor, self._caret = anchor, caret
        self.viewport().update()

    def _lay_out(self) -> None:
        if self._frame:
            scale = self._theme.scale
            self.whole = WholeText(self._frame, self.viewport().width() / scale, measure_at(scale))

    def _fit_scroll_bar(self, *, to_end: bool) -> None:
        if self.whole is None:
            return
        bar = self.verticalScrollBar()
        bar.setSingleStep(self._theme.px(MARKED_LINE))
        bar.setPageStep(self.viewport().height())
        bar.setMaximum(max(0, ceil(self.whole.height * self._theme.scale) - self.viewport().height()))
        if to_end:
            bar.setValue(bar.maximum())
        self._describe()

    def _describe(self) -> None:
        """A screen reader gets the lines in view."""
        if self.whole:
            _, top = self._in_text(QPointF(0, 0))
            _, bottom = self._in_text(QPointF(0, self.viewport().height()))
            self.setAccessibleDescription(self.whole.shown_lines(top, bottom))

    def _in_text(self, point: QPointF) -> tuple[float, float]:
        """Converts a point of the viewport to the scene's units."""
        scale = self._theme.scale
        return point.x() / scale, (point.y() + self.verticalScrollBar().value()) / scale

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.translate(0, -self.verticalScrollBar().value())
            paint_scene(painter, still(self.scene), self._theme)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._describe()
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        at_end = self.verticalScrollBar().value() == self.verticalScrollBar().maximum()
        if self.whole and self.whole.width != self.viewport().width() / self._theme.scale:
            self._lay_out()
        self._fit_scroll_bar(to_end=at_end)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.whole and event.button() == Qt.MouseButton.LeftButton:
            caret = self.whole.caret_at(*self._in_text(event.position()))
            extending = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._select(self._anchor if extending else caret, caret)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.whole and event.buttons() & Qt.MouseButton.LeftButton:
            # Dragging past the top or the bottom scrolls that way.
            y = round(event.position().y())
            beyond = y - max(0, min(y, self.viewport().height()))
            self.verticalScrollBar().setValue(self.verticalScrollBar().value() + beyond)
            self._select(self._anchor, self.whole.caret_at(*self._in_text(event.position())))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.whole and (word := self.whole.word_at(*self._in_text(event.position()))):
            self._select(*word)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.whole is None or event.button() != Qt.MouseButton.LeftButton:
            return
        if self.selection:
            # On Linux, the middle button pastes what was last selected.
            self.copy(QClipboard.Mode.Selection)
        elif token := self.whole.token_at(*self._in_text(event.position())):
            self.picked.emit(token.place)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.SelectAll):
            self.select_all()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("&Copy", lambda: self.copy()).setEnabled(self.selection is not None)
        menu.addAction("Select &All", self.select_all)
        menu.popup(event.globalPos())


class TextPanel(Panel):
    def __init__(self) -> None:
        super().__init__("Text")
        self.text = TokenText()
        self._prompt = Line(size=13, role="muted")
        self._legend = Legend()
        self.header.addWidget(self.title)
        self.header.addWidget(self._prompt, 1)
        self.header.addWidget(self._legend)
        self.body.addWidget(self.text, 1)

    def show_frame(self, frame: Frame, theme: Theme) -> None:
        header = frame.replay.header
        prompt = visible(header.settings.prompt[:_PROMPT_CHARACTERS], spaces=False)
        self.title.show_text(panel_title("TEXT", frame), theme)
        self._prompt.show_text(f"in answer to “{prompt}”" if header.chat else "continuing the prompt", theme)
        self._legend.show_entries(_legend(frame), theme)
        self.text.show_frame(frame, theme)


def _legend(frame: Frame) -> list[tuple[str, str]]:
    header = frame.replay.header
    entries = []
    if header.draft:
        for fate in ("pending", "accepted", "rejected", "unjudged", "correction", "bonus"):
            entries.append((fate, FATE_NAMES[fate]))
    if "draft" not in header.caches or any(token.fate == "plain" for token in frame.tail):
        entries.append(("plain", "target alone"))
    if frame.replay.shifted:
        entries.append(("shift", "moved from p"))
    return entries
