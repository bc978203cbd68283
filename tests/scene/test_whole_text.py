"""The window's text: its wrapping, its reading order, and what a selection copies."""

from specviz.replay.frame import frame_at
from specviz.scene.text import wrapped
from specviz.scene.whole_text import Caret, WholeText
from support.scenes import measure
from support.tables import hashed, replayed, scripted


def finished(words, width=2000):
    """The first word is the prompt, and the run writes the others in order."""
    replay = replayed(
        scripted(range(len(words)), len(words)), None, words=words, max_new_tokens=len(words) - 1
    )
    return WholeText(frame_at(replay, len(replay.events)), width, measure)


def from_the_left(whole):
    tokens = (whole.token_at(x, 20) for x in range(600))
    return list(dict.fromkeys(token.piece for token in tokens if token))


def drawn_words(whole):
    return [item for key, item in whole.scene(0, whole.height).items() if key.endswith("/word")]


def test_a_word_of_several_tokens_moves_to_the_next_line_whole():
    lines = wrapped(("one", " un", "bro", "ken", "\n", "\n", "end"), 10, 1, lambda text, *_: len(text))
    assert [[(piece.text, piece.x) for piece in line] for line in lines] == [
        [("one", 0)],
        [(" un", -1), ("bro", 2), ("ken", 5)],
        [("end", 0)],
    ]


def test_right_to_left_words_run_leftwards_and_their_digits_do_not():
    whole = finished(["a", " said", " של", "ום", " 20", "24", " עולם", " and", " left"])
    assert from_the_left(whole) == [" said", " עולם", " 20", "24", "ום", " של", " and", " left"]


def test_a_word_is_drawn_as_one_string_so_that_its_letters_join():
    whole = finished(["a", " مر", "حبا", " สว", "ั", "สดี"])
    assert [word.text.strip("\u2067\u2069") for word in drawn_words(whole)] == ["a", "مرحبا", "สวัสดี"]


def test_blank_lines_are_kept_and_line_breaks_are_copied_as_written():
    whole = finished(["a", "\r\n\r\n", "b"])
    words = drawn_words(whole)
    assert [word.text for word in words] == ["a", "↵", "↵", "b"]
    assert len({word.rect.y for word in words}) == 3
    assert whole.copied_text(whole.everything) == "a\r\n\r\nb"


def test_a_selection_may_start_and_end_within_tokens():
    whole = finished(["The", " weather", " is", " nice"])
    assert whole.copied_text((Caret(1, 3), Caret(3, 2))) == "ather is n"


def test_a_long_prompt_without_spaces_wraps_within_the_width():
    words = drawn_words(finished(["字" * 100, "."], width=300))
    assert "".join(word.text for word in words) == "字" * 100 + "."
    assert max(word.rect.x + word.span for word in words) <= 300


def test_stepping_either_way_draws_what_a_fresh_text_draws():
    replay = replayed(hashed(), hashed(1), k=3, max_new_tokens=14)
    cursors = range(len(replay.events) + 1)
    whole = WholeText(frame_at(replay, 0), 150, measure)
    for cursor in [*cursors, *reversed(cursors), cursors[-1], 5]:
        frame = frame_at(replay, cursor)
        whole.follow(frame)
        assert whole.scene(0, 500) == WholeText(frame, 150, measure).scene(0, 500), cursor
