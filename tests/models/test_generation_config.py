"""transformers' own text, or a note that says why not."""

import json
from pathlib import Path
from threading import Event

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

import specviz
from specviz import Settings, SpecvizError
from specviz.decoding.sampling import Sampler
from specviz.engines.registry import Engines
from specviz.engines.torch.loading import generation
from specviz_app.cli.main import main
from support.engine import run
from support.tiny import generated, save, tiny_model, word_tokenizer

PROMPT, COUNT = [5, 9, 7], 24
PLAIN = generated(tiny_model(), PROMPT, COUNT)
ENTRIES = {
    "repetition_penalty": {"repetition_penalty": 3.0},
    "encoder_repetition_penalty": {"encoder_repetition_penalty": 4.0},
    "no_repeat_ngram_size": {"no_repeat_ngram_size": 1},
    "encoder_no_repeat_ngram_size": {
        "encoder_no_repeat_ngram_size": 1,
        "sequence_bias": [[[5], 9.0], [[11], 3.0]],
    },
    "bad_words_ids": {"bad_words_ids": [PLAIN[2:4]]},
    "suppress_tokens": {"suppress_tokens": PLAIN[3:5]},
    "begin_suppress_tokens": {"begin_suppress_tokens": PLAIN[:1]},
    "sequence_bias": {"sequence_bias": [[[PLAIN[1], 11], 50.0]]},
    "min_length": {"min_length": 15, "eos_token_id": PLAIN[4]},
    "min_new_tokens": {"min_new_tokens": 12, "eos_token_id": PLAIN[4]},
    "forced_eos_token_id": {"forced_eos_token_id": 1},
    "exponential_decay_length_penalty": {"exponential_decay_length_penalty": [3, 2.0], "eos_token_id": 1},
}


def checkpoint(folder, tokenizer=None, **entries):
    save(folder, tiny_model(), tokenizer)
    (folder / generation.FILE).write_text(json.dumps(entries))
    return str(folder)


def their_text(folder):
    return generated(AutoModelForCausalLM.from_pretrained(folder), PROMPT, COUNT)


def test_every_entry_of_this_transformers_is_applied_noted_or_harmless():
    assert generation.unclassified() == []


@pytest.mark.parametrize("entry", ENTRIES)
def test_an_entry_is_named_by_default_and_applied_on_request(entry, pair, tmp_path):
    target, engine = checkpoint(tmp_path, **ENTRIES[entry]), Engines(quiet=True)
    ours = run(target, pair.draft, engine, stock=True)
    assert ours["token_ids"] == PLAIN[: len(ours["token_ids"])] != their_text(target)
    assert any(entry in note and "--checkpoint-defaults" in note for note in ours["notes"])
    for draft in (pair.draft, "lookup", "none"):
        applied = run(target, draft, engine, stock=True, checkpoint_defaults=True)
        assert applied["token_ids"] == their_text(target)
        assert not any(entry in note for note in applied["notes"])


@pytest.mark.parametrize(
    "entries",
    [{"top_p": 0.8}, {"typical_p": 0.5}, {"epsilon_cutoff": 0.05, "top_k": 9}, {"eta_cutoff": 0.05}, {}],
)
def test_the_distribution_is_the_one_that_generate_samples(entries, tmp_path):
    target = checkpoint(tmp_path, do_sample=True, temperature=0.7, repetition_penalty=1.5, **entries)
    options = {"max_new_tokens": 1, "output_scores": True, "return_dict_in_generate": True}
    theirs = AutoModelForCausalLM.from_pretrained(target).generate(torch.tensor([PROMPT]), **options)
    settings = Settings(
        target=target, draft="none", prompt="w5 w9 w7", device="cpu", stock=True, checkpoint_defaults=True
    )
    (lane,) = Engines(quiet=True).lanes([settings], lambda _: None, Event())
    setup = lane.setup(lane.settings)
    logits = setup.target.model.extend(PROMPT, 1)[0]
    ours = Sampler(lane.settings, "target", setup.processors).predict(logits, PROMPT).probs
    np.testing.assert_allclose(ours, theirs.scores[0][0].softmax(-1), atol=1e-5)


