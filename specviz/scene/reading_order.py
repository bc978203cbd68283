"""Puts a wrapped line's words in the order in which they are read, with a box for each token's piece.

A word is drawn as one string, because in Arabic, Thai and many other scripts a letter's shape depends on its
neighbours, which may be in other tokens. The line runs from left to right, and each stretch of right-to-left
words in it is mirrored. This is the Unicode bidirectional algorithm, cut down to one level of whole pieces.
"""

import unicodedata
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from specviz.scene.text import Piece, TextLine

Direction = Literal["left to right", "right to left", "number", "neutral"]
_DIRECTIONS: dict[str, Direction] = {
    "L": "left to right",
    "R": "right to left",
    "AL": "right to left",
    "EN": "number",
    "AN": "number",
}
_RIGHT_TO_LEFT_ISOLATE, _END_OF_ISOLATE = "\u2067", "\u2069"


@dataclass(frozen=True)
class Word:
    pieces: tuple[Piece, ...]
    edges: tuple[float, ...]
    """The x at which each piece starts, and then where the last ends. They decrease if it is mirrored."""
    text: str
    """What to draw, without the spaces before it."""
    left: float
    width: float
    direction: Direction


def placed_words(
    line: TextLine, width_of: Callable[[str], float], style_of: Callable[[Piece], Hashable]
) -> list[Word]:
    """Places the words, and lists them in the order of writing. Pieces of two styles are never one word."""
    words = _left_to_right(line, width_of, style_of)
    for stretch in _right_to_left_stretches([word.direction for word in words]):
        twice_the_middle = words[stretch[0]].edges[0] + words[stretch[-1]].edges[-1]
        for index in stretch:
            words[index] = _mirrored(words[index], twice_the_middle)
    return words


@lru_cache(maxsize=4096)
def _direction(text: str) -> Direction:
    """The first letter or digit decides."""
    for character in text:
        if direction := _DIRECTIONS.get(unicodedata.bidirectional(character)):
            return direction
    return "neutral"


def _grouped(line: TextLine, style_of: Callable[[Piece], Hashable]) -> Iterator[list[Piece]]:
    word: list[Piece] = []
    word_direction: Direction = "neutral"
    for piece in line:
        direction = _direction(piece.text)
        turns = direction != word_direction and "neutral" not in (direction, word_direction)
        if word and (piece.text[0].isspace() or turns or style_of(piece) != style_of(word[0])):
            yield word
            word, word_direction = [], "neutral"
        word.append(piece)
        if word_direction == "neutral":
            word_direction = direction
    if word:
        yield word


def _left_to_right(
    line: TextLine, width_of: Callable[[str], float], style_of: Callable[[Piece], Hashable]
) -> list[Word]:
    # The space between two words is shared equally between their pieces.
    half_space = width_of(" ") / 2
    groups = list(_grouped(line, style_of))
    words = []
    x = line[0].x if line else 0.0
    for number, pieces in enumerate(groups):
        text = "".join(piece.text for piece in pieces)
        end = x + width_of(text)
        edges = [x + half_space if text[0] == " " else x]
        so_far = ""
        for piece in pieces[:-1]:
            so_far += piece.text
            # A joined letter can be narrower than it is at the end of `so_far`.
            edges.append(max(edges[-1], min(x + width_of(so_far), end)))
        before_a_space = number + 1 == len(groups) or groups[number + 1][0].text[0] == " "
        edges.append(end + half_space if before_a_space else end)
        letters = text.lstrip()
        width = width_of(letters)
        words.append(Word(tuple(pieces), tuple(edges), letters, end - width, width, _direction(text)))
        x = end
    return words


def _right_to_left_stretches(directions: Sequence[Direction]) -> list[range]:
    """A stretch starts at a right-to-left word, and takes in the numbers and signs up to its last word."""
    stretches: list[range] = []
    within = False
    for index, direction in enumerate(directions):
        if direction == "left to right":
            within = False
        elif direction == "right to left" and not within:
            within = True
            stretches.append(range(index, index + 1))
        elif direction != "neutral" and within:
            stretches[-1] = range(stretches[-1].start, index + 1)
    return stretches


def _mirrored(word: Word, twice_the_middle: float) -> Word:
    left = twice_the_middle - word.left - word.width
    if word.direction == "number":
        # A number moves with its stretch, but its digits keep their order.
        shift = twice_the_middle - word.edges[0] - word.edges[-1]
        return replace(word, left=left, edges=tuple(edge + shift for edge in word.edges))
    edges = tuple(twice_the_middle - edge for edge in word.edges)
    return replace(word, left=left, edges=edges, text=_RIGHT_TO_LEFT_ISOLATE + word.text + _END_OF_ISOLATE)
