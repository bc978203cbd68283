"""Faults planted in transformers' caches, each of which the proof at load has to find."""

import pytest
import torch
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer, LinearAttentionCacheLayerMixin

from specviz import SpecvizError
from support.engine import load, run
from support.tiny import family_model, generated, save, tiny_model

DTYPES = pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)


def fades(crop, layer, count):
    crop(layer, count)
    layer.values = layer.values * 0.97


def does_nothing(crop, layer, count):
    pass


def drops_the_oldest(crop, layer, count):
    layer.keys, layer.values = layer.keys[..., -count:, :], layer.values[..., -count:, :]


def loses_the_edge_of_a_full_window(crop, layer, count):
    crop(layer, count)
    if layer.cumulative_length >= layer.sliding_window:
        layer.values = layer.values.index_fill(2, torch.tensor([0]), 0)


def keeps_the_recurrent_state(crop, layer, count):
    state = layer.recurrent_states[0]
    crop(layer, count)
    layer.recurrent_states[0] = state


def undoes_only_the_last_pass(crop, layer, count):
    states = layer.recurrent_states_history[0]
    if layer.recurrent_states_to_keep == 1:
        states[:] = states[-1:] * len(states)
    crop(layer, count)


@DTYPES
@pytest.mark.parametrize(
    ("kind", "options", "owner", "fault"),
    [
        ("llama", {}, DynamicLayer, fades),
        ("llama", {}, DynamicLayer, does_nothing),
        ("llama", {}, DynamicLayer, drops_the_oldest),
        ("mistral", {"sliding_window": 4096}, DynamicSlidingWindowLayer, loses_the_edge_of_a_full_window),
        ("qwen3_5_text", {}, LinearAttentionCacheLayerMixin, keeps_the_recurrent_state),
        ("qwen3_5_text", {}, LinearAttentionCacheLayerMixin, undoes_only_the_last_pass),
    ],
)
def test_a_cache_that_rewinds_wrongly_is_refused(tmp_path, monkeypatch, dtype, kind, options, owner, fault):
    folder, crop = save(tmp_path, family_model(kind, **options)), owner.crop
    monkeypatch.setattr(owner, "crop", lambda layer, count: fault(crop, layer, count))
    with pytest.raises(SpecvizError, match=r"cannot be rewound \(.+\). Choose another"):
        load(folder, dtype, tune=False)


@DTYPES
@pytest.mark.parametrize("tune", [True, False])
def test_a_recurrent_model_that_forgets_its_state_is_refused_with_the_reason(tmp_path, dtype, tune):
    # transformers starts Mamba's scan over several positions from zero.
    with pytest.raises(SpecvizError, match="its recurrent layers forget the text so far"):
        load(save(tmp_path, tiny_model("mamba")), dtype, tune)


def test_a_model_that_needs_its_positions_given_gets_them(tmp_path):
    mamba = {"mamba_n_heads": 8, "mamba_d_head": 8, "mamba_d_state": 8, "mamba_chunk_size": 8}
    model = tiny_model("bamba", attn_layer_indices=[1], **mamba)
    result = run(save(tmp_path, model), "layers:1", max_new_tokens=12, stock=True)
    assert result["token_ids"] == generated(model, [5, 9, 7], 12)


def test_the_window_that_the_proof_narrows_is_whole_again_for_the_run(tmp_path):
    model, tokens = family_model("mistral", sliding_window=12), list(range(3, 33))
    logits = load(save(tmp_path, model), tune=False).new_cache().extend(tokens, 30)
    torch.testing.assert_close(torch.from_numpy(logits), model(torch.tensor([tokens])).logits[0])
