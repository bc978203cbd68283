"""Holds a fixed-shape pass against transformers' own, uncached."""

import numpy as np
import torch

from specviz.decoding.interfaces import Branches
from specviz.decoding.passes import keep_nodes
from specviz.engines.torch.running.fixed.model import FixedModel

TOKENS = np.random.default_rng(0).integers(3, 64, 300).tolist()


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
