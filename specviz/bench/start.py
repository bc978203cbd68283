"""Times a new process to its first token, by turns with a plain transformers script."""

import subprocess
import sys
import threading
from statistics import median
from time import perf_counter

import msgspec

from specviz.bench.figures import Figure
from specviz.engines.base import Housekeeping, succeeded
from specviz.engines.torch.engine import TorchEngine
from specviz.errors import SpecvizError
from specviz.progress import Progress, Report
from specviz.trace.settings import Settings

_TURNS = 3
"""Each script runs this many times in each repeat."""
_OURS = """
import os, sys, msgspec, specviz
for event in specviz.decode(msgspec.json.decode(sys.argv[1], type=specviz.Settings)):
    if isinstance(event, specviz.Committed):
        os._exit(0)
sys.exit(event.message)
"""
_THEIRS = """
import json, os, sys, torch
from transformers import AutoModelForCausalLM, AutoTokenizer
settings, device, dtype, *folders = json.loads(sys.argv[1]), *sys.argv[2:]
target, draft = (AutoModelForCausalLM.from_pretrained(each, dtype=dtype).to(device) for each in folders)
tokenizer, text = AutoTokenizer.from_pretrained(folders[0]), settings["prompt"]
if tokenizer.chat_template:
    chat = [{"role": "user", "content": text}]
    text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
target.generate(**tokenizer(text, return_tensors="pt").to(device), max_new_tokens=2, assistant_model=draft)
os._exit(0)
"""


def bench_start(settings: Settings, repeats: int, report: Report) -> list[Figure]:
    settings = msgspec.structs.replace(settings, prompt="Explain why the sky is blue.")
    arguments = _arguments(settings, report)
    times: dict[str, list[float]] = {_OURS: [], _THEIRS: []}
    turns = [_OURS, _THEIRS] * _TURNS * repeats
    for done, script in enumerate(turns):
        report(Progress("Timing the start…", done, len(turns), log=True))
        started = perf_counter()
        ended = subprocess.run([sys.executable, "-P", "-c", script, *arguments], capture_output=True)
        if ended.returncode:
            raise SpecvizError(f"The start failed: {ended.stderr.decode(errors='replace').strip()[-240:]}")
        times[script].append(perf_counter() - started)
    ours = median(times[_OURS])
    theirs = median(times[_THEIRS])
    name = "To the first token / a transformers script to its second"
    return [Figure("first_token", name, ours / theirs, "×", ("at most", 1), f"{ours:.1f} s / {theirs:.1f} s")]


def _arguments(settings: Settings, report: Report) -> list[str]:
    """Download the models, and return what the scripts take: the settings, device, dtype and folders."""
    lanes = TorchEngine(Housekeeping(quiet=True)).check([settings], threading.Event(), for_runs=True)
    lanes.plan(report)
    (plan,) = succeeded(lanes.plans)
    return [
        msgspec.json.encode(settings).decode(),
        str(plan.device),
        str(plan.dtype).removeprefix("torch."),
        *(str(blueprint.source.folder) for blueprint in plan.blueprints),
    ]
