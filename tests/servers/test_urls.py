"""Watching a running server: recordings of llama-server, a real one, and a mock of vLLM."""

import json
import socket
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import specviz
from specviz.trace.addresses import public_name
from specviz_app.cli.main import main
from support.fake_llama import FakeLlama
from support.fake_vllm import FakeVllm
from support.ggufs import ids
from support.llama import running

KEY = "sk-0123456789abcdef"


def counts(result):
    return [(len(each["drafted"]), each["accepted"]) for each in result["rounds"]]


def test_rejected_guesses_and_draft_times_are_not_reported(run):
    with FakeLlama() as server:
        done = run(f"{server.url}/v1/")
    assert counts(done.result) == [(0, 0), (3, 2), (3, 3), (3, 0), (3, 3), (2, 0), (1, 1)]
    assert (done.result["rounds"][1]["drafted"], done.result["server"]["k"]) == ([*ids("cd"), None], None)
    rejected = next(row for row in specviz.read_trace(done.trace).rows() if row["fate"] == "rejected")
    assert {rejected[name] for name in ("token", "token_id", "draft_seconds", "verify_seconds")} == {None}
    asked = next(body for path, body in server.requests if path == "/completion")
    assert (asked["cache_prompt"], asked["top_k"], asked["min_p"], asked["temperature"]) == (False, 0, 0, 0)


@pytest.mark.parametrize("prompt", ["a", "X", "Y"])
def test_counts_equal_a_real_servers_own_totals(real_llama, run, monkeypatch, prompt):
    monkeypatch.setenv("SPECVIZ_API_KEY", KEY)
    with running(real_llama.settings, "--api-key", KEY) as url:
        result = run(url, prompt=prompt).result
        body = {"prompt": result["prompt_ids"], "n_predict": 16, "temperature": 0, "cache_prompt": False}
        request = Request(f"{url}/completion", json.dumps(body).encode(), {"Authorization": f"Bearer {KEY}"})
        theirs = json.load(build_opener(ProxyHandler({})).open(request))["timings"]
    ours = [*map(sum, zip(*counts(result), strict=True)), len(result["token_ids"])]
    assert ours == [theirs["draft_n"], theirs["draft_n_accepted"], theirs["predicted_n"]]


def test_a_server_that_is_not_speculating_still_gives_its_text(run):
    with FakeLlama("none") as server:
        done = run(server.url)
    assert (done.status, counts(done.result), "is not speculating" in done.err) == (0, [(0, 0)] * 16, True)
    assert "is not speculating" in done.result["notes"][0]


def test_a_server_that_is_down_loading_old_or_something_else_is_named(run):
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        assert "cannot be reached" in run(f"http://127.0.0.1:{unopened.getsockname()[1]}").err
    for server, message in (
        (FakeLlama(fault="slow"), "503: Loading model. Try again"),
        (FakeLlama(fault="old"), "is too old"),
        (FakeVllm([(2, 1)], owner="organization_owner"), "is neither llama-server nor vLLM"),
        (FakeVllm([(2, 1)], level="none"), "--per-request-spec-decode-metrics detailed"),
        (FakeVllm([(2, 1)], level="summary"), "--per-request-spec-decode-metrics detailed"),
    ):
        with server:
            done = run(server.url)
        assert (done.status, message in done.err) == (2, True)


def test_a_running_server_takes_no_draft(run):
    with FakeLlama() as server:
        assert "has its own draft" in run(server.url, "--draft", "lookup").err
    assert server.requests == []


@pytest.mark.parametrize("make", [lambda: FakeLlama(key=KEY), lambda: FakeVllm([(2, 1)] * 3, key=KEY)])
def test_the_key_comes_from_the_environment_and_goes_nowhere_else(run, monkeypatch, tmp_path, make):
    with make() as server:
        assert "wants a key. Put it in the environment variable SPECVIZ_API_KEY" in run(server.url).err
        monkeypatch.setenv("SPECVIZ_API_KEY", f"{KEY}-wrong")
        wrong = run(server.url).err
        monkeypatch.setenv("SPECVIZ_API_KEY", f"{KEY}\n")
        done = run(server.url)
    assert (main(["export", str(done.trace), "--out", str(tmp_path / "run.json")]), done.status) == (0, 0)
    written = "".join(file.read_text(encoding="utf-8") for file in (done.trace, tmp_path / "run.json"))
    assert ("refused the key" in wrong, KEY in wrong + done.out + done.err + written) == (True, False)


@pytest.mark.parametrize(
    "shape", ["http://me:{key}@{host}", "http://{host}/?key={key}", "HTTP://{key}/x@{host}"]
)
def test_a_key_inside_the_url_is_refused_and_never_repeated(run, shape):
    with FakeLlama() as server:
        url = shape.format(key=KEY, host=server.url.removeprefix("http://"))
        done = run(url)
    assert (done.status, "SPECVIZ_API_KEY" in done.err, KEY in done.err, server.requests) == (
        2,
        True,
        False,
        [],
    )
    assert public_name(url) == server.url


def test_a_urls_path_is_used_but_not_kept(run):
    with FakeLlama() as server:
        done = run(f"{server.url}/{KEY}/v1")
    assert (server.requests[0][0], KEY in done.err) == (f"/{KEY}/v1/models", False)
