"""DFlash (arXiv 2602.06036): a block of mask tokens attends to the target's states, and to itself."""

from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import DynamicCache

from specviz.models.finding.heads import dflash_value
from specviz.models.heads.parts import OwnHead


class DFlashHead(OwnHead):
    def __init__(self, config: Mapping[str, Any], reads: int, tensors: Collection[str]) -> None:
        super().__init__({**config, "model_type": "qwen3"})
        self.target_size = size = self.config.hidden_size
        self.fc, self.hidden_norm = nn.Linear(reads * size, size, bias=False), self.new_norm()
        self.block_size, self._mask = (
            int(dflash_value(config, "block_size", 16)),
            dflash_value(config, "mask_token_id"),
        )
        if not (
            isinstance(self._mask, int) and 0 <= self._mask < self.config.vocab_size and self.block_size > 1
        ):
            raise ValueError("its config has no mask_token_id in its vocabulary, or a block_size under 2")
        self._scale_in = float(dflash_value(config, "input_embedding_scale", 1))
        self._scale_out = float(dflash_value(config, "output_multiplier", 1))
        self._cap, self._causal = dflash_value(config, "final_logit_softcapping"), config.get("is_causal")

    def read(self, states: Tensor, start: int, cache: DynamicCache) -> None:
        """Every layer makes its keys and values from the same merged states."""
        merged = self.hidden_norm(self.fc(states.flatten(1)))[None]
        turn = self._turn(merged, start)
        for number, layer in enumerate(self.layers):
            cache.update(*_keys_and_values(layer.self_attn, merged, turn), number)

    def block(self, token: int, start: int, count: int, cache: DynamicCache) -> Tensor:
        """The logits at each of `count` mask tokens after the text's last token."""
        device = self.borrowed["embedding"].weight.device
        hidden = self.embedded(torch.tensor([[token, *[self._mask] * count]], device=device)) * self._scale_in
        turn, places = self._turn(hidden, start), torch.arange(start + count + 1, device=device)
        behind = places[start:, None] - places
        for number, (layer, kind) in enumerate(zip(self.layers, self.config.layer_types, strict=True)):
            attention, normed, sliding = (
                layer.self_attn,
                layer.input_layernorm(hidden),
                kind == "sliding_attention",
            )
            query = _turned(attention.q_norm(_heads(attention.q_proj(normed), attention)), turn)
            keys, values = _keys_and_values(attention, normed, turn)
            if start:
                past: Any = cache.layers[number]
                keys, values = torch.cat([past.keys, keys], 2), torch.cat([past.values, values], 2)
            sees = behind.abs() < (self.config.sliding_window if sliding else len(places))
            if sliding if self._causal is None else self._causal:
                sees &= behind >= 0
            attended = scaled_dot_product_attention(query, keys, values, sees, enable_gqa=True)
            hidden = hidden + attention.o_proj(attended.transpose(1, 2).flatten(2))
            hidden = hidden + layer.mlp(layer.post_attention_layernorm(hidden))
        logits: Tensor = self.borrowed["head"](self.norm(hidden[0, 1:])) * self._scale_out
        return torch.tanh(logits / self._cap) * float(self._cap) if self._cap else logits

    def _turn(self, hidden: Tensor, start: int) -> Any:
        return self.borrowed["rotary"](
            hidden, torch.arange(start, start + hidden.shape[1], device=hidden.device)[None]
        )


def _heads(projected: Tensor, attention: Any) -> Tensor:
    return projected.reshape(*projected.shape[:2], -1, attention.head_dim).transpose(1, 2)


def _turned(heads: Tensor, turn: tuple[Tensor, Tensor]) -> Tensor:
    first, second = heads.chunk(2, -1)
    return heads * turn[0] + torch.cat([-second, first], -1) * turn[1]


def _keys_and_values(attention: Any, hidden: Tensor, turn: Any) -> tuple[Tensor, Tensor]:
    keys, values = (_heads(project(hidden), attention) for project in (attention.k_proj, attention.v_proj))
    return _turned(attention.k_norm(keys), turn), values
