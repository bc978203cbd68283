"""Loading neither depends on torch's process-wide settings, nor changes them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import specviz
from support.tiny import generated, save, tiny_model


def run(target, draft="none", **options):
    settings = specviz.Settings(
        target=target, draft=draft, prompt="w5", max_new_tokens=8, device="cpu", **options
    )
    return specviz.Session().run(settings)


def assert_ran_soundly(trace, expected):
    assert trace.report()["token_ids"] == expected
    assert "failed" not in trace.header.target.path
    assert "no fixed-shape pass: it gave" not in trace.header.target.path


@pytest.fixture
def default_dtype():
    yield torch.set_default_dtype
    torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
@pytest.mark.parametrize("options", [{}, {"stock": True}, {"tree": "2,2", "checkpoint_defaults": True}])
def test_the_callers_default_dtype_changes_nothing_and_is_kept(pair, default_dtype, dtype, options):
    expected = generated(tiny_model(), [5], 8)
    default_dtype(dtype)
    assert_ran_soundly(run(pair.target, "layers:1", **options), expected)
    assert torch.get_default_dtype() == dtype


def test_sessions_that_load_in_several_threads_at_once_all_run(tmp_path, default_dtype):
    models = [tiny_model(seed=seed).bfloat16() for seed in range(3)]
    folders = [save(tmp_path / str(seed), model) for seed, model in enumerate(models)]
    expected = [run(folder).report()["token_ids"] for folder in folders]
    initialiser = torch.nn.init.normal_
    start = threading.Barrier(len(folders))

    def together(folder):
        start.wait()
        return [run(folder) for _ in range(2)]

    with ThreadPoolExecutor(len(folders)) as threads:
        for traces, tokens in zip(threads.map(together, folders), expected, strict=True):
            for trace in traces:
                assert_ran_soundly(trace, tokens)
    assert (torch.get_default_dtype(), torch.nn.init.normal_) == (torch.float32, initialiser)
