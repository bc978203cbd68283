"""A sample of architectures, each as target and as draft, on the tuned path and the stock one."""

import threading
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from specviz import SpecvizError
from specviz.decoding.drafters.kind import Need
from specviz.engines.registry import Engines
from specviz.engines.torch.running.tuned import checks
from support.engine import GPUS, assert_agrees_with_transformers, load, run
from support.tiny import FAMILIES, family_model, first_layers, generated, letter_tokenizer, save

TOKENS = np.random.default_rng(0).integers(3, 64, 128).tolist()


@pytest.fixture(scope="module", autouse=True)
def always_faster():
    """Tiny models gain nothing from tuning, so the race against stock is decided for it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checks, "is_faster", lambda *_: True)
        yield


class KeepingEngines(Engines):
    """Keeps every model that it has loaded, so that the tests of one family load each just once."""

    def lanes(self, lanes, report, cancel, *, for_runs):
        checked = self.check(lanes, cancel or threading.Event(), for_runs=for_runs)
        checked.plan(report)
        return checked.load(report, release=False)


@pytest.fixture(scope="module", params=FAMILIES)
def family(request, tmp_path_factory):
    kind, root = request.param, tmp_path_factory.mktemp(request.param)
    target, draft = family_model(kind), family_model(kind, noise=0.02)
    folders = save(root / "t", target, letter_tokenizer()), save(root / "d", draft, letter_tokenizer())
    text_after = cache(lambda prompt_ids: generated(target, list(prompt_ids), 30))
    return SimpleNamespace(
        kind=kind,
        target=target,
        draft=draft,
        folders=folders,
        engines=KeepingEngines(quiet=True),
        text_after=text_after,
    )


@pytest.fixture(params=[False, True], ids=["tuned", "stock"])
def stock(request):
    return request.param


def uncached(model):
    with torch.no_grad():
        return model(torch.tensor([TOKENS]), use_cache=False).logits[0].numpy()


def assert_equal(logits, expected):
    np.testing.assert_allclose(logits, expected, atol=1e-3)


def test_greedy_ids_and_accepted_counts_equal_transformers(family, stock):
    engine, accepted = family.engines, set()
    for k, prompt, count in [(2, "5", 10), (4, "ALongerOne", 30)]:
        result = run(*family.folders, engine, k=k, prompt=prompt, max_new_tokens=count, stock=stock)
        assert_agrees_with_transformers(result, family.target, family.draft, k, count)
        accepted |= {each["accepted"] for each in result["rounds"]}
    assert len(accepted) > 2

    result = run(
        family.folders[0], "layers:2", engine, k=2, prompt="ALongerOne", max_new_tokens=8, stock=stock
    )
    assert_agrees_with_transformers(result, family.target, first_layers(family.kind, 2), 2, 8)


@pytest.mark.parametrize("device", GPUS)
def test_on_a_gpu_float32_equals_transformers_and_half_precision_runs(family, device):
    engine, options = Engines(quiet=True), {"prompt": "ALongerOne", "max_new_tokens": 30, "device": device}
    result = run(*family.folders, engine, **options)
    assert_agrees_with_transformers(result, family.target, family.draft, 4, 30)
    for dtype in ("bfloat16", "float16"):
        for draft in (family.folders[1], "layers:2"):
            result = run(family.folders[0], draft, engine, dtype=dtype, **options)
            assert (result["stop_reason"], result["device"], result["dtype"]) == ("length", device, dtype)


def test_logits_equal_an_uncached_pass_after_a_rejection_at_each_position(family, stock):
    loaded, expected, k = load(family.folders[0], tune=not stock), uncached(family.target), 4
    assert loaded.info.tuned != stock
    target, draft = loaded.new_cache(), loaded.new_cache()
    for right in [*range(k + 1)] * 2:
        start = target.length
        fed = [*TOKENS[start : start + right + 1], *[1] * (k - right)]
        in_one_pass = target.extend(fed, k + 1)
        one_by_one = np.concatenate([draft.extend([token], 1) for token in fed])
        for model, logits in ((target, in_one_pass), (draft, one_by_one)):
            assert_equal(logits[: right + 1], expected[start : start + right + 1])
            model.rewind(start + right + 1)
            assert model.length == start + right + 1

    # Long chunks, as in a sweep, and then rewinds that go further back than any round's.
    assert_equal(target.extend(TOKENS[30:110], 80), expected[30:110])
    assert_equal(target.extend(TOKENS[110:], 2), expected[126:])
    for length in (120, 100, 20, 0):
        target.rewind(length)
        assert_equal(target.extend(TOKENS[length : length + 3], 3), expected[length : length + 3])

    # The drafts made of its first layers change nothing in the model itself.
    for count in (1, 2):
        player, cut = loaded.first_layers(count, Need()), first_layers(family.kind, count)
        assert_equal(player.model.extend(TOKENS[:20], 20), uncached(cut)[:20])
        assert player.info.parameters == cut.num_parameters()
    assert_equal(loaded.new_cache().extend(TOKENS[:20], 20), expected[:20])


def test_half_precision_runs_and_stays_near_float32(family, stock):
    expected = uncached(family.target)[:12]
    for dtype in [torch.bfloat16, torch.float16] if stock else [torch.bfloat16]:
        model, rows = load(family.folders[0], dtype, tune=not stock).new_cache(), []
        for start in range(0, 12, 4):
            rows.append(model.extend([*TOKENS[start : start + 4], 1], 5)[:4])
            model.rewind(start + 4)
        error = np.median(np.abs(np.concatenate(rows) - expected)) / expected.std()
        assert 0 < error < 10 * torch.finfo(dtype).eps


@pytest.mark.parametrize("tree", ["3,2,2", "auto:9"])
def test_a_tree_gives_transformers_text_or_is_refused_for_its_layers(family, stock, tree):
    options = {"prompt": "ALongerOne", "max_new_tokens": 30, "tree": tree, "stock": stock}
    if family.kind in ("lfm2", "qwen3_5_text"):
        with pytest.raises(SpecvizError, match=r"cannot take a tree: it has (convolution|recurrent)"):
            run(*family.folders, **options)
        return
    for draft in (family.folders[1], "layers:2", "lookup"):
        result = run(family.folders[0], draft, family.engines, **options)
        assert result["token_ids"] == family.text_after(tuple(result["prompt_ids"]))


@pytest.mark.parametrize("kind", ["llama", "mistral", "gemma2"])
def test_a_drafts_tree_is_what_uncached_passes_of_it_would_pick(tmp_path, kind, stock):
    draft = family_model(kind, noise=0.05)
    folders = [
        save(tmp_path / n, m, letter_tokenizer()) for n, m in (("t", family_model(kind)), ("d", draft))
    ]
    result = run(*folders, prompt="ALongerOne", tree="2,2,2", stock=stock)
    text = result["prompt_ids"]
    for each in result["rounds"]:
        paths = {None: []}
        for node, (token, parent) in enumerate(zip(each["drafted"], each["parents"], strict=True)):
            paths[node] = [*paths[parent], token]
            with torch.no_grad():
                best = (
                    draft(torch.tensor([text + paths[parent]]), use_cache=False).logits[0, -1].topk(2).indices
                )
            assert token == best[node % 2]
        text += each["committed"]