def test_what_the_user_gives_wins_over_the_checkpoint_even_at_its_default(tmp_path, capsys):
    target = checkpoint(tmp_path, do_sample=True, temperature=0.7, top_p=0.8, repetition_penalty=3.0)
    command = ["run", "--target", target, "--draft", "none", "--prompt", "w5 w9 w7", "--device", "cpu"]
    command += ["--checkpoint-defaults", "--max-new-tokens", "24", "--out", str(tmp_path / "t"), "--json"]
    assert main(command) == 0
    settings = specviz.read_trace(tmp_path / "t").header.settings
    assert (settings.temperature, settings.top_p, settings.repetition_penalty) == (0.7, 0.8, 3)
    capsys.readouterr()
    assert main([*command, "--temperature", "0", "--repetition-penalty", "1"]) == 0
    assert json.loads(capsys.readouterr().out)["token_ids"] == PLAIN


def test_a_greedy_run_is_not_warned_of_options_that_only_sampling_reads(tmp_path):
    assert run(checkpoint(tmp_path, do_sample=True, top_p=0.8, top_k=20), "none")["notes"] == []


def test_the_checkpoints_stop_strings_apply_on_request(tmp_path):
    target = checkpoint(tmp_path, stop_strings=[f"w{PLAIN[0]} w{PLAIN[1]}"])
    assert run(target, "none", checkpoint_defaults=True)["token_ids"] == PLAIN[:2]


@pytest.mark.parametrize("applied", [False, True])
@pytest.mark.parametrize("entries", [{"num_beams": 3}, {"guidance_scale": 2.0}, {"penalty_alpha": 0.6}])
def test_what_cannot_be_applied_is_said(entries, applied, tmp_path):
    result = run(checkpoint(tmp_path, **entries), "none", stock=True, checkpoint_defaults=applied)
    assert result["token_ids"] == PLAIN
    assert next(iter(entries)) in result["notes"][0]
    assert "cannot apply" in result["notes"][0]


def test_a_damaged_generation_config_is_said(tmp_path):
    target = checkpoint(tmp_path)
    Path(target, generation.FILE).write_text('{"repetition_penalty": ')
    assert "is damaged" in run(target, "none")["notes"][0]


def test_an_entry_that_transformers_refuses_is_our_error(tmp_path):
    with pytest.raises(SpecvizError, match="Run without --checkpoint-defaults"):
        run(checkpoint(tmp_path, bad_words_ids=[[999]]), "none", checkpoint_defaults=True)


def chat_tokenizer(special, closer=""):
    turn = "{% if m.role == 'assistant' %}" + closer + "{% endif %}"
    tokenizer = word_tokenizer(template="{% for m in messages %}{{ m.content }} " + turn + "{% endfor %}")
    tokenizer.add_special_tokens(special)
    return tokenizer


@pytest.mark.parametrize("known_from", ["tokenizer", "template"])
def test_a_chat_ends_where_the_turn_does_though_the_config_does_not_say_so(known_from, pair, tmp_path):
    end = f"w{PLAIN[4]}"
    tokenizer = (
        chat_tokenizer({"eos_token": end})
        if known_from == "tokenizer"
        else chat_tokenizer({"extra_special_tokens": [end]}, end)
    )
    target = checkpoint(tmp_path, tokenizer)
    result = run(target, pair.draft)
    assert (result["token_ids"], result["stop_reason"]) == (PLAIN[: PLAIN.index(PLAIN[4]) + 1], "eos")
    assert end in result["notes"][0]
    assert run(target, pair.draft, raw=True)["token_ids"] == PLAIN


def test_a_stop_string_may_be_a_special_token(pair, tmp_path):
    end = f"w{PLAIN[4]}"
    target = checkpoint(tmp_path, chat_tokenizer({"extra_special_tokens": [end]}))
    result = run(target, pair.draft, raw=True, stop=(end,))
    assert (result["token_ids"], result["stop_reason"]) == (PLAIN[: PLAIN.index(PLAIN[4]) + 1], "stop")
    assert result["text"].split() == [f"w{token}" for token in result["token_ids"][:-1]]
