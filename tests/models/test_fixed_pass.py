"""The pass that a GPU runs, padded to its buckets, here on the CPU and on the meta device."""

import gc

import numpy as np
import pytest
import torch

from specviz.decoding import clock
from specviz.decoding.interfaces import Branches
from specviz.decoding.passes import keep_nodes
from specviz.models.running import devices
from specviz.models.running.fixed import graphs
from specviz.models.running.fixed.general import GeneralNetwork
from specviz.models.running.fixed.lean import LeanNetwork
from specviz.models.running.fixed.model import FixedModel, FixedPass
from specviz.models.running.fixed.network import Inputs, Unsuited
from support.engine import GPUS, run
from support.tiny import FAMILIES, family_model, generated, tiny_model

TOKENS = np.random.default_rng(0).integers(3, 64, 300).tolist()
OWN_PASS = {"lfm2": "convolution", "qwen3_5_text": "recurrent", "gemma2": "an attention of its own"}
NETWORKS = [(GeneralNetwork, kind) for kind in FAMILIES if kind not in OWN_PASS]
NETWORKS += [(LeanNetwork, kind) for kind in ("llama", "mistral", "qwen2", "qwen3")]


def stock(model, tokens):
    with torch.no_grad():
        output = model(torch.tensor([tokens]), use_cache=False, output_hidden_states=True)
    return output.logits[0].numpy(), torch.stack([output.hidden_states[at][0] for at in (1, -1)], 1).numpy()


def assert_equals_stock(fixed, model):
    """Chains that cross a bucket's edge, then a tree, then a pass after one of its paths is kept."""
    cache, (logits, _) = FixedModel(fixed, None, (1, -1)), stock(model, TOKENS)
    for count, keep in ((100, 1), (128, 3), (21, 21), (5, 5), (1, 1), (3, 2)):
        end = cache.length + count
        np.testing.assert_allclose(
            cache.extend(TOKENS[end - count : end], keep), logits[end - keep : end], atol=2e-3
        )
    cache.rewind(250)
    nodes = cache.extend_tree([TOKENS[250], 7, 8, 9, 10, 11], 6, Branches(251, (-1, -1, 0, 1, 3)))
    keep_nodes(cache, 251, (1, 3))
    logits, states = stock(model, [*TOKENS[:251], 8, 10, 11])
    np.testing.assert_allclose(nodes[[0, 2, 4, 5]], logits[250:], atol=2e-3)
    np.testing.assert_allclose(cache.extend([11], 1), logits[-1:], atol=2e-3)
    np.testing.assert_allclose(cache.take_states(), states, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(("network", "kind"), NETWORKS)
def test_the_padded_pass_equals_stock(network, kind):
    assert_equals_stock(
        FixedPass(network(family_model(kind, context=300)), padded=True), family_model(kind, context=300)
    )


@pytest.mark.parametrize(("network", "kind"), NETWORKS)
def test_the_pass_never_reads_a_value(network, kind):
    """A tensor on the meta device has none, so any read would raise."""
    with torch.device("meta"):
        made = network(family_model(kind).to("meta", torch.bfloat16))
        whole = torch.zeros(8, dtype=torch.long)
        inputs = Inputs(
            whole, whole, whole, whole[:4], torch.zeros(len(made.windows), 8, 256, dtype=torch.bool)
        )
    store = made.empty_store.new_zeros(*made.empty_store.shape[:3], 256, made.empty_store.shape[4])
    with torch.inference_mode():
        logits, states = made(inputs, store, (1,))
    assert (logits.device.type, logits.shape, states.shape) == ("meta", (4, 64), (8, 1, 32))


@pytest.mark.parametrize("kind", OWN_PASS)
def test_a_model_that_does_not_suit_keeps_its_own_pass(kind):
    with pytest.raises(Unsuited, match=OWN_PASS[kind]):
        GeneralNetwork(family_model(kind))


@pytest.fixture
def captures(monkeypatch):
    """Stands in for CUDA: a replay reads the same tensors, and writes over the same outputs."""
    made = []

    def capture(work, device, pool):
        outputs = work()
        made.append(clock.perf_counter())

        def replay():
            for kept, new in zip(outputs, work(), strict=True):
                kept.copy_(new)
            return outputs

        return replay

    monkeypatch.setattr(graphs, "capture", capture)
    return made


def test_a_graph_is_captured_once_for_each_bucket_and_outlives_its_run(captures):
    model = tiny_model(context=300)
    fixed = FixedPass(LeanNetwork(model), padded=True, graphed=True)
    assert_equals_stock(fixed, model)
    gc.collect()
    count = len(captures)
    assert_equals_stock(fixed, model)
    assert 4 < len(captures) == count < 10
    assert fixed.title.endswith("as CUDA graphs")


def test_a_failed_capture_falls_back_and_says_so(monkeypatch):
    def fail(*_):
        raise RuntimeError("operation not permitted when stream is capturing")

    monkeypatch.setattr(graphs, "capture", fail)
    model = tiny_model(context=300)
    assert_equals_stock(fixed := FixedPass(LeanNetwork(model), padded=True, graphed=True), model)
    assert "no CUDA graphs: operation not permitted" in fixed.title


def test_work_off_the_clock_takes_no_compute_time(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(clock.time, "perf_counter", lambda: now[0])
    started = clock.perf_counter()
    with clock.off_the_clock():
        now[0] += 5
    now[0] += 1
    assert clock.perf_counter() - started == pytest.approx(1)


@pytest.mark.parametrize(("launching", "waiting", "bound"), [(20, 1, True), (1, 6, False)])
def test_a_pass_that_leaves_the_device_waiting_is_bound_by_the_host(monkeypatch, launching, waiting, bound):
    ticks = iter(np.cumsum([0, launching, waiting, 0] * 5))
    monkeypatch.setattr(devices, "perf_counter", lambda: next(ticks))
    assert devices.is_bound_by_host(lambda: devices.to_host(torch.zeros(1))) == bound


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("tree", ["", "3,2"])
def test_on_a_gpu_the_fixed_pass_is_used_and_writes_transformers_text(pair, device, tree):
    result = run(pair.target, pair.draft, device=device, tree=tree, max_new_tokens=100)
    assert result["token_ids"] == generated(tiny_model(), result["prompt_ids"], 100)
    assert result["draft_path"].endswith("as CUDA graphs" if device == "cuda" else "fixed-shape pass")
