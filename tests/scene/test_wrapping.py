"""The one word wrap, which serves the lessons' words and the stage's narration."""

import pytest

from specviz.replay.prose.sentences import Phrase
from specviz.scene.core.canvas import Canvas, Rect
from specviz.scene.core.text import Span, paragraph, words
from support.scenes import measure

LONG_TEXTS = ["word " * 56, "語" * 280, "https://" + "a" * 200]


def shown(canvas):
    return [item.text for item in canvas.scene.values()]


@pytest.mark.parametrize("text", LONG_TEXTS, ids=["words", "no spaces", "address"])
def test_long_words_wrap_and_shrink_but_lose_nothing(text):
    canvas = Canvas(measure)
    assert words(canvas, "text", Rect(0, 0, 1200, 60), (Span(text),), 26) <= 61
    assert "".join(shown(canvas)).replace(" ", "") == text.replace(" ", "")
    assert max(item.rect.right for item in canvas.scene.values()) <= 1200


def test_narration_breaks_a_word_that_is_longer_than_a_line():
    canvas = Canvas(measure)
    # A letter is 11 pixels wide at this size, so ten fit on a line.
    paragraph(canvas, "said", Rect(0, 0, 115, 200), ("abcdefghijklmnopqrstuvwxy",), 20)
    assert shown(canvas) == ["abcdefghij", "klmnopqrst", "uvwxy"]


def test_a_line_that_reads_from_right_to_left_is_drawn_in_one_piece():
    canvas = Canvas(measure)
    paragraph(canvas, "said", Rect(0, 0, 600, 60), ("שלום ", Phrase("עולם", "draft")), 20)
    assert shown(canvas) == ["\u2068שלום עולם\u2069"]


def test_a_quoted_right_to_left_token_keeps_its_colour_in_an_english_line():
    canvas = Canvas(measure)
    token = "“\u2068שלום\u2069”"
    paragraph(canvas, "said", Rect(0, 0, 600, 60), ("It is ", Phrase(token, "accepted")), 20)
    drawn = [(item.text, item.ink) for item in canvas.scene.values()]
    assert drawn == [("It is", "text"), (token, "accepted/ink")]
