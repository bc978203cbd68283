"""Records the real runs and the pass costs that the lessons show. Run it on an idle machine."""

import json
import platform
import re
import threading
from pathlib import Path
from statistics import median

import msgspec
import psutil
from msgspec.structs import replace

from specviz.engines.base import succeeded
from specviz.engines.registry import Engines
from specviz.engines.torch.lanes import in_torch
from specviz.lessons.measurements import Measurements
from specviz.progress import silent
from specviz.trace.events import Drafted
from specviz.trace.files import SUFFIX, write_atomically, write_trace
from specviz.trace.settings import LAYERS, LOOKUP, NO_DRAFT, Settings
from specviz_resources import MEASUREMENTS, RECORDINGS

CODE = Settings(
    target="HuggingFaceTB/SmolLM2-1.7B-Instruct",
    draft="HuggingFaceTB/SmolLM2-135M-Instruct",
    prompt="Write a Python function that returns the factorial of n. Give only the code.",
    max_new_tokens=40,
    device="cpu",
    dtype="float32",
)
PROSE = replace(CODE, prompt="Write the opening of a story about a lighthouse keeper who finds a letter.")
EDIT = replace(
    CODE,
    prompt="Correct the spelling, and give only the sentence: "
    "The old libary opens at nine in the morning and closes at five in the evenning, except on Sundays.",
    max_new_tokens=24,
)
SKY = replace(CODE, prompt="Explain why the sky is blue.", k=3, max_new_tokens=28)
RUNS = {
    "code": CODE,
    "prose": PROSE,
    "prose-lookup": replace(PROSE, draft=LOOKUP, max_new_tokens=24),
    "edit": EDIT,
    "edit-lookup": replace(EDIT, draft=LOOKUP),
    "edit-layers": replace(EDIT, draft=f"{LAYERS}12"),
    "sky-chain": SKY,
    "sky-tree": replace(SKY, tree="2,2,1"),
    "plain": replace(PROSE, draft=NO_DRAFT, max_new_tokens=8),
}


def machine() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", listing.read_text("utf-8")) if listing.exists() else None
    name = re.sub(r" \d+-Core Processor", "", named[1]) if named else platform.processor()
    return f"{psutil.cpu_count(logical=False)} CPU cores ({name or platform.machine()})"


def main() -> None:
    loaded = Engines(quiet=True).lanes(list(RUNS.values()))
    draft_passes: list[float] = []
    for name, lane in zip(RUNS, map(in_torch, succeeded(loaded)), strict=True):
        run = lane.start()
        events = list(run.events)
        write_trace(RECORDINGS / f"{name}{SUFFIX}", run.header, events)
        if RUNS[name].draft == CODE.draft and not RUNS[name].tree:
            draft_passes += [event.seconds for event in events if isinstance(event, Drafted)]
        print(name, events[-1])

    config = json.loads((lane.plan.blueprints[0].source.folder / "config.json").read_bytes())
    head_size = config["hidden_size"] // config["num_attention_heads"]
    measurements = Measurements(
        machine=machine(),
        target=CODE.target,
        draft=CODE.draft,
        layers=config["num_hidden_layers"],
        read_bytes=lane.models[0].read_bytes,
        # A key and a value of float32 numbers, for each head of each layer.
        cache_bytes=2 * 4 * config["num_hidden_layers"] * config["num_key_value_heads"] * head_size,
        draft_seconds=median(draft_passes),
        costs=lane.measure_pass_costs(silent, threading.Event()),
    )
    write_atomically(MEASUREMENTS, [msgspec.json.format(msgspec.json.encode(measurements)), b"\n"])
    print(measurements)


if __name__ == "__main__":
    main()
