"""Tells a fault from rounding. In half precision, how much rounding moves the logits depends on the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from specviz.decoding.interfaces import Floats


def logit_errors(logits: Floats, expected: Floats, rounding: float) -> Floats:
    """Return each position's typical difference beyond rounding, as a share of the logits' spread."""
    # Some models rule tokens out with a logit of minus infinity, or nearly so.
    usable = (np.abs(expected) < 1e4).all(axis=0)
    if not usable.any():
        return np.zeros(len(expected))
    logits = logits[:, usable]
    expected = expected[:, usable]
    excess = np.maximum(0, np.abs(logits - expected) - 2 * rounding * np.abs(expected))
    errors: Floats = np.sqrt(np.square(excess).mean(axis=1)) / (expected.std(axis=1) + 1e-12)
    return errors


@contextmanager
def rounding_otherwise(module: Any) -> Iterator[None]:
    """Move the embeddings by their last bit, so that every later step rounds differently.

    The logits then move about as far as they would on another correct implementation of the model.
    """

    def nudge(_layer: object, _inputs: object, embeddings: Tensor) -> Tensor:
        directions = torch.arange(embeddings.shape[-1], device=embeddings.device) % 3 - 1
        factors = 1 + torch.finfo(embeddings.dtype).eps * directions
        return embeddings * factors.to(embeddings.dtype)

    with module.get_input_embeddings().register_forward_hook(nudge):
        yield
