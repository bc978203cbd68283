"""What is left, and what the user is told, when a GPU fails."""

import pytest
import torch

from specviz import Settings, SpecvizError
from specviz.engines.registry import Engines
from specviz.engines.torch.running import devices
from specviz.replay.replay import Replay
from specviz.sweep.files.saved import read_sweep
from specviz.trace.events import Committed
from specviz_app.cli.main import main
from support import cuda
from support.engine import run
from support.tiny import generated, tiny_model

failing_gpu = cuda.failing_gpu


def failed_run(pair, gpu, engine):
    settings = Settings(target=pair.target, draft=pair.draft, prompt="w5 w9", device="cpu")
    started, events = engine.lane(settings).start(), []
    for event in started.events:
        events.append(event)
        if isinstance(event, Committed):
            gpu.after = 0
    return Replay(started.header, events)


@pytest.mark.parametrize(("sticky", "advice"), [(True, "Start again on"), (False, "Try again on")])
def test_the_run_keeps_its_text_and_names_the_plain_path(pair, failing_gpu, sticky, advice):
    failing_gpu.sticky = sticky
    replay = failed_run(pair, failing_gpu, Engines(quiet=True))
    assert replay.stopped.reason == "error"
    assert f"{advice} the plain path (--stock)" in replay.stopped.message
    tokens = [token.id for token in replay.tokens]
    assert tokens
    assert tokens == generated(tiny_model(), [5, 9], len(tokens))


def test_a_lost_gpu_is_never_called_again_and_the_cpu_still_works(pair, failing_gpu, monkeypatch):
    engine = Engines(quiet=True)
    failed_run(pair, failing_gpu, engine)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: failing_gpu.probe(None))
    with pytest.raises(SpecvizError, match="cannot use it any more"):
        run(pair.target, pair.draft, engine, device="auto")
    result = run(pair.target, pair.draft, engine, stock=True, max_new_tokens=4)
    assert result["token_ids"] == generated(tiny_model(), result["prompt_ids"], 4)


def test_another_error_is_not_blamed_on_the_gpu():
    with pytest.raises(RuntimeError, match="shapes"), devices.memory_guard():
        raise RuntimeError("mat1 and mat2 shapes cannot be multiplied")


def test_a_sweep_ends_there_and_gives_up_no_prompt_or_draft(pair, failing_gpu, tmp_path, capsys):
    prompts, saved = tmp_path / "prompts.txt", tmp_path / "sweep.specviz"
    prompts.write_text("\n".join(f"w{number} w9" for number in range(3, 43)))
    failing_gpu.after = 300
    options = ["--prompts", str(prompts), "--out", str(saved), "--max-new-tokens", "8", "--device", "cpu"]
    assert main(["compare", "--target", pair.target, "--draft", pair.draft, "-k", "2", *options]) != 0
    assert "plain path (--stock)" in " ".join(capsys.readouterr().err.split())
    results = read_sweep(saved)
    assert 0 < len(results.swept) < 40
    assert (results.skipped, results.failed) == ([], [])
