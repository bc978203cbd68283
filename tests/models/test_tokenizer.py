import threading
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer as Core
from tokenizers import decoders, models
from transformers import PreTrainedTokenizerFast

from specviz import Settings
from specviz.decoding.run import start_run
from specviz.decoding.text import Text
from specviz.engines.torch.finding.hub import Source
from specviz.engines.torch.loading.tokenizer import Tokenizer
from specviz.replay.frame import frame_at, token_texts
from specviz.replay.replay import Replay
from support.tables import scripted, table_setup
from support.tiny import byte_tokenizer

SETTINGS = Settings(target="t", draft="d", prompt="A", max_new_tokens=100)


def wrapped(folder, tokenizer):
    tokenizer.save_pretrained(folder)
    return Tokenizer(Source("test", folder))


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    return wrapped(tmp_path_factory.mktemp("bytes"), byte_tokenizer())


def test_a_rejection_inside_a_character_leaves_the_text_whole(tokenizer):
    text = tokenizer.encode("A 世ab🙂", templated=False)
    guesses = [text[0] if i in (3, 9) else token for i, token in enumerate(text)]
    setup = replace(table_setup(scripted(text, 256), scripted(guesses, 256), text[:1]), vocabulary=tokenizer)
    settings = Settings(target="t", draft="d", prompt="A", max_new_tokens=len(text) - 1)
    run = start_run(settings, setup, threading.Event())
    replay = Replay(run.header, run.events)

    assert replay.stopped.text == "".join(token.piece for token in replay.tokens) == " 世ab🙂"
    assert [replay.label(token.id) for token in replay.tokens[1:4]] == ["⟨E4⟩", "⟨B8⟩", "⟨96⟩"]
    # While the second round drafts, the two bytes so far still show as bytes.
    frame = frame_at(replay, replay.rounds[1].start + 1)
    assert (frame.settled, token_texts(replay, frame.tail)) == (1, [None, None, None])


@given(st.text(min_size=1, max_size=12).filter(lambda text: not text.endswith("\ufffd")))
def test_the_pieces_add_up_to_a_whole_decode(tokenizer, written):
    text = Text([0], SETTINGS, tokenizer, (), None)
    assert "".join(text.commit(tokenizer.encode(written, templated=False))) == text.final() == written


def test_sentencepiece_tokens_keep_their_leading_space_and_show_their_bytes(tmp_path):
    pieces = ["▁a", "b", "<0xC3>", "<0xA9>", "▁", "<s>"]
    core = Core(models.BPE({piece: i for i, piece in enumerate(pieces)}, [], byte_fallback=True))
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    core.decoder = decoders.Sequence(steps)
    tokenizer = wrapped(tmp_path, PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>"))
    assert [tokenizer.label(i) for i in range(7)] == [" a", "b", "⟨C3⟩", "⟨A9⟩", " ", "<s>", "⟨id 6⟩"]
    text = Text([0], SETTINGS, tokenizer, (), None)
    assert text.commit([0, 5, 0, 2, 3, 2, 3, 4, 0]) == [" a", "", " a", "", "é", "", "é", " ", " a"]
    assert text.final().startswith(" a a")

    stopping = Text([1], Settings(target="t", draft="d", prompt="p", stop=(" a",)), tokenizer, (), None)
    assert (stopping.commit([0, 1]), stopping.ending[0], stopping.final()) == ([" a"], "stop", "")
