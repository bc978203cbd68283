"""The text so far, each token marked by its fate.

Qt's text editor holds the letters, which gives selection, right-to-left scripts and screen readers. The chips
and marks behind them are a scene.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
    QTextLine,
)
from PySide6.QtWidgets import QFrame, QTextEdit

from specviz.replay.copies import copied_tokens
from specviz.replay.frame import Frame, token_texts
from specviz.replay.prose.wording import isolated, undirected, visible
from specviz.replay.replay import Replay, Token
from specviz.scene.core.canvas import Canvas, Rect, Scene
from specviz.scene.core.colours import FATE_NAMES
from specviz.scene.core.motion import still
from specviz.scene.fates import fate_chip, fate_mark
from specviz.scene.text import MARKED_LINE, MARKED_SIZE
from specviz_app.ui.views.painter import measure_at, paint_on
from specviz_app.ui.views.theme import Theme
from specviz_app.ui.views.widgets import Legend, Line, Panel, panel_title

_PARAGRAPH = 1000
"""Qt lays out a whole paragraph again for each change, so one with more characters is shown in parts."""
_PROMPT_CHARACTERS = 500
_CHECKED_FOR_DIRECTION = 200
"""This many characters at a paragraph's end are searched for right-to-left ones."""
_WORD_SPACING = 3
_HALF_SPACE = 3.5
_BREAK_WIDTH, _BREAK_SIZE = 15, 13
_MARGIN = 6
"""Chips and marks reach this far outside their line."""


class _Chip(NamedTuple):
    """The part of a token that is on one line, in pixels."""

    rect: QRectF
    is_line_break: bool


