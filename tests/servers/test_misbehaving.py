"""Servers that never finish, report the impossible or repeat their key; and one that is only slow."""

import base64
import copy
import html
import json
import time
from contextlib import suppress
from urllib.parse import quote

import pytest

import specviz
from support import fake_llama, fake_vllm
from support.fake_llama import FakeLlama
from support.fake_vllm import FakeVllm

KEY = "sk-Zq7/Wm4+Xv9&Tk2=Hb6"
SERVERS = {
    "llama": (FakeLlama, fake_llama.Handler, "/completion"),
    "vllm": (lambda: FakeVllm([(2, 1)] * 3), fake_vllm.Handler, "/v1/completions"),
}


def answering(engine, path, act):
    """That engine's mock, but `act` answers one path. None stands for the path of its completions."""
    make, usual, completions = SERVERS[engine]

    class Handler(usual):
        def answer(self, body):
            with suppress(OSError):
                if self.path == (path or completions):
                    act(self, body)
                else:
                    super().answer(body)

    server = make()
    server.RequestHandlerClass = Handler
    return server


def repeating(data, pause=0.0):
    """It gives up after 64 MB or 10 s, so that a client that never hangs up fails its test."""

    def act(handler, _):
        handler.send_response(200)
        handler.end_headers()
        deadline = time.monotonic() + 10
        for _ in range(2**26 // len(data)):
            if time.monotonic() < deadline:
                handler.wfile.write(data)
                time.sleep(pause)

    return act


def event(chunk):
    return f"data: {json.dumps(chunk)}\n\n".encode()


@pytest.mark.parametrize("engine", SERVERS)
@pytest.mark.parametrize("path", ["/v1/models", "/tokenize", None])
@pytest.mark.parametrize("unit", [b"x", b"\n", b": a comment\n"])
def test_an_endless_body_is_cut_off(run, engine, path, unit):
    with answering(engine, path, repeating(unit * 2**16)) as server:
        done = run(server.url)
    assert (done.status, "sent over 8 MB" in done.err) == (2, True)


@pytest.mark.parametrize("engine", SERVERS)
@pytest.mark.parametrize(
    "ping", [b": ping\n\n", b"event: ping\ndata: {}\n\n", event({"choices": [{}]}), b" "]
)
def test_pings_without_tokens_are_a_stall(run, monkeypatch, engine, ping):
    monkeypatch.setattr("specviz.engines.servers.connection._PREFILL_PATIENCE", 0.005)
    with answering(engine, None, repeating(ping, pause=0.01)) as server:
        done = run(server.url)
    assert (done.status, "has stalled: it sent no token for 0.3 s" in done.err) == (2, True)


def test_an_answer_that_only_trickles_is_a_stall(run, monkeypatch):
    monkeypatch.setenv("SPECVIZ_STALL_SECONDS", "0.3")
    with answering("llama", "/v1/models", repeating(b"[\n", pause=0.01)) as server:
        assert "has stalled: it sent no whole answer" in run(server.url).err


@pytest.mark.parametrize("engine", SERVERS)
def test_tokens_without_end_are_cut_off(run, engine):
    chunk = {"tokens": [5], "timings": {"predicted_n": 1}, "choices": [{"token_ids": [5]}]}
    with answering(engine, None, repeating(event(chunk) * 100)) as server:
        done = run(server.url)
    assert (done.status, "more tokens than were asked for" in done.err) == (2, True)


def test_a_prefill_may_take_longer_than_a_round_may(run, monkeypatch):
    def slowly(handler, body):
        monkeypatch.setenv("SPECVIZ_STALL_SECONDS", "0.5")
        handler.send_response(200)
        handler.end_headers()
        for ping in (b": keep-alive\n\n", event({"content": "", "tokens": []})):
            handler.wfile.write(ping)
            time.sleep(0.6)
        handler.wfile.write(b"".join(map(event, handler.server.setting["runs"]["a"]["stream"])))

    monkeypatch.setenv("SPECVIZ_STALL_SECONDS", "1")
    with answering("llama", None, slowly) as server:
        done = run(server.url)
    assert (done.status, done.result["text"]) == (0, " b c d e f g h i j k l m n o p q")


@pytest.mark.parametrize("field", ["size", "n_params"])
@pytest.mark.parametrize("value", [-1, 2**63])
def test_an_impossible_size_is_refused_before_any_trace_is_written(run, field, value):
    with FakeLlama() as server:
        server.setting = copy.deepcopy(server.setting)
        server.setting["pages"]["/v1/models"]["data"][0]["meta"][field] = value
        done = run(server.url)
    assert (done.status, f"as {value:,}, which cannot be" in done.err) == (2, True)
    assert not done.trace.exists()


def test_a_round_that_no_trace_can_hold_ends_a_run_whose_trace_opens(run, monkeypatch):
    monkeypatch.setattr("specviz.engines.servers.readable.MOST_TEXT", 10)
    with FakeLlama() as server:
        done = run(server.url)
    assert (done.status, "what no run can hold" in done.err) == (2, True)
    assert specviz.read_trace(done.trace).text == " b c d e"


ECHOES = {
    "plain": KEY,
    "upper case": KEY.upper(),
    "url": quote(KEY, safe=""),
    "url twice": quote(quote(KEY, safe="")),
    "html": html.escape(KEY),
    "html numbers": "".join(f"&#{ord(character)};" for character in KEY),
    "json in json": KEY.replace("/", "\\/").replace("&", "\\u0026"),
    "hex": KEY.encode().hex(),
    "base64": base64.b64encode(KEY.encode()).decode(),
    "base64 of the header": base64.b64encode(f"Bearer {KEY}".encode()).decode(),
    "base64 for urls": base64.urlsafe_b64encode(f"user:{KEY}".encode()).decode(),
}


@pytest.mark.parametrize("echo", ECHOES.values(), ids=ECHOES)
def test_a_key_that_is_echoed_in_an_error_is_hidden(run, monkeypatch, echo):
    monkeypatch.setenv("SPECVIZ_API_KEY", KEY)
    with answering("llama", None, lambda handler, _: handler.reply(500, {"error": f"Not {echo}"})) as server:
        done = run(server.url)
    assert "[key]" in done.err
    assert echo[10:20] not in done.err + done.out + done.trace.read_text(encoding="utf-8")


@pytest.mark.parametrize("echo", ECHOES.values(), ids=ECHOES)
def test_a_key_that_is_echoed_as_the_servers_version_is_hidden(run, monkeypatch, echo):
    def escaping_everything(handler, _):
        escaped = "".join(f"\\u{ord(character):04x}" for character in echo)
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(f'{{"version": "{escaped}"}}'.encode())

    monkeypatch.setenv("SPECVIZ_API_KEY", KEY)
    with answering("vllm", "/version", escaping_everything) as server:
        done = run(server.url)
    assert "[key]" in done.result["server"]["version"]
    assert echo[10:20] not in done.err + done.out + done.trace.read_text(encoding="utf-8")
