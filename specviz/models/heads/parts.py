"""What the heads with a checkpoint of their own share."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from transformers import LlamaConfig, Qwen3Config
from transformers.models.llama import modeling_llama as llama
from transformers.models.qwen3 import modeling_qwen3 as qwen3

_CLASSES: dict[str, tuple[Any, Any, Any]] = {
    "llama": (LlamaConfig, llama.LlamaDecoderLayer, llama.LlamaRotaryEmbedding),
    "qwen3": (Qwen3Config, qwen3.Qwen3DecoderLayer, qwen3.Qwen3RotaryEmbedding),
}


class OwnHead(nn.Module):
    """Its parameters have the checkpoint's names. What it borrows from the target stays out of its tree."""

    def __init__(self, layer_config: Mapping[str, Any]) -> None:
        super().__init__()
        if (kind := layer_config.get("model_type", "llama")) not in _CLASSES:
            raise ValueError(f"its layers are of the type {kind}, and not Llama's or Qwen3's")
        config_class, layer_class, self._rotary_class = _CLASSES[kind]
        unused = ("auto_map", "quantization_config", "architectures")
        self.config = config = config_class.from_dict(
            {k: v for k, v in layer_config.items() if k not in unused}
        )
        config._attn_implementation = "sdpa"
        self.layers: Any = nn.ModuleList(layer_class(config, at) for at in range(config.num_hidden_layers))
        self.norm = self.new_norm()
        self.borrowed: dict[str, Any] = {}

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
        """The table's own rows, without the scale that some targets put on them."""
        return torch.embedding(getattr(self, "embed_tokens", self.borrowed["embedding"]).weight, ids)
