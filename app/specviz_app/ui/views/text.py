"""The text so far, each token marked by its fate."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QMimeData, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QFont,
    QMouseEvent,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
)
from PySide6.QtWidgets import QFrame, QTextEdit

from specviz.replay.copies import copied_tokens
from specviz.replay.frame import Frame, token_texts
from specviz.replay.prose.wording import isolated, undirected, visible
from specviz.replay.replay import Place, Replay, Token
from specviz.scene.core.colours import FATE_NAMES, MARKS
from specviz_app.ui.views.ink import Ink, painting
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Legend, Line, Panel, panel_title

_SIZE, _LINE = 17, 34
_PARAGRAPH = 1000


@dataclass
class _Span:
    token: Token
    start: int
    end: int
    boxes: list[tuple[QRectF, bool]] | None = None
    """Where it lies in the document, kept until the lines may have broken differently."""


class TokenText(QTextEdit):
    """Chips and marks are painted around the document, so what is selected is only ever text."""

    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False)
        self.setAccessibleName("Generated text")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setAcceptDrops(False)
        self.setPlaceholderText("New tokens will appear here.")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(2)
        self.spans: list[_Span] = []
        self._theme = Theme()
        self._replay: Replay | None = None
        self._settled = 0
        self._tail: Sequence[Token] = ()
        self._place: Place | None = None
        self._copied: Sequence[Token] = ()

    def show_frame(self, frame: Frame, theme: Theme) -> None:
        if frame.replay is not self._replay or theme != self._theme:
            self._reset(frame.replay, theme)
        if (frame.settled, frame.tail) != (self._settled, self._tail):
            self._rewrite(frame)
            self._scroll_to_end()
            self.viewport().update()
        elif frame.place != self._place:
            for span in self._visible():
                if span.token.place in (frame.place, self._place):
                    for rect, _ in self.chips(span):
                        self.viewport().update(rect.adjusted(-3, 0, 3, 4).toAlignedRect())
        self._place = frame.place
        if (copied := copied_tokens(frame.replay, frame.round)) != self._copied:
            self._copied = copied
            self.viewport().update()

    def _reset(self, replay: Replay, theme: Theme) -> None:
        self._replay, self._theme, self.spans, self._settled, self._tail = replay, theme, [], 0, ()
        self.clear()
        font = QFont(theme.font(_SIZE))
        font.setWordSpacing(theme.px(3))
        self.document().setDefaultFont(font)
        block = QTextBlockFormat()
        block.setLineHeight(theme.px(_LINE), QTextBlockFormat.LineHeightTypes.FixedHeight.value)
        block.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
        cursor = QTextCursor(self.document())
        cursor.setBlockFormat(block)
        if not replay.header.chat:
            cursor.insertText(undirected(replay.header.settings.prompt), self._format("muted"))
        self.setMinimumHeight(theme.px(_LINE) + 8)

    def _format(self, role: str, *, struck: bool = False) -> QTextCharFormat:
        style = QTextCharFormat()
        style.setForeground(self._theme.ink(role))
        style.setFontStrikeOut(struck)
        return style

    def _rewrite(self, frame: Frame) -> None:
        """Only what follows the tokens that are settled in both frames is written again."""
        keep, replay = min(self._settled, frame.settled), frame.replay
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        cursor.movePosition(QTextCursor.MoveOperation.End)
        if keep < len(self.spans):
            cursor.setPosition(
                self.spans[keep - 1].end if keep else self.spans[0].start, QTextCursor.MoveMode.KeepAnchor
            )
            cursor.removeSelectedText()
        del self.spans[keep:]
        self._forget_boxes(cursor.block())
        tokens = [*replay.tokens[keep : frame.settled], *frame.tail]
        ordinary = self._format("text")
        for token, text in zip(tokens, token_texts(replay, tokens), strict=True):
            # Qt lays out a whole paragraph again for each change, so a very long one is shown in parts.
            if self.spans and text and cursor.positionInBlock() > _PARAGRAPH * (1 if text[0] == " " else 2):
                cursor.insertBlock()
            start = cursor.position()
            if text is None:
                dropped = token.fate in ("rejected", "unjudged")
                role = token.fate if dropped else "text" if token.piece is None else "muted"
                cursor.insertText(
                    visible(replay.label(token.id), spaces=False), self._format(role, struck=dropped)
                )
            else:
                cursor.insertText(undirected(text), ordinary)
            self.spans.append(_Span(token, start, cursor.position()))
        cursor.endEditBlock()
        self._settled, self._tail = frame.settled, frame.tail

    def _forget_boxes(self, edited: QTextBlock) -> None:
        """An edit at the end can move the last word to another line, or all of a right-to-left run."""
        text = edited.text()
        reach = len(text) - text.rstrip().rfind(" ") if isolated(text[-200:]) == text[-200:] else len(text)
        for span in self._between(edited.position() + edited.length() - 2 * reach - 2, 2**31):
            span.boxes = None

    def _scroll_to_end(self) -> None:
        self.document().size()  # Finishes the layout, which sets the scroll bar's range.
        self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())

    def _between(self, start: int, end: int) -> Sequence[_Span]:
        first = bisect_left(self.spans, start, key=lambda span: span.end)
        return self.spans[first : bisect_right(self.spans, end, key=lambda span: span.start)]

    def _visible(self) -> Sequence[_Span]:
        margin, view = self._theme.px(6), self.viewport()
        first = self.cursorForPosition(QPoint(0, -margin)).position()
        last = self.cursorForPosition(QPoint(view.width(), view.height() + 2 * margin)).position()
        return self._between(first, last)

    def chips(self, span: _Span) -> list[tuple[QRectF, bool]]:
        """A token's box on each line that it touches, and whether that part is only a line break."""
        span.boxes = span.boxes or list(self._measure(span))
        scrolled = self.verticalScrollBar().value()
        return [(rect.translated(0, -scrolled), breaks) for rect, breaks in span.boxes]

    def _measure(self, span: _Span) -> Iterator[tuple[QRectF, bool]]:
        position = span.start
        while position < span.end:
            block = self.document().findBlock(position)
            layout, offset = block.layout(), position - block.position()
            line = layout.lineForTextPosition(offset)
            if not line.isValid():
                return
            end = min(span.end - block.position(), line.textStart() + line.textLength())
            breaks = end == offset
            # In right-to-left text a token's ends can lie far apart, so ask for its glyphs there.
            xs = [line.cursorToX(offset)[0], line.cursorToX(end)[0]]  # type: ignore[index]
            if xs[1] < xs[0] or xs[1] - xs[0] > (end - offset) * self._theme.px(_SIZE):
                bounds = [run.boundingRect() for run in line.glyphRuns(offset, end - offset)]
                xs = [x for box in bounds for x in (box.left(), box.right())] or xs
            elif not breaks:
                # The space between two words is shared out between their chips.
                spaced = [self.document().characterAt(block.position() + i) == " " for i in (offset, end)]
                xs = [x + self._theme.px(3.5) * space for x, space in zip(xs, spaced, strict=True)]
            width = self._theme.px(15) if breaks else max(xs) - min(xs)
            rect = QRectF(min(xs), line.y(), width, line.height()).translated(layout.position())
            yield rect.adjusted(1, -1, -0.5, 1), breaks
            position = block.position() + end + breaks

    def paintEvent(self, event: QPaintEvent) -> None:
        dirty = QRectF(event.rect()).adjusted(-20, -4, 20, self._theme.px(12))
        with painting(self.viewport(), self._theme) as ink:
            for span in self._visible():
                chips = self.chips(span)
                if len(chips) == 1 and not dirty.intersects(chips[0][0]):
                    continue
                widest = max((rect for rect, _ in chips), key=QRectF.width, default=None)
                for rect, breaks in chips:
                    self._paint_chip(ink, span.token, rect, marked=rect is widest)
                    if breaks:
                        ink.text(rect, "↵", "muted", 13)
        super().paintEvent(event)

    def _paint_chip(self, ink: Ink, token: Token, rect: QRectF, *, marked: bool) -> None:
        theme, fate = self._theme, token.fate
        if fate != "unjudged":
            ink.fill(rect, theme.tint(fate, 0.12 if fate == "rejected" else 0.22))
        if token.piece is None:
            ink.box(rect, None, theme.colour(fate), dashed=fate in ("pending", "unjudged"), radius=2)
        elif token in self._copied:
            ink.box(rect, theme.tint("draft", 0.4), theme.colour("draft"), width=2, radius=2)
        if self._replay and token.piece is not None and (shift := self._replay.shifted.get(token.place)):
            # As far along the chip as the rule moved this position from p.
            ink.fill(
                QRectF(rect.left(), rect.top(), rect.width() * shift, theme.px(3)), theme.colour("rejected")
            )
        if token.place == self._place:
            ink.line(rect.left() + 1, rect.bottom() + 1, rect.right() - 1, rect.bottom() + 1, "text", 2.5)
        if marked:
            above = QRectF(rect.center().x() - 20, rect.top() - theme.px(11), 40, theme.px(11))
            ink.text(above, MARKS[fate], fate, 11, bold=True)

    def resizeEvent(self, event: QResizeEvent) -> None:
        at_end = self.verticalScrollBar().value() == self.verticalScrollBar().maximum()
        super().resizeEvent(event)
        for span in self.spans:
            span.boxes = None
        if at_end:
            self._scroll_to_end()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if not self.textCursor().hasSelection() and (token := self._token_at(event.position())):
            self.picked.emit(token.place)

    def _token_at(self, point: QPointF) -> Token | None:
        hits = (s for s in self._visible() if any(rect.contains(point) for rect, _ in self.chips(s)))
        return next((span.token for span in hits), None)

    def createMimeDataFromSelection(self) -> QMimeData:
        """Copy the text itself: no guesses, no labels, and line breaks as the model wrote them."""
        start, end = self.textCursor().selectionStart(), self.textCursor().selectionEnd()
        parts = [self._slice(start, min(end, self.spans[0].start if self.spans else end))]
        if self._replay and parts[0] == undirected(prompt := self._replay.header.settings.prompt):
            parts = [prompt]
        for span in self._between(start, end):
            if span.token.piece:
                whole = start <= span.start and span.end <= end
                parts.append(
                    span.token.piece if whole else self._slice(max(start, span.start), min(end, span.end))
                )
        data = QMimeData()
        data.setText("".join(parts))
        return data

    def _slice(self, start: int, end: int) -> str:
        cursor = QTextCursor(self.document())
        cursor.setPosition(start)
        cursor.setPosition(max(start, end), QTextCursor.MoveMode.KeepAnchor)
        return cursor.selectedText().replace("\u2029", "\n")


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
        fates = ("pending", "accepted", "rejected", "unjudged", "correction", "bonus")
        legend = [(fate, FATE_NAMES[fate]) for fate in fates] if header.draft else []
        if "draft" not in header.caches or any(token.fate == "plain" for token in frame.tail):
            legend.append(("plain", "target alone"))
        if frame.replay.shifted:
            legend.append(("shift", "moved from p"))
        prompt = visible(header.settings.prompt[:500], spaces=False)
        self.title.show_text(panel_title("TEXT", frame), theme)
        self._prompt.show_text(f"in answer to “{prompt}”" if header.chat else "continuing the prompt", theme)
        self._legend.show_entries(legend, theme)
        self.text.show_frame(frame, theme)