@dataclass
class _Span:
    """A token, and the characters of the document that show it."""

    token: Token
    start: int
    end: int
    boxes: list[_Chip] | None = None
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
        self._frame: Frame | None = None
        self._settled = 0
        self._tail: Sequence[Token] = ()

    def show_frame(self, frame: Frame, theme: Theme) -> None:
        before = self._frame
        self._frame = frame
        if before is None or frame.replay is not before.replay or theme != self._theme:
            self._reset(frame.replay, theme)
        if (frame.settled, frame.tail) != (self._settled, self._tail):
            self._rewrite(frame)
            self._scroll_to_end()
        self.viewport().update()

    def _reset(self, replay: Replay, theme: Theme) -> None:
        self._theme = theme
        self.spans = []
        self._settled = 0
        self._tail = ()
        self.clear()
        font = QFont(theme.font(MARKED_SIZE))
        font.setWordSpacing(theme.px(_WORD_SPACING))
        self.document().setDefaultFont(font)
        block = QTextBlockFormat()
        block.setLineHeight(theme.px(MARKED_LINE), QTextBlockFormat.LineHeightTypes.FixedHeight.value)
        block.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
        cursor = QTextCursor(self.document())
        cursor.setBlockFormat(block)
        if not replay.header.chat:
            cursor.insertText(undirected(replay.header.settings.prompt), self._format("muted"))
        self.setMinimumHeight(theme.px(MARKED_LINE) + 8)

    def _format(self, role: str, *, struck: bool = False) -> QTextCharFormat:
        style = QTextCharFormat()
        style.setForeground(self._theme.ink(role))
        style.setFontStrikeOut(struck)
        return style

    def _label_format(self, token: Token) -> QTextCharFormat:
        """The style of a token that is shown by its label: a guess, or a token with no characters."""
        if token.fate in ("rejected", "unjudged"):
            return self._format(token.fate, struck=True)
        return self._format("text" if token.piece is None else "muted")

    def _rewrite(self, frame: Frame) -> None:
        """Only what follows the tokens that are settled in both frames is written again."""
        replay = frame.replay
        keep = min(self._settled, frame.settled)
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        cursor.movePosition(QTextCursor.MoveOperation.End)
        if keep < len(self.spans):
            kept_to = self.spans[keep - 1].end if keep else self.spans[0].start
            cursor.setPosition(kept_to, QTextCursor.MoveMode.KeepAnchor)
            cursor.removeSelectedText()
        del self.spans[keep:]
        self._forget_boxes(cursor.block())
        tokens = [*replay.tokens[keep : frame.settled], *frame.tail]
        ordinary = self._format("text")
        for token, text in zip(tokens, token_texts(replay, tokens), strict=True):
            if self.spans and text and _starts_a_part(cursor, text):
                cursor.insertBlock()
            start = cursor.position()
            if text is None:
                cursor.insertText(visible(replay.label(token.id), spaces=False), self._label_format(token))
            else:
                cursor.insertText(undirected(text), ordinary)
            self.spans.append(_Span(token, start, cursor.position()))
        cursor.endEditBlock()
        self._settled, self._tail = frame.settled, frame.tail

    def _forget_boxes(self, edited: QTextBlock) -> None:
        """An edit at the end can move the last word to another line, or all of a right-to-left run."""
        text = edited.text()
        ending = text[-_CHECKED_FOR_DIRECTION:]
        reach = len(text)
        if isolated(ending) == ending:
            reach -= text.rstrip().rfind(" ")
        for span in self._between(edited.position() + edited.length() - 2 * reach - 2, 2**31):
            span.boxes = None

    def _scroll_to_end(self) -> None:
        self.document().size()  # Finishes the layout, which sets the scroll bar's range.
        self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())

    def _between(self, start: int, end: int) -> Sequence[_Span]:
        first = bisect_left(self.spans, start, key=lambda span: span.end)
        return self.spans[first : bisect_right(self.spans, end, key=lambda span: span.start)]

    def _visible(self) -> Sequence[_Span]:
        margin = self._theme.px(_MARGIN)
        view = self.viewport()
        first = self.cursorForPosition(QPoint(0, -margin)).position()
        last = self.cursorForPosition(QPoint(view.width(), view.height() + 2 * margin)).position()
        return self._between(first, last)

    def chips(self, span: _Span) -> list[_Chip]:
        """Returns a token's chip on each line that it touches, in the viewport's pixels."""
        span.boxes = span.boxes or list(self._measure(span))
        scrolled = self.verticalScrollBar().value()
        return [chip._replace(rect=chip.rect.translated(0, -scrolled)) for chip in span.boxes]

    def _measure(self, span: _Span) -> Iterator[_Chip]:
        position = span.start
        while position < span.end:
            block = self.document().findBlock(position)
            layout = block.layout()
            offset = position - block.position()
            line = layout.lineForTextPosition(offset)
            if not line.isValid():
                return
            end = min(span.end - block.position(), line.textStart() + line.textLength())
            is_line_break = end == offset
            left, right = self._edges(block, line, offset, end)
            width = self._theme.px(_BREAK_WIDTH) if is_line_break else right - left
            rect = QRectF(left, line.y(), width, line.height()).translated(layout.position())
            yield _Chip(rect.adjusted(1, -1, -0.5, 1), is_line_break)
            position = block.position() + end
            if is_line_break:
                position += 1

    def _edges(self, block: QTextBlock, line: QTextLine, start: int, end: int) -> tuple[float, float]:
        """Finds the left and right edges of some characters, counted from the block's start."""
        xs = [line.cursorToX(start)[0], line.cursorToX(end)[0]]  # type: ignore[index]
        widest = (end - start) * self._theme.px(MARKED_SIZE)
        if not 0 <= xs[1] - xs[0] <= widest:
            # In right-to-left text a token's ends can lie far apart, so ask for its glyphs there.
            bounds = [run.boundingRect() for run in line.glyphRuns(start, end - start)]
            xs = [x for box in bounds for x in (box.left(), box.right())] or xs
        elif end > start:
            # The space between two words is shared out between their chips.
            for side, offset in enumerate((start, end)):
                if self.document().characterAt(block.position() + offset) == " ":
                    xs[side] += self._theme.px(_HALF_SPACE)
        return min(xs), max(xs)

    @property
    def scene(self) -> Scene:
        """The chips and marks of the tokens in view."""
        if self._frame is None:
            return {}
        scale = self._theme.scale
        canvas = Canvas(measure_at(scale))
        copied = copied_tokens(self._frame.replay, self._frame.round)
        for span in self._visible():
            rects = []
            for number, (pixels, is_line_break) in enumerate(self.chips(span)):
                key = f"text/{span.start}/{number}"
                rect = Rect(
                    pixels.x() / scale, pixels.y() / scale, pixels.width() / scale, pixels.height() / scale
                )
                fate_chip(canvas, key, rect, span.token, self._frame, copied=span.token in copied)
                if is_line_break:
                    canvas.text(f"{key}/break", rect, "↵", "muted", _BREAK_SIZE)
                rects.append(rect)
            if rects:
                fate_mark(canvas, f"text/{span.start}", max(rects, key=lambda rect: rect.w), span.token)
        return canvas.scene

    def paintEvent(self, event: QPaintEvent) -> None:
        paint_on(self.viewport(), still(self.scene), self._theme)
        super().paintEvent(event)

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
        for span in self._visible():
            if any(chip.rect.contains(point) for chip in self.chips(span)):
                return span.token
        return None

    def createMimeDataFromSelection(self) -> QMimeData:
        """Copy the text itself: no guesses, no labels, and line breaks as the model wrote them."""
        start = self.textCursor().selectionStart()
        end = self.textCursor().selectionEnd()
        prompt_end = self.spans[0].start if self.spans else end
        parts = [self._slice(start, min(end, prompt_end))]
        if self._frame and parts[0] == undirected(prompt := self._frame.replay.header.settings.prompt):
            parts = [prompt]
        for span in self._between(start, end):
            if not span.token.piece:
                continue
            if start <= span.start and span.end <= end:
                parts.append(span.token.piece)
            else:
                parts.append(self._slice(max(start, span.start), min(end, span.end)))
        data = QMimeData()
        data.setText("".join(parts))
        return data

    def _slice(self, start: int, end: int) -> str:
        cursor = QTextCursor(self.document())
        cursor.setPosition(start)
        cursor.setPosition(max(start, end), QTextCursor.MoveMode.KeepAnchor)
        return cursor.selectedText().replace("\u2029", "\n")


def _starts_a_part(cursor: QTextCursor, text: str) -> bool:
    """A long paragraph is cut before a space. Where there is none, it is cut at twice the length."""
    longest = _PARAGRAPH if text.startswith(" ") else 2 * _PARAGRAPH
    return cursor.positionInBlock() > longest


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
