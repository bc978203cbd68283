"""The multi-token-prediction layer inside a target's checkpoint, on transformers' own `MtpModel`."""

import copy
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import MtpCache
from transformers.core_model_loading import WeightConverter, WeightRenaming, rename_source_key
from transformers.modeling_layers import MtpModel

from specviz.decoding.interfaces import Branches
from specviz.engines.torch.finding.folders import WEIGHTS, read_json, tensor_types
from specviz.engines.torch.heads.parts import refuse_leftovers
from specviz.engines.torch.running.masks import tree_mask, windows

_BORROWED = re.compile(r"\.(embed_tokens\.weight|shared_head\.head\.weight|rotary_emb\.inv_freq)$")
"""Checkpoints repeat these inside the layer. The target's own are used."""


def mtp_layers(config: Any) -> int:
    """Count the MTP layers. Qwen's configs have a key of their own for that."""
    text = config.get_text_config(decoder=True)
    return int(getattr(text, "num_mtp_layers", None) or getattr(text, "mtp_num_hidden_layers", None) or 0)


def is_mtp_tensor(name: str, depth: int) -> bool:
    return "mtp" in name or f"layers.{depth}." in name


def tensor_names(folder: Path) -> list[str]:
    """List a checkpoint's tensors. The list is empty if it is one file that has yet to download."""
    if (folder / WEIGHTS).is_file():
        return list(tensor_types(folder / WEIGHTS))
    return list(read_json(folder / f"{WEIGHTS}.index.json").get("weight_map") or ())


def unused_tensors(shell: Any, names: Sequence[str]) -> list[str]:
    """List the first MTP layer's tensors that transformers would skip. This changes `shell`."""
    _keep_first_layer(shell)
    with torch.device("meta"):
        model: Any = MtpModel(shell, 1)
    conversions = model.get_weight_conversions(shell)
    renamings = [each for each in conversions if isinstance(each, WeightRenaming)]
    converters = [each for each in conversions if isinstance(each, WeightConverter)]
    used = model.state_dict()
    of_mtp = model.get_mtp_weights_regex(shell)
    depth = shell.config.get_text_config(decoder=True).num_hidden_layers
    unused = []
    for name in filter(of_mtp.search, names):
        renamed, _ = rename_source_key(name, renamings, converters)
        in_first_layer = is_mtp_tensor(name, depth) and not re.match(r"layers\.[1-9]", renamed)
        if in_first_layer and renamed not in used and not _BORROWED.search(name):
            unused.append(name)
    return unused


def _keep_first_layer(shell: Any) -> None:
    text = shell.config.get_text_config(decoder=True)
    text.num_mtp_layers = 1
    for name, default in (("mtp_layer_types", ["full_attention"]), ("mtp_mlp_layer_types", None)):
        if kinds := getattr(text, name, None) or (getattr(text, "layer_types", None) and default):
            setattr(text, name, kinds[:1])
    # transformers knows the layer's number only for each family's largest checkpoints.
    known = shell._keys_to_ignore_on_load_unexpected or ()
    shell._keys_to_ignore_on_load_unexpected = {*known, re.escape(f"model.layers.{text.num_hidden_layers}.")}


def load_mtp(shell: Any, folder: Path, target: Any) -> Any:
    """Load the first MTP layer alone. `shell` is the target without weights, and is changed."""
    refuse_leftovers(unused_tensors(shell, tensor_names(folder)))
    _keep_first_layer(shell)
    shell.config.name_or_path = str(folder)
    shell.config.dtype = target.dtype
    model: Any = MtpModel.from_pretrained(shell, device_map={"": target.device})
    model.tie_with_main_model(target)
    return model.eval().requires_grad_(False)


class MtpHead:
    """Each later guess runs the same layer again on its own output, as llama.cpp and vLLM do."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def new_cache(self) -> Any:
        cache = MtpCache(config=self._model.config)
        cache.activate_past_recording()  # type: ignore[no-untyped-call]
        return cache

    def merged(self, states: Tensor) -> Tensor:
        return states[:, 0]

    def step(
        self, ids: Tensor, states: Tensor, positions: Tensor, tree: Branches | None, cache: Any
    ) -> Tensor:
        model = self._model
        if tree:
            (window,) = windows(model.config).values()
            start = 1 + cache.get_seq_length()
            mask = tree_mask(tree, start, window, states.dtype, ids.device)[..., 1:].contiguous()
            model = copy.copy(model)
            model.create_masks_for_mtp_layer = lambda *_: {"attention_mask": mask}
        own: Tensor = model.forward_layer(0, states, positions, cache, input_ids=ids)
        return own

    def logits(self, states: Tensor) -> Tensor:
        logits: Tensor = self._model._project_to_logits(states)
        return torch.nn.functional.pad(
            logits, (0, self._model.config.vocab_size - logits.shape[1]), value=-torch.inf
        )
