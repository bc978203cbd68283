"""The prompt and all of the text so far, with the round's guesses, for a view that scrolls and selects.

A step wraps only the tokens that it changed, and a scene holds only the lines in view. So a step of a long
text costs no more than a step of a short one.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from specviz.replay.copies import copied_tokens
from specviz.replay.frame import Frame, token_texts
from specviz.replay.prose.wording import undirected, visible
from specviz.replay.replay import Token
from specviz.scene.core.canvas import LEFT, Canvas, Measure, Rect, Scene
from specviz.scene.reading_order import placed_words
from specviz.scene.text import MARKED_LINE, MARKED_SIZE, TAB, Piece, TextLine, Wrap, fate_mark, shift_bar

_MARGIN_X, _MARGIN_Y = 6, 2
_CHIP_TOP, _CHIP_HEIGHT = 12, 22
_CHIP_GAP = 1
_UNDERLINE_GAP, _UNDERLINE = 0.5, 2.5
_WORD_SPACING = 3
"""Each space is this much wider than the font's, which leaves room for the chips' edges."""
_BREAK_SIGN, _BREAK_SIZE = "↵", 13
_LINE_BREAK = re.compile(r"\r\n|[\r\u2028\u2029]")
_PARTS = re.compile(r"\n|[^\n]{1,32}")
"""A token is cut at its line breaks. A very long one is cut further, so that it can wrap."""
_PROMPT_WORDS = re.compile(r"\s*\S{1,8}|\s+")
"""The prompt has no tokens, so it is cut into short bits that wrap as tokens do."""
_LINES_KEPT = 200


class Caret(NamedTuple):
    """A place between two characters: an entry's index, and how many of its characters come before."""

    entry: int
    offset: int


Selection = tuple[Caret, Caret]
"""Its start and its end, in that order."""


class _Entry(NamedTuple):
    """A token, or a bit of the prompt."""

    shown: str
    original: str
    """What copying it gives. A guess gives nothing, since it is not part of the text."""
    role: str
    token: Token | None


class _Spot(NamedTuple):
    """Where a piece is."""

    piece: Piece
    box: Rect
    mirrored: bool

    def x_of(self, characters: int) -> float:
        share = characters / len(self.piece.text)
        return self.box.x + self.box.w * (1 - share if self.mirrored else share)


class _DrawnLine(NamedTuple):
    line: TextLine
    spots: list[_Spot]
    chips: Scene
    words: Scene


