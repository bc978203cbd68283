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
        self.refusal = None
        """A status and headers to answer every request with."""
        self.listed = self.main = REVISION
        """The commit that a listing names, and the one that `main` is served from."""
        self.earlier = {}
        """The folders of other commits that it serves."""
        self.ignores_commits = False
        """Whether it serves `main` for a commit that it does not hold, in place of a 404."""
        self.requests = 0
        self.downloads = []
        self.answering = threading.Event()
        """Clear it to take connections and never answer, as some dead networks do."""
        self.answering.set()
        self.weights_requested = threading.Event()
        self.weights_sent = threading.Event()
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
        self.server.requests += 1
        if self.server.rate_limited:
            return self._send(b"", 429, {"Retry-After": 0})
        if self.server.refusal:
            return self._send(b"", *self.server.refusal)
        if name not in self.server.models:
            return self._send(b"", 404, {"X-Error-Code": "RepoNotFound"})
        is_listing = self.path.startswith("/api/")
        commit = parts[3] if len(parts) > 3 else self.server.listed
        if commit == "main" or (self.server.ignores_commits and not is_listing):
            commit = self.server.main
        folders = {self.server.main: self.server.models[name], **self.server.earlier}
        if commit not in folders and len(parts) > 3:
            return self._send(b"", 404, {"X-Error-Code": "RevisionNotFound"})
        folder = Path(folders.get(commit, self.server.models[name]))
        if is_listing:
            files = [{"rfilename": file.name, "size": file.stat().st_size} for file in folder.iterdir()]
            info = {"id": name, "sha": commit, "siblings": files, "gated": name in self.server.gated}
            return self._send(json.dumps(info).encode())
        if name in self.server.gated:
            return self._send(b"", 401, {"X-Error-Code": "GatedRepo"})
        if not (folder / parts[-1]).exists():
            return self._send(b"", 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        data = (folder / parts[-1]).read_bytes()
        if self.command == "GET":
            self.server.downloads.append(f"{name}/{parts[-1]}")
        return self._send(data, 200, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(data).hexdigest()})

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
                    self.server.weights_sent.set()
                self.wfile.write(data[len(data) // 2 :])
