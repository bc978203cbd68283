"""The pass that a GPU runs, padded to its buckets, here on the CPU and on the meta device."""

import numpy as np
import pytest
import torch

from specviz.decoding import clock
from specviz.engines.torch.running import devices
from specviz.engines.torch.running.fixed.general import GeneralNetwork
from specviz.engines.torch.running.fixed.lean import LeanNetwork
from specviz.engines.torch.running.fixed.model import FixedPass
from specviz.engines.torch.running.fixed.network import Inputs, Unsuited
from support.passes import assert_equals_stock
from support.tiny import FAMILIES, family_model

OWN_PASS = {"lfm2": "convolution", "qwen3_5_text": "recurrent", "gemma2": "an attention of its own"}
NETWORKS = [(GeneralNetwork, kind) for kind in FAMILIES if kind not in OWN_PASS]
NETWORKS += [(LeanNetwork, kind) for kind in ("llama", "mistral", "qwen2", "qwen3")]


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
