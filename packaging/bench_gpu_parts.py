"""The parts of `bench_gpu.py` that need torch. It runs each in a process of its own."""

import json
import platform
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from specviz import __version__
from specviz.bench.engine import METHODS, bench_engine
from specviz.engines.torch.running import devices
from specviz.sweep.running.agenda import this_machine
from specviz.trace.settings import Settings

# The hidden size, the inner size, the layers, the heads and the vocabulary. The numbered ones are Qwen3's.
SHAPES = {
    "8B": (4096, 12288, 36, 32, 151_936),
    "1.7B": (2048, 6144, 28, 16, 151_936),
    "0.6B": (1024, 3072, 28, 16, 151_936),
    "small": (256, 768, 8, 8, 151_936),
    "tiny": (128, 256, 4, 8, 512),
    "tinier": (64, 128, 2, 8, 512),
}
# A target and a draft, with the gigabytes of memory and of disk that they need. Each model is loaded twice.
PAIRS = (("8B", "0.6B", 42, 20), ("1.7B", "0.6B", 14, 7), ("0.6B", "small", 0, 0))
_REPORTED = ("same_text", "draft_over_stock", "forecast", "five_positions", "draft_pass")


def describe(folder: str, size: str) -> None:
    """Prints the machine, the device and the largest pair that fits, as JSON."""
    device = devices.choose_device("auto")
    memory = devices.free_bytes(device) / 1e9
    disk = shutil.disk_usage(folder).free / 1e9
    fitting = (
        (target, draft)
        for target, draft, needed_memory, needed_disk in PAIRS
        if needed_memory <= memory and needed_disk <= disk
    )
    name = device.type
    if device.type == "cuda":
        major, minor = torch.cuda.get_device_capability()
        name = f"{torch.cuda.get_device_name()} (compute capability {major}.{minor})"
    lines = [
        f"specviz {__version__}, torch {torch.__version__}, transformers {transformers.__version__}",
        f"Python {platform.python_version()} on {this_machine()}",
        f"Device: {name}, {memory:.0f} GB free",
    ]
    if warning := devices.unused_gpu_warning(device):
        lines.append(warning)
    pair = ("tiny", "tinier") if size == "small" else next(fitting)
    print(json.dumps({"lines": lines, "device": device.type, "pair": pair}))


def save(folder: str, *names: str) -> None:
    """Writes a random model of each shape, with a tokenizer of bytes."""
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({letter: token for token, letter in enumerate(letters)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core)  # type: ignore[no-untyped-call]
    for name in names:
        keys = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "vocab_size")
        sizes = dict(zip(keys, SHAPES[name], strict=True))
        config = transformers.Qwen3Config.from_dict(sizes | {"num_key_value_heads": 8})
        torch.manual_seed(0)
        with devices.choose_device("auto"):
            model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)  # type: ignore[no-untyped-call]
        # Small shards, since each goes through the main memory.
        model.save_pretrained(Path(folder, name), max_shard_size="2GB")
        tokenizer.save_pretrained(Path(folder, name))


def bench(target: str, draft: str, new_tokens: str) -> None:
    settings = Settings(target=target, draft=draft, prompt="", max_new_tokens=int(new_tokens))
    measured = bench_engine(settings, 1, lambda _: None)
    setup = measured.setup
    print(f"Target: {setup['dtype']}, {setup['target_path']}")
    print(f"Draft: {setup['draft_path']}")
    rates = {method: geometric_mean(row[method] for row in measured.rates.values()) for method in METHODS}
    print("Tokens a second:", ", ".join(f"{method} {rate:.0f}" for method, rate in rates.items()))
    for figure in measured.figures:
        if figure.key in _REPORTED:
            detail = f" ({figure.detail})" if figure.detail else ""
            print(f"{figure.name}: {figure.value:.3g}{figure.unit}{detail}")


if __name__ == "__main__":
    parts: dict[str, Callable[..., None]] = {"describe": describe, "save": save, "bench": bench}
    parts[sys.argv[1]](*sys.argv[2:])
