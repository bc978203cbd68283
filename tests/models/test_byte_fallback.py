"""Tokenizers like Llama 2's and Gemma's, which spell a rare character with one token for each byte."""

import threading
from dataclasses import replace

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st
from tokenizers import Tokenizer as Core
from tokenizers import decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from specviz import Settings
from specviz.decoding.run import start_run
from specviz.decoding.setup import Checkpoint
from specviz.decoding.text import Text
from specviz.engines.torch.finding.hub import Source
from specviz.engines.torch.loading.tokenizer import Tokenizer
from specviz.replay.replay import Replay
from support.tables import scripted, table_setup
from support.tiny import byte_tokenizer

WORDS = ["▁", "a", "b", "<", "<b", "<s>"]
FIRST_BYTE = len(WORDS)
WIDTH = FIRST_BYTE + 256
SETTINGS = Settings(target="t", draft="d", prompt="a", max_new_tokens=100)


def fallback_tokenizer():
    pieces = [*WORDS, *(f"<0x{byte:02X}>" for byte in range(256))]
    core = Core(models.BPE({piece: at for at, piece in enumerate(pieces)}, [("<", "b")], byte_fallback=True))
    core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    core.decoder = decoders.Sequence(steps)
    return PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>")


@pytest.fixture(scope="module")
def tokenizers(tmp_path_factory):
    found = {}
    for name, tokenizer in (("fallback", fallback_tokenizer()), ("bytes", byte_tokenizer())):
        folder = tmp_path_factory.mktemp(name)
        tokenizer.save_pretrained(folder)
        found[name] = Tokenizer(Source(name, folder))
    return found


def spelt(data):
    return [FIRST_BYTE + byte for byte in data]


def always_right(target, draft, text, k):
    """A run in which each model writes `text` in its own tokens, after the prompt "a"."""
    targets, drafts = (each.encode("a" + text * 2, templated=False) for each in (target, draft))
    prompt = target.encode("a", templated=False)
    setup = table_setup(scripted(targets, WIDTH), scripted(drafts, WIDTH), prompt)
    setup = replace(
        setup,
        vocabulary=target,
        draft=replace(setup.draft, vocabulary=draft),
        checkpoint=Checkpoint({}, False),
    )
    settings = Settings(target="t", draft="d", prompt="a", k=k, max_new_tokens=len(text.encode()))
    run = start_run(settings, setup, threading.Event())
    return Replay(run.header, run.events)


@pytest.mark.parametrize(
    ("target", "draft"), [("fallback", "bytes"), ("bytes", "fallback"), ["fallback"] * 2]
)
@pytest.mark.parametrize("k", [4, 7])
@pytest.mark.parametrize(
    "text", ["你好世界。" * 3, "🙂🎉" * 4, "aé世 🙂\n好b" * 3], ids=["CJK", "emoji", "mixed"]
)
def test_a_right_draft_guesses_as_much_as_with_byte_level_spelling(tokenizers, target, draft, k, text):
    replay = always_right(tokenizers[target], tokenizers[draft], text, k)
    byte_level = always_right(tokenizers["bytes"], tokenizers["bytes"], text, k)
    assert replay.stopped.text == text
    assert [span.tokens_before for span in replay.rounds] == [s.tokens_before for s in byte_level.rounds]


def test_four_bytes_of_drafting_bring_one_chinese_character_a_round(tokenizers):
    """Each round guesses the rest of a character, and the bonus begins the next."""
    replay = always_right(tokenizers["fallback"], tokenizers["fallback"], "你好世界。", 4)
    assert [span.tokens_before for span in replay.rounds[:5]] == [0, 4, 7, 10, 13]


def test_a_text_cut_inside_a_character_keeps_the_characters_before_it(tokenizers):
    text = Text([1], SETTINGS, tokenizers["fallback"], (), None)
    pieces = text.commit(spelt("你🙂好".encode()[:-1]))
    assert pieces == ["", "", "你", "", "", "", "🙂", "", ""]
    assert text.final() == "你🙂\ufffd\ufffd"


def test_a_stray_byte_spoils_neither_its_neighbours_nor_a_stop_string(tokenizers):
    settings = Settings(target="t", draft="d", prompt="a", stop=("好",))
    text = Text([1], settings, tokenizers["fallback"], (), None)
    pieces = text.commit(spelt("你".encode() + b"\x80" + "世好界".encode()))
    assert ("".join(pieces), text.final()) == ("你\ufffd世好", "你\ufffd世")


def test_a_special_token_inside_a_character_is_skipped(tokenizers):
    first, *rest = spelt("你".encode())
    assert tokenizers["fallback"].decode([first, WORDS.index("<s>"), *rest, first]) == "你\ufffd"


@seed(20)
@given(st.lists(st.sampled_from([*(each.encode() for each in "é你🙂\n"), b"\x80", b"\xe4", b"\xf0\x9f"])))
def test_the_pieces_keep_every_character_that_python_finds_in_the_bytes(tokenizers, parts):
    data = b"".join(parts[:12]) + b"!"
    text = Text([1], SETTINGS, tokenizers["fallback"], (), None)
    assert "".join(text.commit(spelt(data))) == text.final()
    assert text.final().replace("\ufffd", "") == data.decode(errors="ignore")


def test_a_byte_is_labelled_as_its_character_or_its_value(tokenizers):
    labels = [tokenizers["fallback"].label(token) for token in spelt(b"\n A\xf0\xbd")]
    assert labels == ["\n", " ", "A", "⟨F0⟩", "⟨BD⟩"]


def test_no_byte_is_taken_for_a_longer_form_of_a_less_than_sign(tokenizers):
    longer = tokenizers["fallback"].beginning_with(WORDS.index("<"))
    assert [WORDS[token] for token in longer] == ["<", "<b"]
