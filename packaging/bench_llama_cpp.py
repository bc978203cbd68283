"""Times specviz beside llama.cpp on the same weights, k and prompts, by turns, with prefill counted.

python packaging/bench_llama_cpp.py LLAMA_SERVER TARGET.gguf DRAFT.gguf

The files are the default pair, converted with `convert_hf_to_gguf.py --outtype bf16`.
"""

import json
import socket
import subprocess
import sys
import time
from contextlib import suppress
from statistics import geometric_mean
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import torch
from msgspec.structs import replace

from specviz import Session, Settings
from specviz_resources import BENCH_PROMPTS

PAIR = Settings(
    target="HuggingFaceTB/SmolLM2-1.7B-Instruct",
    draft="HuggingFaceTB/SmolLM2-135M-Instruct",
    prompt="Hello",
    max_new_tokens=48,
    device="cpu",
)


def main(program: str, target: str, draft: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def ask(ids: Any) -> Any:
        body = {"prompt": ids, "n_predict": PAIR.max_new_tokens, "temperature": 0, "cache_prompt": False}
        request = Request(f"http://127.0.0.1:{port}/completion", json.dumps(body).encode())
        return json.load(build_opener(ProxyHandler({})).open(request))["timings"]

    threads = str(torch.get_num_threads())
    command = [program, "-m", target, "-md", draft]
    command += ["--port", str(port), "-np", "1", "-c", "1024", "-t", threads]
    command += ["--spec-type", "draft-simple", "--spec-draft-n-max", str(PAIR.k), "--spec-draft-p-min", "0"]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    sessions = {"float32": Session(), "bfloat16": Session()}
    ratios: dict[str, list[float]] = {dtype: [] for dtype in sessions}
    try:
        while server.poll() is None:
            with suppress(OSError):
                ask([1])
                break
            time.sleep(1)
        for prompt in json.loads(BENCH_PROMPTS.read_bytes()).values():
            for dtype, session in sessions.items():
                run = session.run(replace(PAIR, prompt=prompt, dtype=dtype)).report()
                ours = len(run["token_ids"]) / (run["prefill_seconds"] + run["decode_seconds"])
                timings = ask(run["prompt_ids"])
                theirs = 1000 * timings["predicted_n"] / (timings["prompt_ms"] + timings["predicted_ms"])
                ratios[dtype].append(ours / theirs)
                print(f"{dtype}: {ours:.1f} tokens a second, and llama.cpp {theirs:.1f}", flush=True)
    finally:
        server.kill()
    for dtype, each in ratios.items():
        print(f"{dtype}: {geometric_mean(each):.2f}× llama.cpp ({min(each):.2f} to {max(each):.2f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
