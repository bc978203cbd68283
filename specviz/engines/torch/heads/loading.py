"""Checks a head against its target before the target's weights download, and then loads it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Any

import torch
from safetensors.torch import load_file

from specviz.decoding.interfaces import HeadModel
from specviz.decoding.setup import Checkpoint
from specviz.engines.torch.finding.folders import are_pickles
from specviz.engines.torch.finding.hub import Source
from specviz.engines.torch.heads.cached import BlockHead, SteppingHead
from specviz.engines.torch.heads.config import refuse_other_arithmetic, unknown_keys
from specviz.engines.torch.heads.dflash import DFlashHead
from specviz.engines.torch.heads.eagle3 import Eagle3Head
from specviz.engines.torch.heads.mtp import (
    MtpHead,
    is_mtp_tensor,
    load_mtp,
    mtp_layers,
    tensor_names,
    unused_tensors,
)
from specviz.engines.torch.heads.parts import refuse_leftovers
from specviz.engines.torch.running.tuned.packing import choose_kernel, pack_weights
from specviz.errors import SpecvizError, first_line
from specviz.trace.header import ModelInfo

_HARMLESS = re.compile(r"t2d|verifier_(lm_head|norm)\.weight|(.*\.)?rotary_emb\.(inv_freq|(cos|sin)_cached)")
"""What training leaves in a checkpoint: the inverse of `d2t`, copies from the target, and rotary tables."""
_MASK_EMBEDDING = "mask_embedding.pt"


@dataclass(frozen=True)
class LoadedHead:
    new_cache: Callable[[], HeadModel]
    info: ModelInfo


def _own_name(stored: str) -> str:
    return stored.removeprefix("model.").replace("midlayer.", "layers.0.")


def _is_harmless(name: str, tensor: torch.Tensor) -> bool:
    """vLLM skips an `input_norm` that the config does not ask for. That is safe if it was never trained."""
    if name == "input_norm.weight":
        return bool((tensor == 1).all())
    return bool(_HARMLESS.fullmatch(name))


def _assembled(family: str, checkpoint: Checkpoint) -> Eagle3Head | DFlashHead:
    """Build the head from its files. Raise `ValueError` if its tensors or its config do not fit."""
    source: Source = checkpoint.source
    read: Any = load_file
    if are_pickles(source.weights):
        read = partial(torch.load, map_location="cpu", weights_only=True)
    found = {name: tensor for file in source.weights for name, tensor in read(source.folder / file).items()}
    tensors = {_own_name(name): each for name, each in found.items()}
    head_class = DFlashHead if family == "dflash" else Eagle3Head
    with torch.device("meta"):
        head = head_class(checkpoint.config, len(checkpoint.reads), tensors)
    used = head.state_dict()
    leftovers = [
        name
        for name, each in found.items()
        if _own_name(name) not in used and not _is_harmless(_own_name(name), each)
    ]
    if (source.folder / _MASK_EMBEDDING).is_file():
        leftovers.append(_MASK_EMBEDDING)
    refuse_leftovers(leftovers)
    refuse_other_arithmetic(family, checkpoint.config, head.config.head_dim)
    layer = "midlayer." if any("midlayer." in name for name in found) else "layers.0."
    for name, wanted in used.items():
        spelt = name.replace("layers.0.", layer)
        if name not in tensors:
            raise ValueError(f"its weights lack {spelt}")
        if tensors[name].shape != wanted.shape:
            raise ValueError(
                f"its {spelt} is {list(tensors[name].shape)}, where its config gives {list(wanted.shape)}"
            )
        if wanted.is_floating_point() and not tensors[name].is_floating_point():
            raise ValueError(f"its {spelt} is quantized to whole numbers")
    head.load_state_dict(tensors, strict=False, assign=True)
    if head.d2t is not None:
        head.d2t = head.d2t.long()
        ids = head.d2t + torch.arange(len(head.d2t))
        if ids.min() < 0 or ids.max() >= head.config.vocab_size:
            raise ValueError("its d2t points outside its target's vocabulary")
    return head.eval().requires_grad_(False)


def check_own_head(family: str, checkpoint: Checkpoint, name: str, config: Any) -> list[str]:
    """Check a head against the target of this `name` and `config`, and return any warnings."""
    head = _assembled(family, checkpoint)
    text = config.get_text_config(decoder=True)
    depth = head.options.get("num_target_layers") or text.num_hidden_layers
    for what, theirs, ours in (
        ("a hidden size of", head.target_size, text.hidden_size),
        ("a vocabulary of", head.config.vocab_size, text.vocab_size),
        ("a depth of", depth, text.num_hidden_layers),
    ):
        if theirs != ours:
            raise SpecvizError(
                f"The head “{checkpoint.source.name}” was made for another target: one with {what} "
                f"{theirs:,}, where “{name}” has {ours:,}. Choose the target that its page names."
            )
    notes = []
    speculators = checkpoint.config.get("speculators_config") or {}
    meant = (speculators.get("verifier") or {}).get("name_or_path")
    if meant and PurePath(meant).name.casefold() != PurePath(name).name.casefold():
        trained_for = PurePath(meant).name
        notes.append(f"The head was trained for {trained_for}. On another target it may seldom be right.")
    if unknown := unknown_keys(family, checkpoint.config):
        notes.append(
            f"The head's config has keys that specviz does not know, and ignores: {', '.join(unknown)}. "
            "If they change its computation, it will be right less often than it should."
        )
    return notes


def check_mtp(source: Source, config: Any, shell: Any) -> list[str]:
    count = mtp_layers(config)
    depth = config.get_text_config(decoder=True).num_hidden_layers
    names = tensor_names(source.folder)
    if not count or (names and not any(is_mtp_tensor(name, depth) for name in names)):
        why = "its weights hold none, though its config counts some" if count else "its config names none"
        raise SpecvizError(
            f"“{source.name}” has no multi-token-prediction layers: {why}. Choose another draft."
        )
    if hasattr(shell.get_decoder(), "hyper_connection_mixer"):
        raise SpecvizError(
            f"The MTP layer of “{source.name}” reads hyper-connections, which specviz does not keep."
        )
    try:
        refuse_leftovers(unused_tensors(shell, names))
    except Exception as error:
        raise SpecvizError(
            f"Cannot use the MTP layer of “{source.name}”: {first_line(error)}. Choose another draft."
        ) from error
    if count > 1:
        return [f"{source.name} has {count} MTP layers. The first makes every guess."]
    return []


def load_head(
    family: str,
    checkpoint: Checkpoint | None,
    target: Any,
    source: Source,
    shell: Callable[[], Any],
    *,
    tune: bool,
) -> LoadedHead:
    """Load a head. `source` and `shell` are the target's, and `tune` asks for faster kernels."""
    network: Any
    if checkpoint is None:
        model = load_mtp(shell(), source.folder, target)
        network = MtpHead(model)
        own = model.layers
        name = family
    else:
        network = own = _assembled(family, checkpoint)
        source = checkpoint.source
        name = checkpoint.source.name
    parameters = sum(each.numel() for each in own.parameters())
    kernel = choose_kernel(own, target.dtype) if tune else None
    packing = pack_weights(own, kernel, target.dtype, lambda *_: None, copy=True) if kernel else None
    if checkpoint:
        for parameter in own.parameters():
            parameter.data = parameter.data.to(target.device, target.dtype, copy=True)
        own.to(target.device).join(target)
    width = target.config.get_text_config(decoder=True).vocab_size
    info = ModelInfo(
        name=name,
        revision=source.revision,
        fingerprint=source.fingerprint,
        parameters=parameters,
        tuned=bool(packing),
        path=f"{packing.title if packing else 'stock'} weights",
        weight_bytes=sum(each.nbytes for each in own.parameters()) + (packing.packed_bytes if packing else 0),
    )
    cached: Any = BlockHead if family == "dflash" else SteppingHead
    return LoadedHead(partial(cached, network, width, target.device, target.dtype), info)
