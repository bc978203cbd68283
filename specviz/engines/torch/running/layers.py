"""A model that stops after its first layers, for the draft `layers:N`."""

import copy
from typing import Any

import torch
from torch import nn


def layer_count(config: Any) -> int | None:
    count = getattr(config.get_text_config(decoder=True), "num_hidden_layers", None)
    return count if isinstance(count, int) else None


def stack_path(model: Any) -> str | None:
    """Return the name of the list of layers: the heaviest list that has one entry for each."""
    count = layer_count(model.config)
    stacks = {
        name: sum(parameter.numel() for parameter in part.parameters())
        for name, part in model.named_modules()
        if isinstance(part, nn.ModuleList) and len(part) == count
    }
    return max(stacks, key=stacks.__getitem__, default=None)


def exits_early(model: Any, path: str) -> bool:
    """transformers' own early exit only lowers the config's number of layers, which some models ignore."""
    config = model.base_model.config
    reached = []
    count = getattr(config, "num_hidden_layers", None)
    if count is None:
        return False
    with model.get_submodule(path)[-1].register_forward_pre_hook(lambda *_: reached.append(True)):
        try:
            config.num_hidden_layers = 1
            with torch.inference_mode():
                model(input_ids=torch.zeros(1, 1, dtype=torch.long, device=model.device), use_cache=False)
        except Exception:
            return False
        finally:
            config.num_hidden_layers = count
    return not reached


def truncated(model: nn.Module, path: str, count: int) -> nn.Module:
    """Return the model with only its first layers. All weights are shared, and `model` is untouched."""
    if isinstance(model, nn.ModuleList) and not path:
        return nn.ModuleList(list(model)[:count])
    name, _, rest = path.partition(".")
    twin = copy.copy(model)
    twin._modules = {**model._modules, name: truncated(model.get_submodule(name), rest, count)}
    return twin
