"""The engine on each real device, against transformers. `packaging/bench_gpu.py` runs this file alone.

They run on the CPU too, so that a failure on a GPU is the GPU path's and not the test's.
"""

import gc

import numpy as np
import pytest
import torch

from specviz.decoding.drafters.kind import Need
from specviz.engines.registry import Engines
from specviz.engines.torch.running.tuned import checks
from specviz.trace.settings import Settings
from support.engine import GPUS, run
from support.passes import TOKENS, stock
from support.tiny import family_model, generated, save, tiny_model

pytestmark = pytest.mark.parametrize("device", ["cpu", *GPUS])


@pytest.fixture(autouse=True)
def any_speed(monkeypatch):
    monkeypatch.setattr(checks, "is_faster", lambda *_: True)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A target and an imperfect draft, with room for a cache to grow."""
    return [save(tmp_path_factory.mktemp("model"), tiny_model(context=1200, noise=n)) for n in (0, 0.02)]


def assert_tuned(path, device):
    assert path.endswith("as CUDA graphs" if device == "cuda" else " pass")
    assert "no fixed-shape pass" not in path


def test_the_plain_path_writes_transformers_text(folders, device):
    result = run(*folders, device=device, stock=True)
    assert result["token_ids"] == generated(tiny_model(), result["prompt_ids"], 24)


@pytest.mark.parametrize("tree", ["", "3,2"])
def test_the_tuned_path_writes_transformers_text(folders, device, tree):
    result = run(*folders, device=device, tree=tree, max_new_tokens=60)
    assert result["token_ids"] == generated(tiny_model(), result["prompt_ids"], 60)
    assert_tuned(result["draft_path"], device)


def test_one_models_cache_grows_while_the_other_goes_on(folders, device):
    settings = Settings(target=folders[0], draft=folders[1], prompt="w5", device=device, dtype="float32")
    models = Engines(quiet=True).lane(settings).models
    target, draft = (model.cache(Need()).model for model in models)
    text = TOKENS * 4
    for step in range(9):
        last_of_target = target.extend(text[128 * step : 128 * (step + 1)], 1)
        last_of_draft = draft.extend(text[step : step + 1], 1)
    np.testing.assert_allclose(last_of_target, stock(tiny_model(), text[:1152])[0][-1:], atol=1e-2)
    np.testing.assert_allclose(last_of_draft, stock(tiny_model(noise=0.02), text[:9])[0][-1:], atol=1e-2)
    for model in models:
        assert_tuned(model.info.path, device)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("kind", ["llama", "gemma3_text"])
def test_half_precision_passes_the_checks_at_load(tmp_path, device, kind, dtype):
    result = run(save(tmp_path, family_model(kind)), "layers:2", device=device, dtype=dtype, max_new_tokens=8)
    assert len(result["token_ids"]) == 8
    assert_tuned(result["draft_path"], device)


@pytest.mark.parametrize("kind", ["gpt2", "mixtral"])
def test_other_families_write_transformers_text(tmp_path, device, kind):
    folder = save(tmp_path, family_model(kind))
    result = run(folder, folder, device=device, max_new_tokens=12)
    assert result["token_ids"] == generated(family_model(kind), result["prompt_ids"], 12)
    assert result["draft_path"].endswith("as CUDA graphs") == (device == "cuda" and kind != "mixtral")


def test_memory_is_released_when_the_draft_goes(folders, device):
    if device != "cuda":
        pytest.skip("only CUDA counts its memory")
    engine = Engines(quiet=True)
    run(*folders, engine, device=device)
    gc.collect()
    with_draft = torch.cuda.memory_allocated()
    run(folders[0], "none", engine, device=device)
    gc.collect()
    assert torch.cuda.memory_allocated() < with_draft
