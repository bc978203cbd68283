"""A draft whose ids mean other text than the target's."""

import pytest
import torch
from msgspec.structs import replace
from transformers import AutoModelForCausalLM, AutoTokenizer

import specviz
from specviz import Drafted, Settings, SpecvizError
from support.tiny import byte_tokenizer, generated, letter_tokenizer, save, tiny_model

SMALL, GPT = "HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    root = tmp_path_factory.mktemp("unlike")
    target = save(root / "bytes", tiny_model(width=256), byte_tokenizer())
    draft = save(root / "letters", tiny_model(seed=1, context=30), letter_tokenizer())
    return Settings(target=target, draft=draft, prompt="AB世", device="cpu", max_new_tokens=60)


def test_the_text_is_the_targets_own_even_through_broken_characters(settings, tmp_path):
    events = list(specviz.decode(settings, out=tmp_path / "run.specviz"))
    trace = specviz.read_trace(tmp_path / "run.specviz")
    run = trace.report()
    assert run["token_ids"] == generated(tiny_model(width=256), run["prompt_ids"], 60)
    assert (trace.events, trace.header.version) == (tuple(events), 2)
    assert "tokenizer of letters is not that of bytes" in run["notes"][0]
    assert any(each["drafted"] for each in run["rounds"])


def test_it_cannot_draft_a_tree(settings):
    with pytest.raises(SpecvizError, match="cannot branch: its tokenizer is not the target's"):
        specviz.decode(replace(settings, tree="2"))


@pytest.fixture(scope="module")
def session():
    with specviz.Session() as opened:
        yield opened


@pytest.fixture(scope="module")
def reference():
    return AutoModelForCausalLM.from_pretrained(SMALL, dtype=torch.float32)


@pytest.mark.pretrained
@pytest.mark.parametrize("phrase", ["🙂🎉 ", "你好世界。", "In 1984, 2500 ", "    indented  twice\n"])
def test_a_repeated_phrase_is_guessed_whatever_its_characters(session, reference, phrase):
    asked = Settings(target=SMALL, draft=GPT, prompt=phrase * 6, raw=True, device="cpu", max_new_tokens=24)
    run = session.run(asked).report()
    assert run["token_ids"] == generated(reference, run["prompt_ids"], 24)
    guessed = AutoTokenizer.from_pretrained(SMALL).decode(run["rounds"][0]["drafted"])
    assert guessed
    assert (phrase * 2).startswith(guessed)


@pytest.mark.pretrained
def test_its_guesses_spell_what_the_draft_alone_would_write(session):
    asked = Settings(
        target=SMALL, draft=GPT, prompt="The capital of France is", raw=True, device="cpu", max_new_tokens=24
    )
    trace, tokenizer, text = session.run(asked), AutoTokenizer.from_pretrained(GPT), asked.prompt
    draft, target, compared = (
        AutoModelForCausalLM.from_pretrained(GPT),
        AutoTokenizer.from_pretrained(SMALL),
        0,
    )
    for event in trace.events:
        if isinstance(event, Drafted) and event.passes == 4:
            guessed = target.decode([node.token for node in event.nodes])
            # Otherwise it wrote the text's last token again, as part of a longer one.
            if "".join(event.own_tokens) == guessed:
                assert guessed == tokenizer.decode(generated(draft, tokenizer.encode(text), 4))
                compared += 1
        text += "".join(getattr(event, "pieces", ()))
    assert compared > 4
