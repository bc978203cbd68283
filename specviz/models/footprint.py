"""How much memory a model will need, worked out from its config."""

from dataclasses import dataclass
from typing import Any, Self

from specviz.models.layers import layer_count
from specviz.models.tuned.packing import matrix_sizes, worker_count


@dataclass(frozen=True)
class Footprint:
    """Counts of numbers, to be multiplied by a dtype's size."""

    parameters: int
    tied_head: int
    """A head that shares the embedding's weights gets a copy of its own when it is packed."""
    packing: int
    """What packing holds for a moment, on top of the finished weights."""
    per_position: int
    """The keys and values of one position."""

    @classmethod
    def of(cls, shell: Any) -> Self:
        head, embedding = shell.get_output_embeddings(), shell.get_input_embeddings()
        weight = getattr(head, "weight", None)
        tied = weight is not None and weight is getattr(embedding, "weight", None)
        return cls(
            parameters=shell.num_parameters(),
            tied_head=head.weight.numel() if tied else 0,
            # Each worker has a plain copy of its matrix beside the packed one, and may try a second kernel.
            packing=2 * sum(sorted(matrix_sizes(shell))[-worker_count() :]),
            per_position=_per_position(shell.config),
        )

    def weights(self, *, tuned: bool) -> int:
        """At most: 16-bit storage halves this, but only loading shows whether it can be used."""
        return self.parameters + self.tied_head * tuned

    def cache(self, positions: int, *, tuned: bool) -> int:
        """The traced pass allocates twice what it needs, so that it seldom has to move."""
        return self.per_position * positions * (2 if tuned else 1)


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
