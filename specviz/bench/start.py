"""Times a new process to its first token, by turns with a plain transformers script."""

import subprocess
import sys
from statistics import median
from time import perf_counter

import msgspec

from specviz.bench.figures import Figure
from specviz.errors import SpecvizError
from specviz.progress import Progress, Report
from specviz.trace.settings import Settings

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
    import threading

    from specviz.engine import Engine, find_lanes, succeeded

    settings = msgspec.structs.replace(settings, prompt="Explain why the sky is blue.")
    plan = succeeded(
        Engine(quiet=True).plan(find_lanes([settings], threading.Event()), report, threading.Event())
    )[0]
    arguments = [
        msgspec.json.encode(settings).decode(),
        str(plan.device),
        str(plan.dtype).removeprefix("torch."),
    ]
    arguments += [str(blueprint.source.folder) for blueprint in plan.blueprints]
    times: dict[str, list[float]] = {_OURS: [], _THEIRS: []}
    for done, script in enumerate(turns := [*times] * 3 * repeats):
        report(Progress("Timing the start…", done, len(turns), log=True))
        started = perf_counter()
        ended = subprocess.run([sys.executable, "-P", "-c", script, *arguments], capture_output=True)
        if ended.returncode:
            raise SpecvizError(f"The start failed: {ended.stderr.decode(errors='replace').strip()[-240:]}")
        times[script].append(perf_counter() - started)
    ours, theirs = map(median, times.values())
    name = "To the first token / a transformers script to its second"
    return [Figure("first_token", name, ours / theirs, "×", ("at most", 1), f"{ours:.1f} s / {theirs:.1f} s")]
