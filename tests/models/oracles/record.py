"""Records the logits of speculators and of dflash for the random heads of tests/support/heads.py.

They need an older transformers, so run this in an environment of its own, from the folder `tests`:

    pip install speculators==0.9.0 dflash==0.1.0
    TORCHDYNAMO_DISABLE=1 PYTHONPATH=. python models/oracles/record.py

Each guess is computed afresh from the whole text, with no cache kept between guesses.
"""

from pathlib import Path

import numpy as np
import torch
from dflash.model import DFlashDraftModel, extract_context_feature
from speculators.models.eagle3 import Eagle3DraftModel, Eagle3SpeculatorConfig
from transformers import AutoConfig, Qwen3Config

from support import heads

TARGET = heads.target()
# vLLM and SGLang give a head the last layer's state before the final norm.
TARGET.model.norm = torch.nn.Identity()


def states(text):
    return TARGET(torch.tensor([text[:-1]]), output_hidden_states=True).hidden_states


def eagle(variant):
    config, tensors = heads.eagle(variant)
    layer = AutoConfig.for_model(**config["transformer_layer_config"], attn_implementation="eager")
    stated = {"norm_before_residual": False} | config | {"transformer_layer_config": layer}
    model, steps = Eagle3DraftModel(Eagle3SpeculatorConfig(**stated)).eval(), []
    borrowed = {"embed_tokens.weight": TARGET.model.embed_tokens.weight}
    assert not model.load_state_dict(borrowed | tensors, strict=False).unexpected_keys
    model.lm_head.register_forward_hook(lambda _, __, logits: steps.append(logits))

    def logits_after(text, guesses):
        found = states(text)
        hidden = torch.cat(
            [found[at] for at in config.get("eagle_aux_hidden_state_layer_ids", (2, 4, 5))], -1
        )
        ids = torch.tensor([text[1:] + guesses + [0] * heads.K])
        hidden = torch.nn.functional.pad(hidden, (0, 0, 0, ids.shape[1] - hidden.shape[1]))
        model(hidden, ids, torch.zeros_like(ids), ttt_steps=len(guesses) + 1)
        whole = torch.full((64,), -torch.inf)
        return whole.index_copy(0, torch.arange(32) + tensors["d2t"], steps[-1][0, len(text) - 2])

    return heads.played(logits_after)


def dflash(variant):
    config, tensors = heads.dflash(variant)
    model = DFlashDraftModel(Qwen3Config.from_dict(config)).eval()
    model.load_state_dict(tensors)

    def logits_after(text, guesses):
        block = TARGET.model.embed_tokens(torch.tensor([[text[-1], *[model.mask_token_id] * heads.K]]))
        read = extract_context_feature(states(text), model.target_layer_ids)
        hidden = model(torch.arange(len(text) + heads.K)[None], noise_embedding=block, target_hidden=read)
        return model.compute_logits(hidden, TARGET.lm_head)[0, 1 + len(guesses)]

    return heads.played(logits_after)


if __name__ == "__main__":
    recorded = {f"eagle {variant}": eagle(variant) for variant in heads.EAGLE}
    recorded |= {f"dflash {variant}": dflash(variant) for variant in heads.DFLASH}
    np.savez_compressed(Path(__file__).with_name("logits.npz"), **recorded)
