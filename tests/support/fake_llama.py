"""A stand-in for the program llama-server. It replays what packaging/record_llama_server.py recorded.

It chooses by its draft and k, and by the prompt; a prompt that was never recorded gets one of the others. It
takes no notice of sampling or length. These variables steer it:

FAKE_LLAMA_BUILD    which recording, "9222" unless given
FAKE_LLAMA_FAULT    load, slow, idle, old, or die, stall, cut, error or garbage after the stream's sixth token
FAKE_LLAMA_DEVICES  the lines that --list-devices prints
FAKE_LLAMA_STARTS   a file that gains a line at each start, with the process id and the arguments
"""

import gzip
import json
import os
import sys
import threading
import time
import zlib
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

RECORDED = Path(__file__).parents[1] / "servers" / "recorded"


@cache
def recording(build="9222"):
    return json.loads(gzip.decompress((RECORDED / f"llama-{build}.json.gz").read_bytes()))


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        self.answer(None)

    def do_POST(self):
        self.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def answer(self, body):
        server, given = self.server, self.headers["Authorization"]
        server.requests.append((self.path, body))
        runs = server.setting["runs"]
        if server.fault == "slow":
            self.reply(503, {"error": {"message": "Loading model"}})
        elif server.key and given != f"Bearer {server.key}" and self.path != "/health":
            self.reply(401, {"error": {"message": f"Invalid API Key {given}"}})
        elif self.path in server.setting["pages"]:
            self.reply(200, server.setting["pages"][self.path])
        elif self.path == "/apply-template":
            self.reply(200, {"prompt": "u " + body["messages"][-1]["content"]})
        elif self.path == "/tokenize":
            other = list(runs.values())[zlib.crc32(body["content"].encode()) % 3]
            self.reply(200, runs.get(body["content"].removeprefix("u "), other)["tokenized"])
        elif self.path == "/detokenize":
            self.reply(200, {"content": server.recorded["texts"][body["tokens"][0]]})
        elif self.path == "/completion":
            self.complete(
                next(
                    r for r in runs.values() if [t["id"] for t in r["tokenized"]["tokens"]] == body["prompt"]
                )
            )
        else:
            self.reply(404, {"error": {"message": "File Not Found"}})

    def complete(self, run):
        fault = self.server.fault
        self.send_response(200)
        self.end_headers()
        if self.server.verbose:
            sys.stderr.buffer.write("".join(f"{line}\n" for line in run["log"]).encode())
            sys.stderr.flush()
        for number, chunk in enumerate(run["stream"]):
            if number == 6 and fault in ("die", "stall", "cut", "error", "garbage"):
                return self.fail(fault)
            if fault == "old":
                chunk = {name: value for name, value in chunk.items() if name not in ("timings", "tokens")}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        return None

    def fail(self, fault):
        if fault == "die":
            print("/src/ggml.c:12: GGML_ASSERT(memory != NULL) failed", file=sys.stderr, flush=True)
            os._exit(134)
        if fault == "stall":
            self.wfile.write(b": still here\n\n")
            self.rfile.read(1)
        elif fault == "error":
            self.wfile.write(b'data: {"error": {"code": 500, "message": "Compute error."}}\n\n')
        elif fault == "garbage":
            self.wfile.write(b"data: <html>\n\n")


class Serving(ThreadingHTTPServer):
    """In a `with`, it serves from a thread of this process."""

    def __init__(self, handler, port=0):
        super().__init__(("127.0.0.1", port), handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class FakeLlama(Serving):
    def __init__(self, setting="model 3", *, port=0, build="9222", fault="", key="", verbose=False):
        super().__init__(Handler, port)
        self.recorded = recording(build)
        self.setting = self.recorded["settings"]["none" if fault == "idle" else setting]
        self.fault, self.key, self.verbose = fault, key, verbose


def main(words):
    build, fault = os.environ.get("FAKE_LLAMA_BUILD", "9222"), os.environ.get("FAKE_LLAMA_FAULT", "")
    if words == ["--help"]:
        flags = recording(build)["flags"]
        return print("\n".join(flag for flag in flags if fault != "old" or "spec" not in flag))
    if words == ["--list-devices"]:
        lines = os.environ.get("FAKE_LLAMA_DEVICES", "").splitlines()
        return print("Available devices:", *lines, sep="\n  ")
    if starts := os.environ.get("FAKE_LLAMA_STARTS"):
        with Path(starts).open("a", encoding="utf-8") as file:
            print(json.dumps([os.getpid(), *words]), file=file)
    given = dict(zip(words, [*words[1:], ""], strict=True))
    if fault == "load":
        time.sleep(0.1)
        sys.exit(f"0.00.012.345 E llama_model_load: error loading model: '{given['-m']}' is corrupted")
    k = given.get("--spec-draft-n-max") or given.get("--draft-max")
    setting = "none" if k is None else f"{'lookup' if 'ngram-simple' in words else 'model'} {k}"
    key, port = os.environ.get("LLAMA_API_KEY", ""), int(given["--port"])
    return FakeLlama(
        setting, port=port, build=build, fault=fault, key=key, verbose="-v" in words
    ).serve_forever()


if __name__ == "__main__":
    main(sys.argv[1:])
