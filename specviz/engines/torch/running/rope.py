"""How a model's rotary embedding bounds its context.

`default`, `linear`, `llama3`, `proportional` and `yarn` turn each position alike in every pass. `dynamic`
does so within the config's context, where a run ends anyway. `longrope` has two sets of factors, and
picks one for the whole of a pass by the last position in it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

KNOWN = frozenset({"default", "linear", "llama3", "proportional", "yarn", "dynamic", "longrope"})
_CONTEXT_NAMES = ("max_position_embeddings", "max_seq_len", "max_target_positions")
_ORIGINAL = "original_max_position_embeddings"


def _ropes(config: Any, kind: str | None = None) -> list[dict[str, Any]]:
    """A config has one set of parameters, or one for each type of layer."""
    own = getattr(config.get_text_config(decoder=True), "rope_parameters", None) or {}
    sets = (each for each in (own, *own.values()) if isinstance(each, dict) and "rope_type" in each)
    return [each for each in sets if kind in (None, each["rope_type"])]


def unknown_types(config: Any) -> list[str]:
    return sorted({str(each["rope_type"]) for each in _ropes(config)} - KNOWN)


def context(config: Any) -> int | None:
    """Return the most positions that the model holds."""
    sizes = (getattr(config.get_text_config(decoder=True), name, None) for name in _CONTEXT_NAMES)
    stated = next((size for size in sizes if isinstance(size, int) and size > 0), None)
    # Qwen's instructions for long texts add YaRN to a config, and leave its context as it was.
    scaled = (int(each[_ORIGINAL] * (each.get("factor") or 1)) for each in _ropes(config, "yarn"))
    return stated and max([stated, *scaled])


def depends_on_length(config: Any) -> bool:
    return bool(_ropes(config, "dynamic") or _ropes(config, "longrope") or unknown_types(config))


def switch(config: Any) -> int | None:
    """Return the most positions for which `longrope` uses its short factors."""
    return min((int(each[_ORIGINAL]) for each in _ropes(config, "longrope")), default=None)


@contextmanager
def long_factors(config: Any) -> Iterator[None]:
    """Make even the first chunks of a long prompt use the long factors, as one whole pass would."""
    stated = [(each, each[_ORIGINAL]) for each in _ropes(config, "longrope")]
    for each, _ in stated:
        # transformers divides by the logarithm of this, so it cannot be 1.
        each[_ORIGINAL] = 2
    try:
        yield
    finally:
        for each, size in stated:
            each[_ORIGINAL] = size
