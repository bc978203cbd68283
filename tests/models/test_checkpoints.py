"""Checkpoints as their makers lay them out."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from transformers import AutoConfig, AutoModelForImageTextToText
from transformers.utils.import_utils import is_peft_available

from specviz.engines.torch.finding.cache import cached_models
from support.engine import run
from support.tiny import WORDS, generated, letter_tokenizer, save, tiny_model, word_tokenizer

TEXT = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "head_dim": 8}
TEXT |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3, "eos_token_id": None}
VISION = {"hidden_size": 16, "intermediate_size": 16}
SEEING = {
    "mistral3": {
        "text_config": TEXT | {"model_type": "mistral"},
        "vision_config": VISION | {"model_type": "pixtral", "num_hidden_layers": 1, "num_attention_heads": 2},
        "image_token_index": 99,
    },
    "qwen3_vl": {
        "text_config": TEXT
        | {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}},
        "vision_config": VISION | {"depth": 1, "num_heads": 2, "out_hidden_size": 32},
    },
}


@pytest.mark.parametrize("kind", SEEING)
def test_a_model_that_also_reads_images_runs_on_text_and_is_listed(kind, hub, tmp_path):
    torch.manual_seed(0)
    model = AutoModelForImageTextToText.from_config(AutoConfig.for_model(kind, **SEEING[kind])).eval()
    hub.models["test/sees"] = save(tmp_path / "model", model, letter_tokenizer())
    for draft in ("test/sees", "layers:1", "lookup"):
        result = run("test/sees", draft, prompt="5975")
        assert result["token_ids"] == generated(model, result["prompt_ids"], 24)
    assert len(set(result["token_ids"])) > 3
    assert cached_models() == ["test/sees"]


@pytest.mark.skipif(is_peft_available(), reason="with peft, transformers applies it")
def test_an_adapter_that_is_not_applied_is_said(pair, tmp_path):
    folder = Path(shutil.copytree(pair.target, tmp_path / "model"))
    (folder / "adapter_config.json").write_text(json.dumps({"peft_type": "LORA", "r": 2}))
    assert "adapter (LoRA)" in run(str(folder), "none")["notes"][0]
    assert "adapter (LoRA)" in run(pair.target, str(folder))["notes"][0]


@pytest.mark.parametrize("file", ["chat_template.json", "processor_config.json"])
@pytest.mark.parametrize(
    "content", ["{{ m.content }}", "{% for part in m.content %}{{ part.text }}{% endfor %}"]
)
def test_a_template_kept_for_the_processor_is_used(pair, tmp_path, file, content):
    folder = Path(shutil.copytree(pair.target, tmp_path / "model"))
    template = "{% for m in messages %}w20 " + content + " w21{% endfor %}"
    (folder / file).write_text(json.dumps({"chat_template": template}))
    assert run(str(folder), "none")["prompt_ids"] == [20, 5, 9, 7, 21]


def test_a_pair_may_name_a_reserved_token_differently_but_not_a_word(tmp_path):
    def with_last(name, word):
        return save(tmp_path / name, tiny_model(), word_tokenizer([*WORDS[:-1], word]))

    target = with_last("target", "<|reserved_7|>")
    result = run(target, with_last("draft", "<|image|>"))
    assert result["token_ids"] == generated(tiny_model(), result["prompt_ids"], 24)
    assert "reserved tokens" in result["notes"][0]
    assert "tokenizer of other is not that of target" in run(target, with_last("other", "image"))["notes"][0]
