import errno
import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, file_download
from transformers import AutoConfig

import specviz
from specviz import Settings
from specviz.engines.torch.finding.cache import cached_models
from specviz.engines.torch.finding.downloads import Downloader
from specviz.engines.torch.finding.hub import locate
from specviz.engines.torch.finding.listing import Commit
from specviz.engines.torch.running import devices
from specviz.errors import Cancelled, SpecvizError
from support.engine import planned
from support.tiny import WORDS, save, tiny_model, word_tokenizer


def decode(target="test/target", draft="test/draft", prompt="w5", **options):
    settings = specviz.Settings(target=target, draft=draft, prompt=prompt, max_new_tokens=3)
    return list(specviz.decode(settings, **options))


def test_the_size_is_known_before_a_download_and_progress_reaches_it(hub, pair):
    source, update = locate("test/target", threading.Event()), []
    size = sum(file.stat().st_size for file in Path(pair.target).iterdir())
    assert (source.download_bytes, hub.downloads) == (size, [])
    downloader = Downloader([source, source], update.append, threading.Event())
    downloader.fetch([source, source], weights=False)
    assert cached_models() == []
    downloader.fetch([source, source], weights=True)
    assert (update[-1].done, update[-1].total) == (size, size)
    assert cached_models() == ["test/target"]


def test_cached_models_run_without_the_network(hub, tmp_path):
    first = decode(out=tmp_path / "run.specviz")
    hub.close()
    assert decode()[-1].text == first[-1].text
    target = specviz.read_trace(tmp_path / "run.specviz").header.target
    assert (target.name, target.revision) == ("test/target", "a" * 40)


def test_a_stalled_download_can_be_cancelled_and_tried_again(hub):
    cancel = threading.Event()
    hub.weights_allowed.clear()
    threading.Thread(target=lambda: hub.weights_requested.wait(60) and cancel.set()).start()
    with pytest.raises(Cancelled):
        decode(cancel=cancel)
    assert cached_models() == []
    hub.weights_allowed.set()
    assert decode()[-1].reason == "length"


def test_a_tree_for_a_mismatched_pair_is_refused_before_weights_download(hub, tmp_path):
    hub.models["test/other"] = save(tmp_path / "other", tiny_model(), word_tokenizer(WORDS[::-1]))
    with pytest.raises(SpecvizError, match="cannot branch"):
        specviz.decode(Settings(target="test/target", draft="test/other", prompt="w5", tree="2"))
    assert not hub.weights_requested.is_set()


def test_an_unknown_model_is_named(hub):
    with pytest.raises(SpecvizError, match=r"“test/tagret” was not found.*spelling"):
        decode("test/tagret")


def test_no_network_says_so(hub):
    hub.close()
    with pytest.raises(SpecvizError, match=r"Cannot reach.*Check the network"):
        decode()


@pytest.mark.parametrize("name", ["./no/such/folder", "two words", "a\0b", "x" * 5000])
def test_a_name_that_cannot_be_a_model_is_refused(hub, name):
    with pytest.raises(SpecvizError, match="neither a folder nor a hub name"):
        decode(name)


def refused_before_weights(hub, message, *names, **options):
    with pytest.raises(SpecvizError, match=message):
        decode(*names, **options)
    assert not hub.weights_requested.is_set()


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("bert", r"is an encoder \(bert\).*decoder-only"),
        ("roberta", "is an encoder "),
        ("t5", r"is an encoder-decoder \(t5\)"),
        ("bart", "is an encoder-decoder"),
        ("vit", "not a causal language model: its type is vit"),
    ],
)
def test_other_kinds_of_model_are_named_before_weights_download(hub, pair, tmp_path, kind, message):
    hub.models["test/other"] = shutil.copytree(pair.target, tmp_path / "other")
    AutoConfig.for_model(kind).save_pretrained(tmp_path / "other")
    refused_before_weights(hub, message, "test/other")
    refused_before_weights(hub, message, "test/target", "test/other")


def test_a_prompt_that_the_target_cannot_hold_is_refused_before_weights_download(hub):
    refused_before_weights(hub, "200 tokens", prompt="w5 " * 200)


def test_a_draft_that_cannot_hold_the_prompt_is_named_before_weights_download(hub, tmp_path):
    hub.models["test/short"] = save(tmp_path / "short", tiny_model(context=16))
    settings, early = Settings(target="test/target", draft="test/short", prompt="w5 " * 20), []

    def report(update):
        if not any(name.endswith(".safetensors") for name in hub.downloads):
            early.append(update.message)

    plan = planned(settings, report=report)
    assert "20 tokens and test/short holds only 16" in plan.warnings[0] in early[-1]


def test_too_many_layers_are_refused_before_weights_download(hub):
    refused_before_weights(hub, "has only 2. Choose layers:1", "test/target", "layers:2")


def test_models_that_cannot_fit_are_refused_before_weights_download(hub, monkeypatch):
    monkeypatch.setattr(devices, "free_bytes", lambda _: 1000)
    refused_before_weights(hub, r"Not enough memory.* 1 kB is free.*smaller models")


