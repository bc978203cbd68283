"""How much memory a model will need, worked out from its config."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch

from specviz.decoding.interfaces import CHUNK
from specviz.engines.torch.running.fixed.sizes import capacity, capacity_before
from specviz.engines.torch.running.layers import layer_count
from specviz.engines.torch.running.tuned.kernels import StreamedLinear
from specviz.engines.torch.running.tuned.packing import matrix_sizes
from specviz.engines.torch.running.tuned.tuning import can_widen_later

_OVERHEAD = 1.05
"""This allows for activations, and for what the allocator holds back."""


class CacheBytes(NamedTuple):
    held: int
    growing: int
    """The bytes of the smaller cache that is copied into this one. For a moment, both exist."""


@dataclass(frozen=True)
class Footprint:
    """The fields count numbers, and the methods give bytes."""

    parameters: int
    tied_head: int
    """A head that shares the embedding's weights gets a copy of its own when it is packed."""
    compactable: int
    """The parameters that the tuned path is expected to keep in 16 bits, in a float32 run."""
    largest_matrix: int
    per_position: int
    """The keys and values of one position."""

    @classmethod
    def of(cls, shell: Any) -> Self:
        """`shell` is the model without weights, in its checkpoint's dtype."""
        head = shell.get_output_embeddings()
        embedding = shell.get_input_embeddings()
        weight = getattr(head, "weight", None)
        tied = weight is not None and weight is getattr(embedding, "weight", None)
        sizes = matrix_sizes(shell)
        return cls(
            parameters=shell.num_parameters(),
            tied_head=head.weight.numel() if tied else 0,
            compactable=sum(sizes) if can_widen_later(shell) and StreamedLinear.exists() else 0,
            largest_matrix=max(sizes, default=0),
            per_position=_per_position(shell.config),
        )

    def weights(self, dtype: torch.dtype, *, tuned: bool, compact: bool = True) -> int:
        saved = 2 * self.compactable if tuned and compact and dtype == torch.float32 else 0
        numbers = self.parameters + self.tied_head if tuned else self.parameters
        return int((numbers * dtype.itemsize - saved) * _OVERHEAD)

    def packing(self, dtype: torch.dtype) -> int:
        """Return what packing holds for a moment: a plain copy of one matrix, and the kernel's own."""
        return 2 * self.largest_matrix * dtype.itemsize

    def cache(self, positions: int, dtype: torch.dtype, device: torch.device, *, tuned: bool) -> CacheBytes:
        if not tuned:
            return CacheBytes(self.per_position * positions * dtype.itemsize, 0)
        if device.type == "cpu":
            # Most of a short text's cache is never written, which takes no memory here.
            slots = min(capacity(positions), 2 * positions)
            # The compiled pass keeps its cache in float32, whatever the run's dtype.
            itemsize = 4
        else:
            # The padding of a pass takes slots too.
            slots = capacity(positions + CHUNK)
            itemsize = dtype.itemsize
        per_slot = self.per_position * itemsize
        return CacheBytes(slots * per_slot, capacity_before(slots) * per_slot)


def _per_position(config: Any) -> int:
    text = config.get_text_config(decoder=True)
    try:
        heads = getattr(text, "num_key_value_heads", None) or text.num_attention_heads
        size = getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads
        kinds = getattr(text, "layer_types", None)
        if kinds:
            layers = sum("attention" in kind and "linear" not in kind for kind in kinds)
        else:
            layers = layer_count(config) or 0
        return 2 * int(heads) * int(size) * layers
    except Exception:
        # Some configs have no heads, and some have others for each layer.
        return 0
