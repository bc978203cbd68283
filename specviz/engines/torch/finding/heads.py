"""Tells a draft head from its config. No torch."""

from collections.abc import Mapping
from typing import Any

from specviz.decoding.interfaces import BEFORE_FINAL_NORM
from specviz.errors import SpecvizError

_RUNS = "specviz runs EAGLE-3 and DFlash heads, and a target's own MTP layers."


def head_family(name: str, config: Mapping[str, Any], *, has_tokenizer: bool = True) -> str | None:
    """Return a head's family, or None for a whole model. A head that cannot run raises an error."""
    names = config.get("architectures")
    classes = ", ".join(map(str, names)) if isinstance(names, list) else str(names)
    speculator = config.get("speculators_model_type")
    if speculator not in (None, "eagle3"):
        kind = f"speculators head of the type {speculator}"
    elif speculator or "Eagle3" in classes:
        return "eagle3"
    elif "DFlashDraftModel" in classes.split(", "):
        return "dflash"
    elif any(word in classes for word in ("DFlash", "DSpark", "DraftModel")):
        kind = f"head of the class {classes}"
    elif "draft_vocab_size" in config:
        return "eagle3"
    elif "medusa" in f"{classes}{list(config)}".lower():
        kind = "Medusa head"
    elif "Eagle" in classes or (config.get("num_hidden_layers") == 1 and not has_tokenizer):
        kind = "head of one layer with no tokenizer, as EAGLE-1 and EAGLE-2 are"
    else:
        return None
    raise SpecvizError(f"“{name}” is a {kind}. {_RUNS}")


def layers_read(family: str, config: Mapping[str, Any], depth: int) -> tuple[int, ...]:
    """Return which `hidden_states` a head reads from a target of `depth` layers.

    vLLM and SGLang give a head the last layer's output before the final norm, so that one has no number.
    """
    numbers = _stated_layers(config, depth) or _usual_layers(family, config, depth)
    return tuple(BEFORE_FINAL_NORM if number == depth else number for number in numbers)


def _stated_layers(config: Mapping[str, Any], depth: int) -> list[int]:
    """Some keys count hidden states, of which 0 is the embeddings. Others count layers, one lower."""
    key = "eagle_aux_hidden_state_layer_ids"
    eagle = config.get("eagle_config") or {}
    dflash = config.get("dflash_config") or {}
    inner = eagle.get(key) or ()
    for numbers, offset in (
        (config.get(key), 0),
        # No layer has the number `depth`, so a list that holds it counts states.
        (inner, 0 if depth in inner else 1),
        (dflash.get("target_layer_ids"), 1),
        (config.get("target_layer_ids"), 1),
        (eagle.get("target_layer_ids"), 1),
        (dflash.get("layer_ids"), 0),
        (eagle.get("layer_ids"), 0),
    ):
        if numbers:
            return [int(number) + offset for number in numbers]
    return []


def _usual_layers(family: str, config: Mapping[str, Any], depth: int) -> list[int]:
    if family == "eagle3":
        return [2, depth // 2, depth - 3]
    count = config["num_hidden_layers"]
    if count == 1:
        return [depth // 2 + 1]
    return [round(1 + at * (depth - 4) / (count - 1)) + 1 for at in range(count)]
