"""A server never ignores a sampling option. Each test takes away an engine's name for min-p."""

import pytest

from specviz.options import OPTIONS, Dialect
from support.fake_llama import FakeLlama
from support.fake_vllm import FakeVllm


@pytest.mark.parametrize(
    ("dialect", "start"),
    [
        (Dialect.LLAMA_REQUEST, FakeLlama),
        (Dialect.LLAMA_SAMPLER, FakeLlama),
        (Dialect.VLLM, lambda: FakeVllm([(3, 3)])),
    ],
)
def test_a_server_refuses_an_option_that_it_has_no_name_for(run, monkeypatch, dialect, start):
    monkeypatch.delitem(OPTIONS["min_p"].names, dialect)
    with start() as server:
        refused = run(server.url, "--min-p", "0.1")
        assert (refused.status, refused.trace.exists()) == (2, False)
        assert "has no equivalent of min-p" in refused.err
        assert run(server.url).status == 0


def test_a_gguf_target_refuses_it_before_llama_server_starts(run, monkeypatch, fake_llama):
    monkeypatch.delitem(OPTIONS["min_p"].names, Dialect.LLAMA_REQUEST)
    refused = run(
        fake_llama.target, "--draft", "none", "--llama-server", fake_llama.program, "--min-p", "0.1"
    )
    assert (refused.status, fake_llama.starts()) == (2, [])
    assert "llama-server has no equivalent of min-p" in refused.err
