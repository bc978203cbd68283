"""Records what a real llama-server says, for tests/support/fake_llama.py to replay.

python packaging/record_llama_server.py LLAMA_SERVER BUILD
"""

import gzip
import json
import os
import re
import runpy
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from specviz import Settings
from specviz.engines.servers.program import command_for, find_program

TESTS = Path(__file__).resolve().parents[1] / "tests"
PROMPTS = ("a", "k l m n o p q r s t k l", "e f g", "X", "Y")
COMPLETION = {"n_predict": 16, "temperature": 0, "cache_prompt": False}
STREAM = {"stream": True, "timings_per_token": True, "return_tokens": True}
_ROUTINE = re.compile("streamed chunk| D (que|res) |adapter|embeddings|re(quest|sponse): ")


def record(settings: Settings, texts: list[str], vocabulary: int) -> dict[str, Any]:
    """Record one server's pages and answers, and add to `texts` the text of each token that it lacks."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def ask(path: str, body: object = None) -> str:
        request = Request(f"http://127.0.0.1:{port}{path}", json.dumps(body).encode() if body else None)
        with build_opener(ProxyHandler({})).open(request) as response:
            return str(response.read().decode().replace(f"{Path.cwd()}{os.sep}", ""))

    command = [*command_for(settings, 512), "--port", str(port), "-v", "--log-prefix", "--log-timestamps"]
    with Path("log").open("wb") as written, Path("log").open(encoding="utf-8", errors="replace") as log:
        server = subprocess.Popen([*command, "-t", "1"], stdout=written, stderr=written)
        try:
            while server.poll() is None:
                time.sleep(0.1)
                with suppress(OSError):
                    ask("/health")
                    break
            pages = {path: json.loads(ask(path)) for path in ("/health", "/props", "/slots", "/v1/models")}
            for token in range(len(texts), vocabulary):
                texts.append(json.loads(ask("/detokenize", {"tokens": [token]}))["content"])
            runs = {}
            for prompt in PROMPTS:
                chat = json.loads(ask("/apply-template", {"messages": [{"role": "user", "content": prompt}]}))
                body = {"content": chat["prompt"], "add_special": True, "with_pieces": True}
                tokenized = json.loads(ask("/tokenize", body))
                log.read()
                ids = [token["id"] for token in tokenized["tokens"]]
                stream = ask("/completion", {"prompt": ids} | COMPLETION | STREAM)
                time.sleep(0.1)
                runs[prompt] = {
                    "tokenized": tokenized,
                    "stream": [
                        json.loads(line.removeprefix("data:")) for line in stream.splitlines() if line
                    ],
                    "log": [line for line in log.read().splitlines() if line and not _ROUTINE.search(line)],
                }
        finally:
            server.kill()
    return {"pages": pages, "runs": runs}


def main(program: str, build: str) -> None:
    models = runpy.run_path(str(TESTS / "support" / "ggufs.py"))
    found = find_program(program)
    lanes = {"none": ("none", 1)}
    for k in range(1, 9):
        lanes |= {f"model {k}": ("small.gguf", k), f"lookup {k}": ("lookup", k)}
    texts: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        models["write_gguf"]("big.gguf")
        models["write_gguf"]("small.gguf", draft=True)
        settings = {
            name: record(
                Settings(target="big.gguf", draft=draft, k=k, prompt="-", llama_server=found.path),
                texts,
                len(models["TOKENS"]),
            )
            for name, (draft, k) in lanes.items()
        }
        os.chdir(TESTS)
    flags = sorted(set(re.findall(r"(?<![\w-])(?:--|draft-|ngram-)[\w-]+", found.help)))
    data = json.dumps({"flags": flags, "texts": texts, "settings": settings}).encode()
    (TESTS / "servers" / "recorded" / f"llama-{build}.json.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