def test_a_download_that_the_disk_cannot_hold_does_not_start(hub, pair, monkeypatch):
    one_model = sum(file.stat().st_size for file in Path(pair.target).iterdir())
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1.5 * one_model))
    refused_before_weights(hub, "Not enough disk space.*test/target and test/draft.*HF_HOME")
    assert decode(draft="none")[-1].reason == "length"


def test_a_disk_that_fills_during_a_download_says_so_and_a_second_try_works(hub, monkeypatch):
    http_get = file_download.http_get

    def filling(url, file, **options):
        if not url.endswith(".safetensors"):
            return http_get(url, file, **options)
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr(file_download, "http_get", filling)
        with pytest.raises(SpecvizError, match=r"disk filled up.*Free some space"):
            decode()
    assert decode()[-1].reason == "length"


def test_a_gated_model_says_how_to_get_access_before_a_download_is_offered(hub):
    hub.gated.add("test/target")
    with pytest.raises(SpecvizError, match=r"is gated.*hf auth login"):
        locate("test/target", threading.Event())


def test_a_misspelt_name_is_told_the_downloaded_one(hub):
    decode()
    with pytest.raises(SpecvizError, match="nearest downloaded name is test/target"):
        decode("test/tagret")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["README.md", "model-Q4_K_M.gguf"], "is in GGUF"),
        (["config.json", "model-Q4_K_M.gguf"], "is in GGUF"),
        (["adapter_config.json", "adapter_model.safetensors"], "is an adapter"),
        (["config.json", "tokenizer.json", "model.onnx"], "has no model.safetensors"),
        (["config.json", "model.safetensors"], "has no tokenizer.json"),
        (["README.md"], "has no config.json"),
    ],
)
def test_files_of_another_format_are_named_on_the_hub_and_in_a_folder(hub, tmp_path, files, message):
    hub.models["test/other"] = folder = tmp_path / "other"
    folder.mkdir()
    for file in files:
        (folder / file).write_text("{}")
    for name in ("test/other", str(folder)):
        with pytest.raises(SpecvizError, match=message):
            decode(name)
    # The config alone tells a head, which needs no tokenizer, from a model.
    assert set(hub.downloads) <= {"test/other/config.json"}


def test_only_the_shards_that_the_index_lists_are_downloaded(hub, pair, tmp_path):
    hub.models["test/shards"] = save(tmp_path / "shards", tiny_model(), max_shard_size="40KB")
    (tmp_path / "shards/model-00001-of-00009.safetensors").write_text("left over")
    assert decode("test/shards", "none")[-1].text == decode(pair.target, "none")[-1].text
    assert not any("of-00009" in file for file in hub.downloads)


def test_a_half_downloaded_model_is_finished_online_and_explained_offline(hub, monkeypatch):
    decode()
    weights = locate("test/target", threading.Event()).folder / "model.safetensors"
    weights.resolve().unlink()
    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(SpecvizError, match=r"partly downloaded.*no model.safetensors.*HF_HUB_OFFLINE"):
            decode()
    assert decode()[-1].reason == "length"

    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(SpecvizError, match=r"cut short.*Delete the folder .*models--test--target,"):
        decode()


def test_a_silent_network_never_delays_a_cached_model_and_soon_fails_another(hub, monkeypatch):
    decode(draft="none")
    hub.answering.clear()
    monkeypatch.setattr("specviz.engines.torch.finding.hub.LOOK_UP_SECONDS", 0.2)
    with pytest.raises(SpecvizError, match=r"Cannot reach.*test/draft"):
        decode()
    monkeypatch.setattr(
        "specviz.engines.torch.finding.hub.on_network", lambda *_: pytest.fail("the hub was asked")
    )
    assert decode(draft="none")[-1].reason == "length"


def test_only_files_that_transformers_reads_are_downloaded(hub, pair, tmp_path):
    folder = hub.models["test/target"] = Path(shutil.copytree(pair.target, tmp_path / "model"))
    for name in ("trainer_state.json", "eval_results.json", "notes.txt"):
        (folder / name).write_text("{}")
    decode(draft="none")
    assert {Path(name).name for name in hub.downloads} == {file.name for file in Path(pair.target).iterdir()}


@pytest.mark.parametrize("when", ["look-up", "download"])
def test_too_many_requests_says_to_wait_or_log_in(hub, monkeypatch, when):
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda _: None)
    cancel, hub.rate_limited = threading.Event(), when == "look-up"

    def fetch():
        source, hub.rate_limited = locate("test/target", cancel), True
        Downloader([source], lambda _: None, cancel).fetch([source], weights=True)

    with pytest.raises(SpecvizError, match=r"Wait a few minutes, or log in"):
        fetch()


def test_xet_is_allowed_for_just_the_files_that_plain_http_cannot_serve(hub, pair, monkeypatch):
    largest, allowed = Path(pair.target, "model.safetensors").stat().st_size, {}
    monkeypatch.setattr(constants, "MAX_HTTP_DOWNLOAD_SIZE", largest - 1)
    monkeypatch.setattr(
        Commit, "download", lambda _, file, **__: allowed.update({file: not constants.HF_HUB_DISABLE_XET})
    )
    source = locate("test/target", threading.Event())
    for weights in (False, True):
        Downloader([source], lambda _: None, threading.Event()).fetch([source], weights=weights)
    assert (allowed["model.safetensors"], allowed["config.json"]) == (True, False)
