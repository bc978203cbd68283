"""How much memory a model will need, worked out from its config."""

from dataclasses import dataclass
from typing import Any, Self

import torch

from specviz.models.running.layers import layer_count
from specviz.models.running.tuned.kernels import StreamedLinear
from specviz.models.running.tuned.packing import matrix_sizes
from specviz.models.running.tuned.tuning import can_widen_later

_OVERHEAD = 1.05
"""Activations, and what the allocator holds back."""


@dataclass(frozen=True)
class Footprint:
    """The fields count numbers, and the methods give bytes."""

    parameters: int
    tied_head: int
    """A head that shares the embedding's weights gets a copy of its own when it is packed."""
    compactable: int
    """Those that the tuned path is expected to keep in 16 bits, in a float32 run."""
    largest_matrix: int
    per_position: int
    """The keys and values of one position."""

    @classmethod
    def of(cls, shell: Any) -> Self:
        """`shell` is the model without weights, in its checkpoint's dtype."""
        head, embedding = shell.get_output_embeddings(), shell.get_input_embeddings()
        weight = getattr(head, "weight", None)
        tied = weight is not None and weight is getattr(embedding, "weight", None)
        sizes = sorted(matrix_sizes(shell))
        return cls(
            parameters=shell.num_parameters(),
            tied_head=head.weight.numel() if tied else 0,
            compactable=sum(sizes) if can_widen_later(shell) and StreamedLinear.exists() else 0,
            largest_matrix=sum(sizes[-1:]),
            per_position=_per_position(shell.config),
        )

    def weights(self, dtype: torch.dtype, *, tuned: bool, compact: bool = True) -> int:
        saved = 2 * self.compactable if tuned and compact and dtype == torch.float32 else 0
        return int(((self.parameters + self.tied_head * tuned) * dtype.itemsize - saved) * _OVERHEAD)

    def packing(self, dtype: torch.dtype) -> int:
        """Held for a moment on top of the weights: a plain copy of each matrix, and the kernel's own."""
        return 2 * self.largest_matrix * dtype.itemsize

    def cache(self, positions: int, dtype: torch.dtype, *, tuned: bool) -> int:
        """The fixed-shape pass allocates at least twice what it needs, so that it seldom has to move."""
        return self.per_position * positions * dtype.itemsize * (2 if tuned else 1)


def _per_position(config: Any) -> int:
    text = config.get_text_config(decoder=True)
    try:
        heads = getattr(text, "num_key_value_heads", None) or text.num_attention_heads
        size = getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads
        kinds = getattr(text, "layer_types", None)
        layers = sum("attention" in kind and "linear" not in kind for kind in kinds or ())
        return 2 * int(heads) * int(size) * (layers if kinds else layer_count(config) or 0)
    except Exception:
        # Some configs have no heads, and some have others for each layer.
        return 0
