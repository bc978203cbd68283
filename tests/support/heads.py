"""Random heads and their target. Each tensor comes from its name, so that any environment makes the same."""

import json
import zlib

import numpy as np
import torch
from safetensors.torch import save_file
from transformers import LlamaConfig, LlamaForCausalLM

LAYER = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4, "num_key_value_heads": 2}
LAYER |= {"head_dim": 8, "vocab_size": 64, "rms_norm_eps": 1e-5, "rope_theta": 5000.0}
PROMPT, K, EXTRA = [5, 9, 7, 30, 12, 44], 3, 21
ACCEPTED = (3, 1, 0, 3, 2, 0)
"""Guesses kept in each round, whatever the target thinks of them. It then writes `EXTRA`."""
EAGLE = {
    "plain": {},
    "norm before residual": {"norm_before_residual": True, "eagle_aux_hidden_state_layer_ids": [1, 4, 6]},
    "norm before fc": {"norm_before_fc": True},
    "other norms": {"fc_norm": True, "norm_output": True},
    "two qwen3 layers": {"layer": {"model_type": "qwen3", "num_hidden_layers": 2}},
    "last layer": {"eagle_aux_hidden_state_layer_ids": [3, 6, 8]},
    "window": {"layer": {"layer_types": ["sliding_attention"], "sliding_window": 4}},
}
DFLASH = {
    "plain": {"dflash_config": {"mask_token_id": 2}},
    "sliding": {
        "dflash_config": {"mask_token_id": 2, "target_layer_ids": [0, 2, 6], "final_logit_softcapping": 3.0},
        "layer_types": ["sliding_attention", "full_attention"],
        "use_sliding_window": True,
        "sliding_window": 5,
    },
    "causal": {"dflash_config": {"mask_token_id": 2}, "is_causal": True},
    "two-way window": {
        "dflash_config": {"mask_token_id": 2},
        "layer_types": ["sliding_attention"] * 2,
        "use_sliding_window": True,
        "sliding_window": 3,
        "is_causal": False,
    },
}


def tensor(name, *shape):
    values = np.random.default_rng(zlib.crc32(name.encode())).normal(size=shape) * 0.2
    return torch.tensor(values + (len(shape) == 1), dtype=torch.float32)


def target():
    model = LlamaForCausalLM(LlamaConfig(**LAYER, num_hidden_layers=8, eos_token_id=None)).eval()
    model.load_state_dict({name: tensor(name, *each.shape) for name, each in model.state_dict().items()})
    return model


def _layer(number, inputs, head_norms):
    shapes = {
        "self_attn.q_proj": (32, inputs),
        "self_attn.k_proj": (16, inputs),
        "self_attn.v_proj": (16, inputs),
    }
    shapes |= {"self_attn.o_proj": (32, 32), "input_layernorm": (32,), "post_attention_layernorm": (32,)}
    shapes |= {"mlp.gate_proj": (64, 32), "mlp.up_proj": (64, 32), "mlp.down_proj": (32, 64)}
    shapes |= {"self_attn.q_norm": (8,), "self_attn.k_norm": (8,)} if head_norms else {}
    return {f"layers.{number}.{name}": shape for name, shape in shapes.items()}


def _tensors(shapes):
    return {f"{name}.weight": tensor(name, *shape) for name, shape in shapes.items()}


def eagle(variant):
    """In the layout of speculators. It guesses among the odd ids."""
    options = dict(EAGLE[variant])
    layer = LAYER | {"model_type": "llama", "num_hidden_layers": 1} | options.pop("layer", {})
    config = {"speculators_model_type": "eagle3", "transformer_layer_config": layer, "draft_vocab_size": 32}
    shapes = {"fc": (32, 96), "norm": (32,), "lm_head": (32, 32), "layers.0.hidden_norm": (32,)}
    for number in range(layer["num_hidden_layers"]):
        shapes |= _layer(number, 32 if number else 64, layer["model_type"] == "qwen3")
    if "norm_before_fc" in options:
        shapes["input_norm"] = (96,)
    if "fc_norm" in options:
        shapes |= {"embed_tokens": (64, 32)} | {f"fc_norm.{at}": (32,) for at in range(3)}
    return config | options, _tensors(shapes) | {"d2t": torch.arange(32) + 1}


def flat(config, tensors):
    """The same head in SafeAILab's layout."""
    config = config["transformer_layer_config"] | {
        "architectures": ["LlamaForCausalLMEagle3"],
        "draft_vocab_size": 32,
    }
    return config, {name.replace("layers.0.", "midlayer."): each for name, each in tensors.items()}


def dflash(variant):
    config = LAYER | {"architectures": ["DFlashDraftModel"], "model_type": "qwen3", "num_hidden_layers": 2}
    config |= {"num_target_layers": 8, "block_size": 6} | DFLASH[variant]
    reads = len(config["dflash_config"].get("target_layer_ids", range(2)))
    shapes = {"fc": (32, 32 * reads), "norm": (32,), "hidden_norm": (32,)}
    return config, _tensors(shapes | _layer(0, 32, True) | _layer(1, 32, True))


def save_head(folder, config, tensors):
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    save_file(tensors, folder / "model.safetensors")
    return str(folder)


def played(logits_after):
    """Each round's logits for each greedy guess, from `logits_after(text, guesses so far)`."""
    text, rounds = list(PROMPT), []
    for accepted in ACCEPTED:
        rounds.append([])
        for _ in range(K):
            with torch.no_grad():
                rounds[-1].append(logits_after(text, [int(each.argmax()) for each in rounds[-1]]))
        text += [*(int(each.argmax()) for each in rounds[-1][:accepted]), EXTRA]
    return torch.stack([torch.stack(each) for each in rounds]).numpy()
