"""A stand-in for the Hugging Face Hub on the loopback interface, serving folders."""

import contextlib
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

REVISION = "a" * 40


class Hub(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.models = {}
        self.gated = set()
        """Names whose files are listed but not served."""
        self.rate_limited = False
        self.downloads = []
        self.answering = threading.Event()
        """Clear it to take connections and never answer, as some dead networks do."""
        self.answering.set()
        self.weights_requested = threading.Event()
        self.weights_allowed = threading.Event()
        """Clear it to stall every download of weights half-way."""
        self.weights_allowed.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.answering.set()
        self.weights_allowed.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        self.server.answering.wait(60)
        parts = self.path.partition("?")[0].removeprefix("/api/models").strip("/").split("/")
        name = "/".join(parts[:2])
        if self.server.rate_limited:
            return self._send(b"", 429, {"Retry-After": 0})
        if name not in self.server.models:
            return self._send(b"", 404, {"X-Error-Code": "RepoNotFound"})
        folder = Path(self.server.models[name])
        if len(parts) == 2:
            files = [{"rfilename": file.name, "size": file.stat().st_size} for file in folder.iterdir()]
            info = {"id": name, "sha": REVISION, "siblings": files, "gated": name in self.server.gated}
            return self._send(json.dumps(info).encode())
        if name in self.server.gated:
            return self._send(b"", 401, {"X-Error-Code": "GatedRepo"})
        data = (folder / parts[-1]).read_bytes()
        if self.command == "GET":
            self.server.downloads.append(f"{name}/{parts[-1]}")
        return self._send(data, 200, {"X-Repo-Commit": REVISION, "ETag": hashlib.sha256(data).hexdigest()})

    def _send(self, data, status=200, headers=()):
        self.send_response(status)
        for name, value in {**dict(headers), "Content-Length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            with contextlib.suppress(OSError):
                self.wfile.write(data[: len(data) // 2])
                if self.path.endswith(".safetensors"):
                    self.server.weights_requested.set()
                    self.server.weights_allowed.wait(60)
                self.wfile.write(data[len(data) // 2 :])
