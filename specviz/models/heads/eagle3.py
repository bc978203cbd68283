"""EAGLE-3 (Li et al., arXiv 2503.01840), in SafeAILab's layout or that of speculators."""

from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache

from specviz.decoding.interfaces import Branches
from specviz.models.heads.parts import OwnHead
from specviz.models.running.masks import tree_mask, windows


class Eagle3Head(OwnHead):
    def __init__(self, config: Mapping[str, Any], reads: int, tensors: Collection[str]) -> None:
        super().__init__(config.get("transformer_layer_config") or config)
        options = {**(config.get("eagle_config") or {}), **config}
        if not options.get("use_aux_hidden_state", True):
            raise ValueError("it reads only the target's last state, as EAGLE-1 does")
        size, first = self.config.hidden_size, self.layers[0]
        self.target_size: int = options.get("target_hidden_size") or size
        self._norm_residual, self._norm_output = (
            options.get("norm_before_residual"),
            options.get("norm_output"),
        )
        self.fc = nn.Linear(reads * self.target_size, size, bias=False)
        self.input_norm = (
            self.new_norm(reads * self.target_size) if options.get("norm_before_fc") else nn.Identity()
        )
        each = (
            self.new_norm(self.target_size) if options.get("fc_norm") else nn.Identity() for _ in range(reads)
        )
        self.fc_norm, first.hidden_norm = nn.ModuleList(each), self.new_norm()
        for name in ("q_proj", "k_proj", "v_proj"):
            narrow = getattr(first.self_attn, name)
            setattr(first.self_attn, name, nn.Linear(2 * size, narrow.out_features, narrow.bias is not None))
        vocabulary = self.config.vocab_size
        kept = options.get("draft_vocab_size") or vocabulary
        if "embed_tokens.weight" in tensors:
            self.embed_tokens = nn.Embedding(vocabulary, size)
        if kept < vocabulary or "lm_head.weight" in tensors:
            self.lm_head = nn.Linear(size, kept, bias=False)
        self.d2t: Tensor | None
        self.register_buffer("d2t", torch.zeros(kept, dtype=torch.long) if kept < vocabulary else None)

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
        start, first = 1 + cache.get_seq_length(), self.layers[0]
        tree, seen = tree or Branches(start + ids.shape[1], ()), windows(self.config)
        kinds = getattr(self.config, "layer_types", None) or [*seen] * len(self.layers)
        masks = {
            kind: tree_mask(tree, start, seen[kind], states.dtype, ids.device)[..., 1:].contiguous()
            for kind in seen
        }
        attending = {"position_embeddings": self.borrowed["rotary"](states, positions), "cache": cache}

        normed = first.hidden_norm(states)
        both = torch.cat([first.input_layernorm(self.embedded(ids)), normed], -1)
        attended = first.self_attn(both, attention_mask=masks[kinds[0]], **attending)[0]
        states = attended + (normed if self._norm_residual else states)
        states = states + first.mlp(first.post_attention_layernorm(states))
        for layer, kind in zip(self.layers[1:], kinds[1:], strict=True):
            states = layer(states, attention_mask=masks[kind], **attending)
        own: Tensor = self.norm(states) if self._norm_output else states
        return own

    def logits(self, states: Tensor) -> Tensor:
        head = getattr(self, "lm_head", self.borrowed["head"])
        logits: Tensor = head(states if self._norm_output else self.norm(states))
        if self.d2t is None:
            return logits
        # `d2t` holds offsets. A token outside its vocabulary is one that it never guesses.
        ids = self.d2t + torch.arange(len(self.d2t), device=logits.device)
        return logits.new_full((len(logits), self.config.vocab_size), -torch.inf).index_copy_(1, ids, logits)
