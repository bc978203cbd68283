"""EAGLE-3 (Li et al., arXiv 2503.01840), in SafeAILab's layout or that of speculators."""

from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache, Qwen3Config

from specviz.decoding.interfaces import Branches
from specviz.engines.torch.heads.config import SLIDING, layer_types, window_size
from specviz.engines.torch.heads.parts import OwnHead
from specviz.engines.torch.running.masks import tree_mask

_LLAMA_CLASSES = {
    "LlamaForCausalLMEagle3",
    "Eagle3LlamaForCausalLM",
    "Eagle3MiniMaxM2ForCausalLM",
    "Eagle3Qwen2_5vlForCausalLM",
    "Eagle3Qwen3vlForCausalLM",
}
"""vLLM gives these Llama's layers. Their `model_type` is often just a copy of their target's."""


class Eagle3Head(OwnHead):
    def __init__(self, config: Mapping[str, Any], reads: int, tensors: Collection[str]) -> None:
        stated = config.get("transformer_layer_config") or config
        super().__init__(_layer_kind(stated, tensors), config, tensors)
        options = self.options
        size = self.config.hidden_size
        first = self.layers[0]
        if not options.get("use_aux_hidden_state", True):
            raise ValueError("it reads only the target's last state, as EAGLE-1 does")
        self._windows = _windows(stated, len(self.layers))
        self._norm_residual = options.get("norm_before_residual")
        self._norm_output = options.get("norm_output")
        width = reads * self.target_size
        self.fc = nn.Linear(width, size, bias="fc.bias" in tensors and bool(options.get("bias")))
        self.input_norm = self.new_norm(width) if options.get("norm_before_fc") else nn.Identity()
        norms_each = options.get("fc_norm") or options.get("use_aux_norm")
        self.fc_norm = nn.ModuleList(
            self.new_norm(self.target_size) if norms_each else nn.Identity() for _ in range(reads)
        )
        first.hidden_norm = self.new_norm()
        for name in ("q_proj", "k_proj", "v_proj"):
            narrow = getattr(first.self_attn, name)
            setattr(first.self_attn, name, nn.Linear(2 * size, narrow.out_features, narrow.bias is not None))

    def new_cache(self) -> DynamicCache:
        return DynamicCache()

    def merged(self, states: Tensor) -> Tensor:
        parts = self.input_norm(states.flatten(1)).chunk(len(self.fc_norm), -1)
        merged: Tensor = self.fc(
            torch.cat([norm(part) for norm, part in zip(self.fc_norm, parts, strict=True)], -1)
        )
        return merged

    def step(
        self, ids: Tensor, states: Tensor, positions: Tensor, tree: Branches | None, cache: Any
    ) -> Tensor:
        start = 1 + cache.get_seq_length()
        first = self.layers[0]
        tree = tree or Branches(start + ids.shape[1], ())
        masks = {
            window: tree_mask(tree, start, window, states.dtype, ids.device)[..., 1:].contiguous()
            for window in set(self._windows)
        }
        attending = {"position_embeddings": self.borrowed["rotary"](states, positions), "cache": cache}

        normed = first.hidden_norm(states)
        both = torch.cat([first.input_layernorm(self.embedded(ids)), normed], -1)
        attended = first.self_attn(both, attention_mask=masks[self._windows[0]], **attending)[0]
        states = attended + (normed if self._norm_residual else states)
        states = states + first.mlp(first.post_attention_layernorm(states))
        for layer, window in zip(self.layers[1:], self._windows[1:], strict=True):
            states = layer(states, attention_mask=masks[window], **attending)
        own: Tensor = self.norm(states) if self._norm_output else states
        return own

    def logits(self, states: Tensor) -> Tensor:
        normed = states if self._norm_output else self.norm(states)
        return self.over_target_vocabulary(self.own_logits(normed))


def _layer_kind(stated: Mapping[str, Any], tensors: Collection[str]) -> str:
    label: str = stated.get("model_type", "llama")
    classes = set(stated.get("architectures") or ())
    has_qwen3_norms = "layers.0.self_attn.q_norm.weight" in tensors
    if "Eagle3Qwen3ForCausalLM" in classes or (label == "qwen3" and has_qwen3_norms):
        return "qwen3"
    return "llama" if classes & _LLAMA_CLASSES else label


def _windows(stated: Mapping[str, Any], count: int) -> list[int | None]:
    """Return how far back each layer sees. A `sliding_window` alone is the target's, and is not used."""
    kinds = layer_types(stated, count)
    size = stated.get("sliding_window")
    switched_on = stated.get("use_sliding_window")
    if stated.get("model_type") in ("qwen2", "qwen3"):
        # Qwen's configs drop the window unless it is switched on, and keep it from their first layers.
        if not switched_on:
            return [None] * count
        first = stated.get("max_window_layers", Qwen3Config.max_window_layers)
        slides = [at >= first for at in range(count)]
    else:
        slides = [bool(switched_on)] * count
    if kinds:
        slides = [kind == SLIDING for kind in kinds]
    elif not size:
        return [None] * count
    return [window_size(size) if each else None for each in slides]
