"""A model that stops after its first layers, for the draft `layers:N`."""

import copy
from typing import Any

from torch import nn


def layer_count(config: Any) -> int | None:
    count = getattr(config.get_text_config(decoder=True), "num_hidden_layers", None)
    return count if isinstance(count, int) else None


def stack_path(model: Any) -> str | None:
    """The name of the list of layers: the heaviest list that has one entry for each."""
    count = layer_count(model.config)
    stacks = {
        name: sum(parameter.numel() for parameter in part.parameters())
        for name, part in model.named_modules()
        if isinstance(part, nn.ModuleList) and len(part) == count
    }
    return max(stacks, key=stacks.__getitem__, default=None)


def truncated(model: nn.Module, path: str, count: int) -> nn.Module:
    """Copies only the modules on the way to the list, so all weights are shared and `model` is untouched."""
    if isinstance(model, nn.ModuleList) and not path:
        return nn.ModuleList(list(model)[:count])
    name, _, rest = path.partition(".")
    twin = copy.copy(model)
    twin._modules = {**model._modules, name: truncated(model.get_submodule(name), rest, count)}
    return twin
