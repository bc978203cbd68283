"""Which models can check a tree in one pass, and the mask that lets them."""

import inspect
from typing import Any

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from specviz.decoding.interfaces import Branches

_FULL, _SLIDING = "full_attention", "sliding_attention"
_SHARED_BY_SIBLINGS = {
    "conv": "convolution",
    "linear_attention": "recurrent (linear attention)",
    "mamba": "recurrent",
}


def why_no_tree(model: Any) -> str:
    """Say why a model cannot check a tree, or return "" if it can. The model needs no weights."""
    config = model.config.get_text_config(decoder=True)
    if other := sorted(set(getattr(config, "layer_types", None) or ()) - {_FULL, _SLIDING}):
        kind = _SHARED_BY_SIBLINGS.get(other[0], other[0].replace("_", " "))
        return f"it has {kind} layers, in which one branch would leak into another"
    caches = {type(layer) for layer in DynamicCache(config=model.config).layers}
    if caches - {DynamicLayer, DynamicSlidingWindowLayer} or getattr(model, "_is_stateful", False):
        return "it has recurrent or compressed layers, in which one branch would leak into another"
    counts_slots = getattr(config, "alibi", False) or "local" in getattr(config, "attention_layers", ())
    if counts_slots or "position_ids" not in inspect.signature(model.forward).parameters:
        return "it takes a token's position from its place in the cache"
    return ""


def windows(config: Any) -> dict[str, int | None]:
    """Return how far back each type of layer sees."""
    text = config.get_text_config(decoder=True)
    window = getattr(text, "sliding_window", None)
    kinds = getattr(text, "layer_types", None) or [_SLIDING if window else _FULL]
    return {kind: window if kind == _SLIDING else None for kind in kinds}


def tree_mask(
    branches: Branches, first: int, window: int | None, dtype: torch.dtype, device: Any
) -> torch.Tensor:
    """Return a mask of floats, since eager attention would add a Boolean mask to its scores."""
    hidden = torch.from_numpy(~branches.visible(first, window)).to(device)
    mask = torch.zeros(hidden.shape, dtype=dtype, device=device).masked_fill_(hidden, torch.finfo(dtype).min)
    return mask[None, None]
