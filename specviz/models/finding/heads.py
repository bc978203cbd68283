"""Tells a draft head from its config. No torch."""

from collections.abc import Mapping
from typing import Any

from specviz.errors import SpecvizError

_RUNS = "specviz runs EAGLE-3 and DFlash heads, and a target's own MTP layers."


def head_family(name: str, config: Mapping[str, Any], *, has_tokenizer: bool = True) -> str | None:
    """None for a whole model. Raises for a head of a kind that cannot run."""
    classes, speculator = str(config.get("architectures")), config.get("speculators_model_type")
    if speculator not in (None, "eagle3"):
        kind = f"speculators head of the type {speculator}"
    elif speculator or "Eagle3" in classes or ("draft_vocab_size" in config and "DFlash" not in classes):
        return "eagle3"
    elif "'DFlashDraftModel'" in classes:
        return "dflash"
    elif "medusa" in f"{classes}{list(config)}".lower():
        kind = "Medusa head"
    elif "DFlash" in classes or "DSpark" in classes:
        kind = f"head of the class {classes.strip('[]')}"
    elif "Eagle" in classes or (config.get("num_hidden_layers") == 1 and not has_tokenizer):
        kind = "head of one layer with no tokenizer, as EAGLE-1 and EAGLE-2 are"
    else:
        return None
    raise SpecvizError(f"“{name}” is a {kind}. {_RUNS}")


def layers_read(family: str, config: Mapping[str, Any], depth: int) -> tuple[int, ...]:
    """Which of the `hidden_states` of a target with so many layers."""
    if family == "dflash":
        count, stated = config["num_hidden_layers"], dflash_value(config, "target_layer_ids")
        spread = (
            [round(1 + at * (depth - 4) / (count - 1)) for at in range(count)] if count > 1 else [depth // 2]
        )
        return tuple(int(layer) + 1 for layer in stated or spread)
    # The same key counts one lower inside `eagle_config`.
    key = "eagle_aux_hidden_state_layer_ids"
    inner = [int(layer) + 1 for layer in (config.get("eagle_config") or {}).get(key) or ()]
    return tuple(map(int, config.get(key) or inner or (2, depth // 2, depth - 3)))


def dflash_value(config: Mapping[str, Any], name: str, default: Any = None) -> Any:
    return (config.get("dflash_config") or {}).get(name, config.get(name, default))