class WholeText:
    def __init__(self, frame: Frame, width: float, measure: Measure) -> None:
        """`follow` then takes it to any other frame of the same run. A new width needs a new one."""
        self.width = width
        self._measure = measure
        self._frame = frame
        self._spaced = _with_wider_spaces(measure)
        self._wrap = Wrap(width - 2 * _MARGIN_X, MARKED_SIZE, self._spaced)
        self._entries: list[_Entry] = []
        self._drawn: dict[int, _DrawnLine] = {}
        if not frame.replay.header.chat:
            for bit in _PROMPT_WORDS.findall(frame.replay.header.settings.prompt):
                self._add(_Entry(_shown(bit), bit, "muted", None))
        self._first_token = len(self._entries)
        self._add_tokens(0)

    def follow(self, frame: Frame) -> Caret | None:
        """Moves to another frame. Returns where the text was rewritten from, or None if it is the same."""
        before, self._frame = self._frame, frame
        if (frame.settled, frame.tail) == (before.settled, before.tail):
            return None
        common = min(before.settled, frame.settled)
        kept = self._first_token + common
        del self._entries[kept:]
        self._wrap.keep(kept)
        self._add_tokens(common)
        return Caret(kept, 0)

    @property
    def height(self) -> float:
        return len(self._wrap.lines) * MARKED_LINE + 2 * _MARGIN_Y

    @property
    def everything(self) -> Selection:
        return Caret(0, 0), Caret(len(self._entries), 0)

    def shown_text(self) -> str:
        """Returns all that is on show, with the guesses and the labels."""
        return "".join(entry.shown for entry in self._entries)

    def shown_lines(self, top: float, bottom: float) -> str:
        lines = self._wrap.lines[self._line_at(top) : self._line_at(bottom) + 1]
        return "".join(piece.text for line in lines for piece in line)

    def copied_text(self, selection: Selection) -> str:
        """Returns the text itself: no guesses, no labels, and line breaks as the model wrote them."""
        start, end = selection
        parts = []
        for index, entry in enumerate(self._entries[start.entry : end.entry + 1], start.entry):
            first = start.offset if index == start.entry else 0
            last = end.offset if index == end.entry else len(entry.shown)
            if first == 0 and last == len(entry.shown):
                parts.append(entry.original)
            elif entry.original:
                parts.append(entry.shown[first:last])
        return "".join(parts)

    def scene(self, top: float, height: float, selection: Selection | None = None) -> Scene:
        """Draws the lines that show between `top` and `top + height`. Its y counts from the text's top."""
        canvas = Canvas(self._measure)
        if not self._entries:
            box = Rect(_MARGIN_X, _CHIP_TOP, self.width, _CHIP_HEIGHT)
            canvas.text("text/empty", box, "New tokens will appear here.", "muted", MARKED_SIZE, LEFT)
        copied = copied_tokens(self._frame.replay, self._frame.round)
        for number in range(self._line_at(top), self._line_at(top + height) + 1):
            line = self._drawn_line(number)
            canvas.scene.update(line.chips)
            for spot in line.spots:
                self._highlight(canvas, spot, copied)
                if selection:
                    _draw_selection(canvas, spot, selection)
            canvas.scene.update(line.words)
        return canvas.scene

    def token_at(self, x: float, y: float) -> Token | None:
        for spot in self._drawn_line(self._line_at(y)).spots:
            if spot.box.holds(x, y):
                return self._entries[spot.piece.token].token
        return None

    def caret_at(self, x: float, y: float) -> Caret:
        """Returns the place between characters that is nearest to a point."""
        distances = {}
        for spot in self._drawn_line(self._line_at(y)).spots:
            for characters in range(len(spot.piece.text) + 1):
                caret = Caret(spot.piece.token, spot.piece.start + characters)
                distances[caret] = abs(spot.x_of(characters) - x)
        return min(distances, key=distances.__getitem__, default=self.everything[1])

    def word_at(self, x: float, y: float) -> Selection | None:
        """Finds the run of letters and digits under a point, whatever tokens it is made of."""
        characters, carets = "", []
        under = None
        for spot in self._drawn_line(self._line_at(y)).spots:
            for index, character in enumerate(spot.piece.text):
                left, right = sorted((spot.x_of(index), spot.x_of(index + 1)))
                if left <= x <= right:
                    under = len(characters)
                characters += character
                carets.append(Caret(spot.piece.token, spot.piece.start + index))
        for word in re.finditer(r"\w+", characters):
            if under in range(word.start(), word.end()):
                last = carets[word.end() - 1]
                return carets[word.start()], last._replace(offset=last.offset + 1)
        return None

    def _add_tokens(self, first: int) -> None:
        replay = self._frame.replay
        tokens = [*replay.tokens[first : self._frame.settled], *self._frame.tail]
        for token, text in zip(tokens, token_texts(replay, tokens), strict=True):
            if text is not None:
                self._add(_Entry(_shown(text), text, "text", token))
                continue
            if token.fate in ("rejected", "unjudged"):
                role: str = token.fate
            elif token.piece is None:
                role = "text"
            else:
                # It is in the text but has no characters, as the end token has none.
                role = "muted"
            self._add(_Entry(visible(replay.label(token.id), spaces=False), "", role, token))

    def _add(self, entry: _Entry) -> None:
        self._entries.append(entry)
        self._wrap.add(_parts(entry.shown))

    def _width_of(self, text: str) -> float:
        return self._spaced(text, MARKED_SIZE, False)

    def _line_at(self, y: float) -> int:
        return max(0, min(int((y - _MARGIN_Y) / MARKED_LINE), len(self._wrap.lines) - 1))

    def _style(self, piece: Piece) -> str:
        entry = self._entries[piece.token]
        return "break" if entry.shown[piece.start] == "\n" else entry.role

    def _drawn_line(self, number: int) -> _DrawnLine:
        line = self._wrap.lines[number]
        # A line that is rewritten is a new tuple, even if it reads the same and only a fate has changed.
        if number not in self._drawn or self._drawn[number].line is not line:
            if len(self._drawn) > _LINES_KEPT:
                self._drawn.clear()
            self._drawn[number] = self._draw_line(number, line)
        return self._drawn[number]

    def _draw_line(self, number: int, line: TextLine) -> _DrawnLine:
        row = Rect(_MARGIN_X, number * MARKED_LINE + _CHIP_TOP, self.width, _CHIP_HEIGHT)
        chips = Canvas(self._measure)
        words = Canvas(self._measure)
        spots = []
        for word in placed_words(line, self._width_of, self._style):
            for piece, (start, end) in zip(word.pieces, pairwise(word.edges), strict=True):
                box = row.without_left(min(start, end)).left_part(abs(end - start))
                spots.append(_Spot(piece, box, mirrored=end < start))
                self._draw_chip(chips, spots[-1])
            first = word.pieces[0]
            key = f"{_key(first)}/word"
            # The room is generous, so that a word is never cut short.
            room = row.without_left(word.left).left_part(word.width + self.width)
            style = self._style(first)
            if style != "break":
                words.text(key, room, word.text.replace("\t", TAB), f"{style}/ink", MARKED_SIZE, LEFT)
            elif self._entries[first.token].token:
                words.text(key, spots[-1].box, _BREAK_SIGN, "muted", _BREAK_SIZE)
            if style in ("rejected", "unjudged"):
                stroke = Rect(room.x, row.centre_y, word.width, 1)
                words.box(f"{key}/struck", stroke, f"{style}/ink")
        return _DrawnLine(line, spots, chips.scene, words.scene)

    def _draw_chip(self, canvas: Canvas, spot: _Spot) -> None:
        token = self._entries[spot.piece.token].token
        if token is None:
            return
        key = _key(spot.piece)
        chip = _chip_of(spot)
        fill = {"unjudged": "", "rejected": "rejected/12"}.get(token.fate, f"{token.fate}/22")
        if token.piece is None:
            # It is a guess that is not in the text, or not yet.
            dashed = token.fate in ("pending", "unjudged")
            canvas.box(key, chip, fill, token.fate, radius=2, dashed=dashed, place=token.place)
        else:
            canvas.box(key, chip, fill, place=token.place)
            shift_bar(canvas, key, chip, self._frame.replay.shifted.get(token.place, 0))
        if spot.piece.start == 0:
            fate_mark(canvas, key, chip, token)

    def _highlight(self, canvas: Canvas, spot: _Spot, copied: Sequence[Token]) -> None:
        """Marks the tokens that a lookup copied from, and the tokens at the selected position."""
        token = self._entries[spot.piece.token].token
        if token is None:
            return
        if token in copied:
            canvas.box(f"{_key(spot.piece)}/copied", _chip_of(spot), "draft/40", "draft", weight=2, radius=2)
        if token.place == self._frame.place:
            underline = _chip_of(spot).row(_CHIP_HEIGHT + _UNDERLINE_GAP, _UNDERLINE)
            canvas.box(f"{_key(spot.piece)}/chosen", underline, "text")


