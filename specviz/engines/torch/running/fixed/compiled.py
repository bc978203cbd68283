"""The lean pass on a CPU, with attention as its only torch operation in a layer."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from specviz.decoding.interfaces import BEFORE_FINAL_NORM
from specviz.engines.torch.running.fixed.lean import LeanNetwork
from specviz.engines.torch.running.fixed.network import Inputs, Unsuited, additive
from specviz.engines.torch.running.tuned.between import LANES, between
from specviz.engines.torch.running.tuned.kernels import StreamedLinear
from specviz.engines.torch.running.tuned.packing import packed_together

_FLOAT_BYTES = 4


def _streamed(*layers: Any, biased: bool = False) -> StreamedLinear:
    found = packed_together(layers)
    if not isinstance(found, StreamedLinear) or (found.offset is not None and not biased):
        raise Unsuited("its weights are not streamed")
    return found


class _Layer:
    def __init__(self, layer: Any, head_norms: Tensor | None) -> None:
        attention = layer.self_attn
        mlp = layer.mlp
        self.qkv = _streamed(attention.q_proj, attention.k_proj, attention.v_proj, biased=True)
        self.gate_up = _streamed(mlp.gate_proj, mlp.up_proj)
        self.out = _streamed(attention.o_proj)
        self.down = _streamed(mlp.down_proj)
        norms = layer.input_layernorm.weight, layer.post_attention_layernorm.weight, head_norms
        self._norms = [None if each is None else each.float().contiguous() for each in norms]
        # These are addresses, which `_norms` keeps alive. The kernels read 0 as no norm.
        addresses = [0 if each is None else each.data_ptr() for each in self._norms]
        self.attention_norm, self.mlp_norm, self.head_norms = addresses


class CompiledNetwork(LeanNetwork):
    """It takes no padding. Whatever the run's dtype, it keeps the states and the cache in float32."""

    title = "compiled pass"

    def __init__(self, model: Any) -> None:
        self._output = _streamed(getattr(model, "lm_head", None))
        super().__init__(model)
        self._compiled = [
            _Layer(stock, lean.head_norms)
            for stock, lean in zip(self._model.layers, self._layers, strict=True)
        ]
        self._last_norm = self._model.norm.weight.float()
        self.empty_store = self.empty_store.float()
        self._scale = self._model.layers[0].self_attn.scaling
        self._between = between()
        if self.empty_store.shape[4] % (2 * LANES):
            raise Unsuited("its heads have an odd size")

    def __call__(self, inputs: Inputs, store: Tensor, layers: Sequence[int]) -> tuple[Tensor, ...]:
        config = self._config
        norm, turn, gate, _ = self._between
        # The store holds each layer's keys and then its values, with `shared` heads of `size` numbers.
        _, batch, shared, length, size = store.shape
        count = len(inputs.ids)
        rows = batch * count
        queries = config.num_attention_heads
        eps = config.rms_norm_eps
        masks = additive(inputs.hidden, torch.float32).unbind(0)
        cache = store.unbind(0)
        angles = inputs.positions[:, None] * self._frequencies[size // 2 :]
        cos = angles.cos() * self._gain
        sin = angles.sin() * self._gain

        hidden = self._model.embed_tokens(inputs.ids).float().repeat(batch, 1, 1)
        heads = hidden.new_empty(batch, count, queries + 2 * shared, size)
        width = hidden.shape[2]
        inner = config.intermediate_size
        query = heads[:, :, :queries].transpose(1, 2)
        buffers = [hidden.new_empty(rows, columns) for columns in (width, width, 2 * inner, inner)]
        # From here these names are addresses, and the tensors above keep their memory alive.
        state, qkv, normed, middle, gate_up, gated = (each.data_ptr() for each in (hidden, heads, *buffers))
        side_stride, sequence_stride, head_stride, _, _ = store.stride()
        # The new tokens take the store's last `count` slots.
        first_slot = store.data_ptr() + _FLOAT_BYTES * (length - count) * size
        turning = cos.data_ptr(), sin.data_ptr()
        capacity = head_stride // size
        shapes = count, queries, shared, size, capacity, eps

        wanted = [at if at == BEFORE_FINAL_NORM else at % (len(self._compiled) + 1) for at in layers]
        states = {}
        for number, (layer, kind) in enumerate(zip(self._compiled, self._kinds, strict=False)):
            if number in wanted:
                states[number] = hidden[0].clone()
            # Attention: middle = state + out(attend(qkv(norm(state))))
            norm(state, layer.attention_norm, normed, rows, width, eps)
            bias = None if layer.qkv.offset is None else layer.qkv.offset.repeat(rows)
            layer.qkv.run(normed, qkv, 0 if bias is None else bias.data_ptr(), rows)
            for each in range(batch):
                keys = first_slot + _FLOAT_BYTES * (2 * number * side_stride + each * sequence_stride)
                own_heads = qkv + _FLOAT_BYTES * each * heads.stride(0)
                values = keys + _FLOAT_BYTES * side_stride
                turn(own_heads, *turning, layer.head_norms, keys, values, *shapes)
            attended = scaled_dot_product_attention(
                query,
                cache[2 * number],
                cache[2 * number + 1],
                masks[kind],
                scale=self._scale,
                enable_gqa=True,
            )
            attended = attended.transpose(1, 2).contiguous()
            layer.out.run(attended.data_ptr(), middle, state, rows)
            # The MLP: state = middle + down(gate(gate_up(norm(middle))))
            norm(middle, layer.mlp_norm, normed, rows, width, eps)
            layer.gate_up.run(normed, gate_up, 0, rows)
            gate(gate_up, gated, rows, inner)
            layer.down.run(gated, state, middle, rows)
        if BEFORE_FINAL_NORM in wanted:
            states[BEFORE_FINAL_NORM] = hidden[0].clone()
        norm(state, self._last_norm.data_ptr(), state, rows, width, eps)
        states[len(self._compiled)] = hidden[0]
        kept = hidden.index_select(1, inputs.keep)
        logits = hidden.new_empty(batch, len(inputs.keep), self.width)
        self._output.run(kept.data_ptr(), logits.data_ptr(), 0, batch * len(inputs.keep))
        if not layers:
            return (logits[0],)
        return logits[0], torch.stack([states[layer] for layer in wanted], 1)
