"""In half precision, the checks at load tell a fault from rounding."""

import pytest
import torch
from transformers import AutoModelForCausalLM

from specviz.engines.torch.loading.proof import prove_rewind
from specviz.engines.torch.running.fixed.general import GeneralNetwork
from specviz.engines.torch.running.fixed.lean import LeanNetwork
from specviz.engines.torch.running.fixed.model import FixedModel, FixedPass
from specviz.engines.torch.running.fixed.network import Unsuited
from specviz.engines.torch.running.tuned import checks
from specviz.engines.torch.running.tuned.trial import Trial
from support.tiny import family_model

MODELS = ["qwen3", pytest.param("HuggingFaceTB/SmolLM2-135M-Instruct", marks=pytest.mark.pretrained)]


@pytest.fixture(autouse=True)
def any_speed(monkeypatch):
    monkeypatch.setattr(checks, "is_faster", lambda *_: True)


def padded(network):
    return FixedModel(FixedPass(network, padded=True), None)


def turning(model, factor):
    network = LeanNetwork(model)
    network._frequencies *= factor
    return network


@pytest.mark.parametrize("name", MODELS)
def test_rotary_frequencies_that_are_a_tenth_off_are_caught(name):
    model = AutoModelForCausalLM.from_pretrained(name) if "/" in name else family_model(name)
    trial = Trial(model.bfloat16())
    trial.prove(padded(turning(model, 1)))
    for factor in (0.9, 1.1):
        with pytest.raises(Unsuited, match="other logits"):
            trial.prove(padded(turning(model, factor)))


def test_the_proof_of_a_rewind_catches_them_too():
    model = family_model("qwen3").bfloat16()
    prove_rewind(model, torch.bfloat16, lambda: padded(turning(model, 1)))
    with pytest.raises(ValueError, match="logits differ"):
        prove_rewind(model, torch.bfloat16, lambda: padded(turning(model, 1.1)))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("kind", ["gpt2", "gemma3_text", "mistral", "mixtral"])
def test_a_sound_pass_is_not_mistaken_for_a_wrong_one(kind, dtype):
    # GPT-2 has no position beyond its context.
    model = family_model(kind, context=32).to(dtype)
    cache = padded(GeneralNetwork(model))
    Trial(model).prove(cache)
    assert cache.length > 24


def test_a_product_that_is_a_tenth_off_is_caught():
    exact = torch.linspace(-1, 1, 64)
    assert checks.agrees(exact.bfloat16(), exact, torch.bfloat16, 0)
    assert not checks.agrees((1.1 * exact).bfloat16(), exact, torch.bfloat16, 0)