def _with_wider_spaces(measure: Measure) -> Measure:
    @lru_cache(maxsize=4096)
    def spaced(text: str, size: float, bold: bool) -> float:
        text = text.replace("\t", TAB)
        return measure(text, size, bold) + _WORD_SPACING * text.count(" ")

    return spaced


@lru_cache(maxsize=4096)
def _parts(text: str) -> list[str]:
    """Cuts a token up for wrapping, with a sign before each line break."""
    parts = []
    for part in _PARTS.findall(text):
        parts += [_BREAK_SIGN, "\n"] if part == "\n" else [part]
    return parts


@lru_cache(maxsize=4096)
def _shown(text: str) -> str:
    return _LINE_BREAK.sub("\n", undirected(text))


def _key(piece: Piece) -> str:
    return f"text/{piece.token}/{piece.start}"


def _chip_of(spot: _Spot) -> Rect:
    return spot.box.left_part(max(1, spot.box.w - _CHIP_GAP))


def _draw_selection(canvas: Canvas, spot: _Spot, selection: Selection) -> None:
    piece = spot.piece
    start = max(selection[0], Caret(piece.token, piece.start))
    end = min(selection[1], Caret(piece.token, piece.start + len(piece.text)))
    if start < end:
        left, right = sorted(spot.x_of(caret.offset - piece.start) for caret in (start, end))
        canvas.box(f"{_key(piece)}/selected", spot.box._replace(x=left, w=right - left), "target/50")
