"""What a model's folder holds, and what it lacks. No network, no torch."""

import json
import zipfile
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from specviz.engines.torch.finding.heads import head_family
from specviz.errors import SpecvizError, first_line

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
ADAPTER = "adapter_config.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
_ENTRIES = (WEIGHTS, f"{WEIGHTS}.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
"""Where the weights are or are listed, in transformers' order of preference."""
TEKKEN = "tekken.json"
TOKENIZERS = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "spiece.model", TEKKEN)
_LFS_POINTER = b"version https://git-lfs"


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def file_names(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir() if path.is_file()}


def weight_files(files: Collection[str], read: Callable[[str], Path]) -> tuple[str, ...]:
    """Return the files that hold a model's weights. `read` gives the path of an index of shards."""
    entry = next((name for name in _ENTRIES if name in files), None)
    if entry is None:
        return ()
    if not entry.endswith(".json"):
        return (entry,)
    shards = read_json(read(entry)).get("weight_map")
    if not (shards and isinstance(shards, dict)):
        # An index that cannot be read stands for its shards, so that `damage` names it.
        return (entry,)
    return tuple(sorted(set(map(str, shards.values()))))


def are_pickles(weights: Collection[str]) -> bool:
    """transformers unpickles any file whose name does not say safetensors, whichever index lists it."""
    return any(not name.endswith((".safetensors", ".json")) for name in weights)


def own_code(folder: Path) -> set[str]:
    """Return the classes that a model brings along, as "module.Class" or "repository--module.Class"."""
    classes: set[str] = set()
    for file in (CONFIG, TOKENIZER_CONFIG):
        auto_map = read_json(folder / file).get("auto_map")
        entries = auto_map.values() if isinstance(auto_map, dict) else [auto_map]
        for entry in entries:
            names = entry if isinstance(entry, list) else [entry]
            classes |= {name for name in names if isinstance(name, str)}
    return classes


def is_head(folder: Path) -> bool:
    """Whether the folder holds a draft head of a family that specviz can run."""
    with suppress(SpecvizError):
        return bool(head_family(folder.name, read_json(folder / CONFIG)))
    return False


def missing_file(folder: Path, *, with_code: bool = False) -> str | None:
    """Return the first file that a model needs and this folder lacks."""
    files = file_names(folder)
    code = own_code(folder)
    needed = [CONFIG, *(weight_files(files, folder.joinpath) or [WEIGHTS])]
    if with_code:
        needed += sorted(f"{name.partition('.')[0]}.py" for name in code if "--" not in name)
    # A tokenizer that comes with its own code may keep its vocabulary in any file.
    if not (code or files.intersection(TOKENIZERS) or is_head(folder)):
        needed.append(TOKENIZERS[0])
    return next((name for name in needed if not (folder / name).is_file()), None)


def damage(folder: Path) -> str | None:
    """Describe what a broken download left behind, if anything. Only the files' headers are read."""
    files = file_names(folder)
    weights = weight_files(files, folder.joinpath)
    for name in (CONFIG, *weights, *sorted(files.intersection(TOKENIZERS))):
        path = folder / name
        with path.open("rb") as file:
            start = file.read(len(_LFS_POINTER))
        if start == _LFS_POINTER:
            return f"{name} is a Git LFS pointer, not the file itself (`git lfs pull` fetches that)"
        if not start:
            return f"{name} is empty"
        if name.endswith(".safetensors"):
            try:
                tensor_types(path)
            except SafetensorError as error:
                return (
                    f"{name} is damaged or cut short, at {path.stat().st_size:,} bytes ({first_line(error)})"
                )
        elif name.endswith(".json"):
            if name in weights or (name == CONFIG and not read_json(path)):
                return f"{name} is damaged or cut short"
        elif name in weights and start.startswith(b"PK") and not zipfile.is_zipfile(path):
            return f"{name} is cut short"
    return None


def tensor_types(path: Path) -> dict[str, str]:
    """Return the type of each tensor in a safetensors file. Only the header is read."""
    with safe_open(path, "numpy") as file:
        return {name: file.get_slice(name).get_dtype() for name in file.keys()}  # noqa: SIM118


def continues_text(config: dict[str, Any]) -> bool:
    """Whether a config is that of a causal language model, to judge by its class's name."""
    classes = str(config.get("architectures"))
    if "ForConditionalGeneration" in classes:
        # The name is shared by encoder-decoders, and by decoders that also read images.
        parts = (part for part in (config, config.get("text_config")) if isinstance(part, dict))
        return "vision_config" in config and not any(part.get("is_encoder_decoder") for part in parts)
    return "ForCausalLM" in classes or "LMHeadModel" in classes
