"""Benchmarks random models shaped like Qwen3-8B and 0.6B, in bfloat16. It needs a CUDA GPU, and no network.

python packaging/bench_gpu.py [--small]     --small tries the script itself, on tiny models and any device
"""

import sys
import tempfile
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast, Qwen3Config

from specviz_app.cli.main import main

SHAPES = {"target": (4096, 12288, 36, 32), "draft": (1024, 3072, 28, 16)}
TINY = {"target": (128, 256, 4, 8), "draft": (64, 128, 2, 8)}


def save(folder: Path, hidden: int, inner: int, layers: int, heads: int) -> str:
    sizes = {"hidden_size": hidden, "intermediate_size": inner, "num_hidden_layers": layers}
    config = Qwen3Config.from_dict(sizes | {"num_attention_heads": heads, "num_key_value_heads": 8})
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)  # type: ignore[no-untyped-call]
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({letter: token for token, letter in enumerate(letters)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    PreTrainedTokenizerFast(tokenizer_object=core).save_pretrained(folder)  # type: ignore[no-untyped-call]
    return str(folder)


if __name__ == "__main__":
    if "--small" not in sys.argv and not torch.cuda.is_available():
        raise SystemExit("torch finds no CUDA GPU here.")
    with tempfile.TemporaryDirectory() as home:
        shapes = TINY if "--small" in sys.argv else SHAPES
        target, draft = (save(Path(home, name), *shape) for name, shape in shapes.items())
        # A random draft is never right, so the target as its own draft is what times whole rounds.
        for each in (draft, target):
            if status := main(
                ["bench", "--only", "engine", "--dtype", "bfloat16", "--target", target, "--draft", each]
            ):
                raise SystemExit(status)
