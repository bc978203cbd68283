"""One commit of a model is downloaded, and found again, whatever mirrors and other programs do."""

import base64
import json
import shutil
import threading
from pathlib import Path

import pytest
from huggingface_hub import constants, hf_hub_download

import specviz
from specviz.engines.torch.finding.cache import cached_models
from specviz.engines.torch.finding.downloads import Downloader
from specviz.engines.torch.finding.hub import locate
from specviz.errors import SpecvizError
from support.hub import REVISION
from support.tiny import generated, save, tiny_model, word_tokenizer

NAME = "test/target"
OTHER = "b" * 40
TEMPLATE = "{% for message in messages %}w3 {{ message.content }} w4{% endfor %}"


def run(prompt="w5"):
    settings = specviz.Settings(target=NAME, draft="none", prompt=prompt, max_new_tokens=6, stock=True)
    return specviz.Session().run(settings)


def written(trace):
    return trace.report()["token_ids"]


def go_offline(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


def download():
    cancel = threading.Event()
    source = locate(NAME, cancel)
    for weights in (False, True):
        Downloader([source], lambda _: None, cancel).fetch([source], weights=weights)
    return source


def snapshots():
    return [folder.name for folder in Path(constants.HF_HUB_CACHE).glob("*/snapshots/*")]


@pytest.mark.parametrize("ignores_commits", [False, True])
def test_a_mirror_that_lists_a_commit_it_lacks_gives_the_one_it_serves(hub, monkeypatch, ignores_commits):
    hub.listed, hub.ignores_commits = OTHER, ignores_commits
    assert run().header.target.revision == REVISION
    assert snapshots() == [REVISION]
    go_offline(monkeypatch)
    assert run().header.target.revision == REVISION


def test_a_push_after_the_listing_leaves_every_file_from_the_listed_commit(hub, pair, monkeypatch):
    hub.earlier[REVISION], hub.models[NAME], hub.main = pair.target, pair.draft, OTHER
    assert written(run()) == generated(tiny_model(), [5], 6)
    assert snapshots() == [REVISION]
    go_offline(monkeypatch)
    assert run().header.target.revision == REVISION
    assert cached_models() == [NAME]


def test_a_mirror_that_moves_in_mid_download_never_yields_a_mixture(hub, pair):
    hub.listed, cancel = "c" * 40, threading.Event()
    source = locate(NAME, cancel)
    downloader = Downloader([source], lambda _: None, cancel)
    downloader.fetch([source], weights=False)
    hub.models[NAME], hub.main = pair.draft, OTHER
    with pytest.raises(SpecvizError, match=r"changed on the hub.*Try again"):
        downloader.fetch([source], weights=True)
    assert written(run()) == generated(tiny_model(noise=0.02), [5], 6)


def test_the_whole_copy_is_used_after_another_program_has_moved_main(hub, pair, monkeypatch):
    download()
    hub.models[NAME], hub.main = pair.draft, OTHER
    hf_hub_download(NAME, "config.json")
    go_offline(monkeypatch)
    source = locate(NAME, threading.Event())
    assert (source.revision, source.missing, cached_models()) == (REVISION, {}, [NAME])
    assert "at commit aaaaaaa" in source.warnings[0]


def test_a_copy_of_another_branch_is_never_taken_for_main(hub, pair):
    refs = download().folder.parent.parent / "refs"
    (refs / "main").rename(refs / "step1000")
    hub.models[NAME], hub.main, hub.listed = pair.draft, OTHER, OTHER
    hf_hub_download(NAME, "config.json")
    assert locate(NAME, threading.Event()).revision == OTHER


@pytest.fixture
def chat_folder(hub, tmp_path):
    hub.models[NAME] = save(tmp_path / "chat", tiny_model(), word_tokenizer(template=TEMPLATE))
    return Path(hub.models[NAME])


@pytest.mark.parametrize(
    "lacking", ["tokenizer_config.json", "chat_template.jinja", "generation_config.json"]
)
def test_a_small_file_that_the_cache_lacks_is_fetched_from_the_cached_commit(hub, chat_folder, pair, lacking):
    for file in chat_folder.iterdir():
        if file.name != lacking:
            hf_hub_download(NAME, file.name)
    hub.downloads.clear()
    hub.earlier[REVISION], hub.models[NAME], hub.main, hub.listed = chat_folder, pair.draft, OTHER, OTHER
    assert run().header.prompt_ids == (3, 5, 4)
    assert hub.downloads == [f"{NAME}/{lacking}"]


def test_offline_a_copy_that_may_lack_its_template_says_so_until_it_is_whole(hub, chat_folder, monkeypatch):
    for file in chat_folder.iterdir():
        if file.name != "chat_template.jinja":
            hf_hub_download(NAME, file.name)
    settings = specviz.Settings(target=NAME, draft="none", prompt="w5", max_new_tokens=1, stock=True)
    session = specviz.Session()
    with monkeypatch.context() as offline:
        go_offline(offline)
        assert "has no chat_template.jinja" in str(session.run(settings).events)
    trace = session.run(settings)
    assert trace.header.prompt_ids == (3, 5, 4)
    assert "chat_template" not in str(trace.events)


def test_the_hub_is_asked_only_once_about_files_that_a_model_does_not_have(hub, pair):
    for file in Path(pair.target).iterdir():
        hf_hub_download(NAME, file.name)
    assert download().missing == {}
    asked = hub.requests
    assert download().warnings == ()
    assert hub.requests == asked


@pytest.mark.parametrize("on_hub", [True, False])
def test_a_model_whose_only_tokenizer_is_tekken_runs(hub, tmp_path, on_hub):
    folder = hub.models[NAME] = tmp_path / "tekken"
    model = tiny_model("mistral", width=260)
    model.save_pretrained(folder)
    specials = ["<unk>", "<s>", "</s>"]
    pieces = [*(bytes([byte]) for byte in range(256)), b"ab"]
    tekken = {
        "config": {"pattern": r"\w+|\W", "default_vocab_size": 260, "default_num_special_tokens": 3},
        "special_tokens": [{"rank": rank, "token_str": text} for rank, text in enumerate(specials)],
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(piece).decode()}
            for rank, piece in enumerate(pieces)
        ],
    }
    (folder / "tekken.json").write_text(json.dumps(tekken))
    target = NAME if on_hub else str(shutil.copytree(folder, tmp_path / "copy"))
    settings = specviz.Settings(target=target, draft="none", prompt="abc", max_new_tokens=4, stock=True)
    trace = specviz.Session().run(settings)
    # An ordinary token's id is its rank, counted on from the special ones.
    assert trace.header.prompt_ids == (3 + 256, 3 + ord("c"))
    assert trace.report()["token_ids"] == generated(model, [3 + 256, 3 + ord("c")], 4)
    assert "only tokenizer is tekken.json" in trace.report()["notes"][0]
    assert trace.header.labels[3 + 256] == "ab"
