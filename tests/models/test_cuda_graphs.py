"""Capturing and replaying, against a stand-in for CUDA."""

import numpy as np
import pytest
import torch

from specviz.engines.torch.running.fixed.general import GeneralNetwork
from specviz.engines.torch.running.fixed.lean import LeanNetwork
from specviz.engines.torch.running.fixed.model import FixedModel, FixedPass
from specviz.engines.torch.running.tuned.tuning import fixed_pass
from support import cuda as stand_in
from support.passes import TOKENS, assert_equals_stock, stock
from support.tiny import family_model, tiny_model

cuda = stand_in.cuda
pytestmark = pytest.mark.usefixtures("cuda")


def graphed(model, network=LeanNetwork):
    return FixedPass(network(model), padded=True, graphed=True)


@pytest.mark.parametrize("network", [LeanNetwork, GeneralNetwork])
def test_replays_equal_stock_and_a_later_run_reuses_the_graphs(cuda, network):
    model = tiny_model(context=300)
    fixed = graphed(model, network)
    for _ in range(2):
        assert_equals_stock(fixed, model)
    captures = cuda.captures
    assert_equals_stock(fixed, model)
    assert 4 < cuda.captures == captures
    assert fixed.title.endswith("as CUDA graphs")


def test_the_drafts_graphs_survive_the_growth_of_the_targets_cache():
    model = tiny_model(context=700)
    target, draft = FixedModel(graphed(model), None), FixedModel(fixed := graphed(model), None)
    target.extend(TOKENS[:1], 1)
    draft.extend(TOKENS[:1], 1)
    for _ in range(5):
        target.extend(TOKENS[:128], 1)
    np.testing.assert_allclose(draft.extend(TOKENS[1:2], 1), stock(model, TOKENS[:2])[0][-1:], atol=2e-3)
    assert fixed.graphed


def test_all_captures_use_one_stream(cuda):
    cache = FixedModel(graphed(tiny_model()), None)
    for width in (1, 2, 4):
        cache.extend(TOKENS[:width], 1)
    assert (cuda.captures, cuda.streams) == (3, 1)


def test_a_failed_capture_falls_back_on_the_usual_stream_and_says_so(cuda):
    class Reading(LeanNetwork):
        def __call__(self, inputs, store, layers):
            inputs.ids[0].item()
            return super().__call__(inputs, store, layers)

    model = tiny_model(context=300)
    assert_equals_stock(fixed := graphed(model, Reading), model)
    assert "no CUDA graphs: CUDA error: operation failed" in fixed.title
    assert cuda.current is cuda.default


@pytest.mark.parametrize(
    ("kind", "title"), [("mixtral", "no CUDA graphs: it is a mixture of experts"), ("phi3", "as CUDA graphs")]
)
def test_a_mixture_of_experts_is_not_captured(cuda, kind, title):
    model = family_model(kind)
    fixed = fixed_pass(GeneralNetwork(model), model, torch.device("cuda"))
    FixedModel(fixed, None).extend(TOKENS[:4], 1)
    assert fixed.title.endswith(title)
    assert cuda.captures == (0 if kind == "mixtral" else 1)
