"""The tuned path. Tiny models gain nothing from it, so the race against stock is decided for it here."""

import gc

import numpy as np
import pytest
import torch
from torch.multiprocessing.reductions import StorageWeakRef
from transformers import AutoModelForCausalLM

from specviz.analysis.pass_costs import measure_pass_costs
from specviz.decoding.drafters.kind import Need
from specviz.errors import Cancelled
from specviz.models.running.tuned import checks, kernels, traced
from support.engine import load
from support.tiny import save, tiny_model

pytestmark = pytest.mark.skipif(
    "fbgemm" not in torch.backends.quantized.supported_engines, reason="these kernels need an x86 CPU"
)


@pytest.fixture(autouse=True)
def always_faster(monkeypatch):
    monkeypatch.setattr(checks, "is_faster", lambda *_: True)


def assert_equals_uncached_stock(loaded, folder, length=40):
    """Passes of every size from 1 to 6, each followed by a rewind, against one pass of the stock model."""
    stock = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokens = np.random.default_rng(0).integers(0, 64, length + 6).tolist()
    with torch.no_grad():
        expected = stock(torch.tensor([tokens]), use_cache=False).logits[0].numpy()
    model, size = loaded.new_cache(), 0
    while (start := model.length) < length:
        size = size % 6 + 1
        logits = model.extend([*tokens[start : start + size], 1, 2], size + 2)
        model.rewind(start + size)
        np.testing.assert_allclose(logits[:size], expected[start : start + size], atol=5e-4)


@pytest.mark.parametrize(
    ("stored", "kernel"), [(torch.float32, "oneDNN"), (torch.bfloat16, "16-bit storage")]
)
@pytest.mark.parametrize(
    ("kind", "extra", "is_traced"),
    [
        ("llama", {"tie_word_embeddings": True}, True),
        ("gpt2", {}, True),
        ("qwen2", {}, True),
        ("qwen3", {"head_dim": 8}, True),
        ("gemma", {"head_dim": 8, "hidden_size": 40}, True),
        ("mistral", {"sliding_window": 8}, False),
    ],
)
def test_tuned_logits_are_stock_float32s(tmp_path, stored, kernel, kind, extra, is_traced):
    folder = save(tmp_path, tiny_model(kind, **extra).to(stored))
    loaded = load(folder)
    assert loaded.info.path.startswith(f"packed weights ({kernel})")
    assert loaded.info.path.endswith("traced pass") == is_traced, loaded.info.path
    assert_equals_uncached_stock(loaded, folder)


def test_the_preallocated_cache_grows_without_loss(tmp_path):
    folder = save(tmp_path, tiny_model(context=1024))
    assert_equals_uncached_stock(load(folder), folder, length=600)


def test_a_pass_that_branches_on_its_length_is_not_traced(tmp_path):
    rope = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}
    assert "not traced" in load(save(tmp_path, tiny_model(rope_parameters=rope))).info.path


def test_16_bits_are_used_only_where_they_lose_nothing():
    weight = torch.randn(64, 64)
    assert kernels.CompactLinear.suits(weight.bfloat16().float())
    assert not kernels.CompactLinear.suits(weight)
    assert not kernels.CompactLinear.suits(weight.bfloat16().float() * 2**20)
    assert not kernels.CompactLinear.suits(weight.bfloat16().float() / 2**20)


def absent(*_, **__):
    raise AttributeError("no such operator")


@pytest.mark.parametrize(
    ("owner", "name", "fault", "path"),
    [
        (kernels.BlockedLinear, "__init__", absent, "stock weights"),
        (
            kernels.BlockedLinear,
            "forward",
            lambda self, x: x @ self.packed.to_dense().T * 1.001,
            "stock weights",
        ),
        (checks, "is_faster", lambda *_: False, "no faster), not traced: tracing is no faster"),
        (torch.jit, "trace", absent, "not traced: no such operator"),
        (traced.TracedModel, "rewind", lambda *_: None, "not traced: the traced pass gave other logits"),
    ],
)
def test_a_shortcut_that_is_absent_wrong_or_slower_is_dropped(pair, monkeypatch, owner, name, fault, path):
    monkeypatch.setattr(owner, name, fault)
    loaded = load(pair.target)
    assert path in loaded.info.path
    assert_equals_uncached_stock(loaded, pair.target)


def test_a_model_that_reads_its_own_weights_falls_back_to_stock(pair, monkeypatch):
    from transformers.models.llama.modeling_llama import LlamaMLP

    forward = LlamaMLP.forward
    monkeypatch.setattr(LlamaMLP, "forward", lambda self, x: forward(self, x.to(self.up_proj.weight.dtype)))
    loaded = load(pair.target)
    assert (loaded.info.tuned, loaded.info.path.startswith("stock, as tuning failed")) == (False, True)
    assert_equals_uncached_stock(loaded, pair.target)


def test_tuning_can_be_cancelled(pair):
    def cancelled(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        load(pair.target, advance=cancelled)


@pytest.mark.parametrize("tune", [True, False])
def test_a_batch_computes_what_one_sequence_does(pair, tune):
    model = load(pair.target, tune=tune).new_cache()
    model.extend([5, 9, 7], 1)
    np.testing.assert_allclose(model.batched(4, 2).extend([3, 4], 2), model.extend([3, 4], 2), atol=1e-4)
    costs = measure_pass_costs(load(pair.target, tune=tune).new_cache(), "", 5, lambda *_: None)
    assert min(costs.verify_by_batch.values()) > 0


def test_a_dropped_models_weights_are_freed_though_its_pass_was_traced(pair):
    loaded = load(pair.target)
    assert isinstance(loaded.new_cache(), traced.TracedModel)
    loaded.first_layers(1, Need()).model.extend([3, 4], 1)
    weights = [StorageWeakRef(each.untyped_storage()) for each in loaded._module.parameters()]
    del loaded
    gc.collect()
    assert weights
    assert all(each.expired() for each in weights)
