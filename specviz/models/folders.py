"""Model folders on this machine, the Hugging Face cache among them. No network, no torch."""

import json
from pathlib import Path
from typing import Any

WEIGHTS = "model.safetensors"
WEIGHTS_INDEX = "model.safetensors.index.json"
_TOKENIZERS = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "spiece.model")


def _read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def missing_file(folder: Path) -> str | None:
    """The first file that a model needs and this folder lacks."""
    shards = _read_json(folder / WEIGHTS_INDEX).get("weight_map")
    sharded = isinstance(shards, dict) and not (folder / WEIGHTS).is_file()
    weights = sorted(set(map(str, shards.values()))) if shards and sharded else [WEIGHTS]
    for name in ("config.json", *weights):
        if not (folder / name).is_file():
            return name
    return None if any((folder / name).is_file() for name in _TOKENIZERS) else _TOKENIZERS[0]


def cached_folder(name: str) -> Path | None:
    """A hub model's snapshot, if all of it is in the cache."""
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    if isinstance(config, str) and not missing_file(Path(config).parent):
        return Path(config).parent
    return None


def cached_models() -> list[str]:
    """The hub names of the causal language models that are ready to use offline."""
    from huggingface_hub import constants

    names = []
    for repository in sorted(Path(constants.HF_HUB_CACHE).glob("models--*")):
        name = repository.name.removeprefix("models--").replace("--", "/")
        try:
            folder = cached_folder(name)
        except (OSError, ValueError):
            continue
        architectures = str(_read_json(folder / "config.json").get("architectures")) if folder else ""
        if "ForCausalLM" in architectures or "LMHeadModel" in architectures:
            names.append(name)
    return names
