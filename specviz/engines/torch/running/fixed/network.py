"""What a fixed-shape pass is given, and the attention that every one uses."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


class Inputs(NamedTuple):
    ids: Tensor
    positions: Tensor
    slots: Tensor
    """Where in the cache each token goes. In a tree, that is not its position."""
    keep: Tensor
    """The tokens whose logits are wanted."""
    hidden: Tensor
    """[window, token, slot]: true where the token cannot see the slot."""


class Network(Protocol):
    title: str
    empty_store: Tensor
    """[2 × layers, batch, heads, 0 slots, head size]"""
    width: int

    @property
    def windows(self) -> Sequence[int | None]:
        """How far back each kind of layer sees."""

    def __call__(self, inputs: Inputs, store: Tensor, layers: Sequence[int]) -> tuple[Tensor, ...]:
        """Return the logits in float32, and the states [token, layer, size] if `layers` names any."""


class Unsuited(Exception):
    """The message says why, to follow "no fixed-shape pass:"."""


def additive(hidden: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, -torch.inf)


def attend(query: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: float | None) -> Tensor:
    """Return [batch, token, head, size]. Heads that share a key count as further tokens of one head.

    That needs no copy of the cache, and suits the GPU's fused kernels, which take no groups under a mask.
    `mask` has its rows once for each head of a group.
    """
    batch, heads, count, size = query.shape
    grouped = query.reshape(batch, keys.shape[1], -1, size)
    output = scaled_dot_product_attention(grouped, keys, values, attn_mask=mask, scale=scale)
    return output.reshape(batch, heads, count, -1).transpose(1, 2)
