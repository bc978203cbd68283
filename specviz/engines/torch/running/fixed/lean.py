"""The pass of Llama and its close kin, in a third of transformers' operations, on the same weights.

A small model's pass is mostly the cost of starting its operations, on a CPU and inside a CUDA graph alike.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, rms_norm, silu

from specviz.engines.torch.running import rope
from specviz.engines.torch.running.fixed.network import Inputs, Unsuited, additive, attend
from specviz.engines.torch.running.masks import windows
from specviz.engines.torch.running.states import picked_states
from specviz.engines.torch.running.tuned.packing import packed_together

_CLASSES = {
    f"transformers.models.{name.lower()}.modeling_{name.lower()}.{name}ForCausalLM"
    for name in ("Llama", "Mistral", "Qwen2", "Qwen3")
}
_Product = Callable[[Tensor, Tensor | None], Tensor]
"""Multiplies its first argument by the weights, and adds the second."""


def _product(*layers: Any) -> _Product:
    """Return one product for layers that share an input."""
    if packed := packed_together(layers):
        return packed.product
    if any(type(layer) is not nn.Linear for layer in layers):
        raise Unsuited("its linear layers are not plain ones")
    weight = layers[0].weight
    bias = layers[0].bias
    if len(layers) > 1:
        if not hasattr(layers[0], "joined"):
            layers[0].joined = torch.cat([layer.weight for layer in layers])
            # Each keeps a view of its part, so the weights are held once.
            parts = layers[0].joined.split([len(layer.weight) for layer in layers])
            for layer, part in zip(layers, parts, strict=True):
                layer.weight.data = part
        weight = layers[0].joined
        if bias is not None:
            bias = torch.cat([layer.bias for layer in layers])

    def product(inputs: Tensor, added: Tensor | None) -> Tensor:
        outputs = linear(inputs, weight, bias)
        return outputs if added is None else outputs.add_(added)

    return product


class _Layer:
    def __init__(self, layer: Any, config: Any) -> None:
        attention = layer.self_attn
        mlp = layer.mlp
        self._heads = config.num_attention_heads, config.num_key_value_heads
        self._size = attention.head_dim
        self._scale = attention.scaling
        self._eps = config.rms_norm_eps
        self._qkv = _product(attention.q_proj, attention.k_proj, attention.v_proj)
        self._gate_up = _product(mlp.gate_proj, mlp.up_proj)
        self._out = _product(attention.o_proj)
        self._down = _product(mlp.down_proj)
        self._norms = layer.input_layernorm.weight, layer.post_attention_layernorm.weight
        self.head_norms = None
        if hasattr(attention, "q_norm"):
            pairs = zip((attention.q_norm, attention.k_norm), self._heads, strict=True)
            self.head_norms = torch.cat([norm.weight.expand(count, -1) for norm, count in pairs])

    def __call__(
        self, hidden: Tensor, turn: Sequence[Tensor], mask: Tensor, slots: Tensor, *cache: Tensor
    ) -> Tensor:
        batch, count, size = hidden.shape
        queries, shared = self._heads
        cos, sin = turn
        keys, values = cache
        heads = self._qkv(rms_norm(hidden, (size,), self._norms[0], self._eps), None)
        heads = heads.view(batch, count, -1, self._size).transpose(1, 2)
        turned = heads[:, : queries + shared]
        if self.head_norms is not None:
            turned = rms_norm(turned, (self._size,), None, self._eps) * self.head_norms[:, None]
        turned = (turned * cos).addcmul_(turned.roll(self._size // 2, -1), sin)
        keys.index_copy_(2, slots, turned[:, queries:])
        values.index_copy_(2, slots, heads[:, queries + shared :])
        attended = attend(turned[:, :queries], keys, values, mask, self._scale)
        hidden = self._out(attended.reshape(batch, count, -1), hidden)
        gate, up = self._gate_up(rms_norm(hidden, (size,), self._norms[1], self._eps), None).chunk(2, -1)
        return self._down(silu(gate).mul_(up), hidden)


class LeanNetwork:
    title = "lean fixed-shape pass"

    @torch.no_grad()
    def __init__(self, model: Any) -> None:
        config = model.config
        self._model = model.model
        if f"{type(model).__module__}.{type(model).__name__}" not in _CLASSES or config.hidden_act != "silu":
            raise Unsuited("it is not of the Llama family")
        if rope.depends_on_length(config):
            raise Unsuited("its rotary factors depend on the text's length")
        self._config = config
        self.width = int(config.vocab_size)
        self._layers = [_Layer(layer, config) for layer in self._model.layers]
        self._head = _product(model.lm_head)
        kinds = list(windows(config))
        layer_types = getattr(config, "layer_types", None) or kinds * len(self._layers)
        self._kinds = [kinds.index(kind) for kind in layer_types]
        size = self._model.layers[0].self_attn.head_dim
        weight = self._model.norm.weight
        self.empty_store = weight.new_empty(2 * len(self._layers), 1, config.num_key_value_heads, 0, size)
        rotary = self._model.rotary_emb
        # With the first half's angles negated, the sines carry the sign of the rotation.
        self._frequencies = torch.cat([-rotary.inv_freq, rotary.inv_freq]).float()
        self._gain = float(rotary.attention_scaling)

    @property
    def windows(self) -> Sequence[int | None]:
        return list(windows(self._config).values())

    def __call__(self, inputs: Inputs, store: Tensor, layers: Sequence[int]) -> tuple[Tensor, ...]:
        config = self._config
        cache = store.unbind(0)
        heads_in_a_group = config.num_attention_heads // store.shape[2]
        masks = additive(inputs.hidden, store.dtype).repeat(1, heads_in_a_group, 1).unbind(0)
        angles = inputs.positions[:, None] * self._frequencies
        turn = [(each * self._gain).to(store.dtype) for each in (angles.cos(), angles.sin())]
        states = [self._model.embed_tokens(inputs.ids).expand(store.shape[1], -1, -1)]
        for number, (layer, kind) in enumerate(zip(self._layers, self._kinds, strict=False)):
            states.append(
                layer(states[-1], turn, masks[kind], inputs.slots, *cache[2 * number : 2 * number + 2])
            )
        before_norm = states[-1]
        states[-1] = rms_norm(states[-1], (config.hidden_size,), self._model.norm.weight, config.rms_norm_eps)
        logits = self._head(states[-1].index_select(1, inputs.keep), None)[0].float()
        return (logits, picked_states(layers, states, before_norm)) if layers else (logits,)
