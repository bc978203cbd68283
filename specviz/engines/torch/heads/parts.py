"""What the heads with a checkpoint of their own share."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from transformers import LlamaConfig, Qwen3Config
from transformers.models.llama import modeling_llama as llama
from transformers.models.qwen3 import modeling_qwen3 as qwen3

from specviz.engines.torch.heads.config import layer_config, options_of

_CLASSES: dict[str, tuple[Any, Any, Any]] = {
    "llama": (LlamaConfig, llama.LlamaDecoderLayer, llama.LlamaRotaryEmbedding),
    "qwen3": (Qwen3Config, qwen3.Qwen3DecoderLayer, qwen3.Qwen3RotaryEmbedding),
}
_NAMES_SHOWN = 3


def refuse_leftovers(names: Iterable[str]) -> None:
    """Raise `ValueError` if any tensors are unused. A head that runs without them guesses badly."""
    leftovers = sorted(names)
    if not leftovers:
        return
    listed = ", ".join(leftovers[:_NAMES_SHOWN])
    if len(leftovers) > _NAMES_SHOWN:
        listed += f" and {len(leftovers) - _NAMES_SHOWN:,} more"
    raise ValueError(f"its weights hold {listed}, which specviz would leave unused")


class OwnHead(nn.Module):
    """Its parameters have the checkpoint's names. What it borrows from the target stays out of its tree."""

    def __init__(self, layer_kind: str, config: Mapping[str, Any], tensors: Collection[str]) -> None:
        super().__init__()
        if layer_kind not in _CLASSES:
            raise ValueError(f"its layers are of the type {layer_kind}, and not Llama's or Qwen3's")
        config_class, layer_class, self._rotary_class = _CLASSES[layer_kind]
        self.config = layer_config(config.get("transformer_layer_config") or config, config_class)
        self.options = options_of(config)
        count = self.config.num_hidden_layers
        self.layers: Any = nn.ModuleList(layer_class(self.config, at) for at in range(count))
        self.norm = self.new_norm()
        self.target_size: int = self.options.get("target_hidden_size") or self.config.hidden_size
        self.borrowed: dict[str, Any] = {}
        self._logit_scale = float(self.options.get("logit_scale", 1))
        self._add_vocabulary(tensors)

    def _add_vocabulary(self, tensors: Collection[str]) -> None:
        """It may have its own embedding and output layer, and the latter may cover only some tokens."""
        size = self.config.hidden_size
        whole = self.config.vocab_size
        kept = self.options.get("draft_vocab_size") or whole
        if "embed_tokens.weight" in tensors:
            self.embed_tokens = nn.Embedding(whole, size)
        if kept < whole or "lm_head.weight" in tensors:
            self.lm_head = nn.Linear(size, kept, bias=False)
        mapped = kept < whole or "d2t" in tensors
        self.d2t: Tensor | None
        self.register_buffer("d2t", torch.zeros(kept, dtype=torch.long) if mapped else None)

    def new_norm(self, size: int = 0) -> nn.Module:
        return llama.LlamaRMSNorm(size or self.config.hidden_size, self.config.rms_norm_eps)

    def join(self, target: Any) -> None:
        rotary = self._rotary_class(self.config).to(target.device)
        self.borrowed = {
            "rotary": rotary,
            "embedding": target.get_input_embeddings(),
            "head": target.get_output_embeddings(),
        }

    def embedded(self, ids: Tensor) -> Tensor:
        """Return the table's own rows, without the scale that some targets put on them."""
        return torch.embedding(getattr(self, "embed_tokens", self.borrowed["embedding"]).weight, ids)

    def own_logits(self, normed: Tensor) -> Tensor:
        """Return one logit for each token of the head's own vocabulary."""
        logits: Tensor
        if hasattr(self, "lm_head"):
            logits = self.lm_head(normed)
        elif hasattr(self, "embed_tokens") and self.config.tie_word_embeddings:
            logits = nn.functional.linear(normed, self.embed_tokens.weight)
        else:
            logits = self.borrowed["head"](normed)
        return logits * self._logit_scale

    def over_target_vocabulary(self, logits: Tensor) -> Tensor:
        """Spread the logits by the offsets in `d2t`. A token that the head lacks is never guessed."""
        if self.d2t is None:
            return logits
        ids = self.d2t + torch.arange(len(self.d2t), device=logits.device)
        return logits.new_full((len(logits), self.config.vocab_size), -torch.inf).index_copy_(1, ids, logits)
