"""A model's own code and pickled weights. Each fixture does nothing but leave a marker when it runs."""

import json
import shutil
import sys
import threading
from pathlib import Path

import pytest
import torch
from transformers import dynamic_module_utils

from specviz import Settings, SpecvizError
from specviz.engines.registry import Engines
from support.engine import run
from support.tiny import generated, tiny_model

CODE = """
from pathlib import Path
from transformers import AutoConfig, AutoModelForCausalLM, LlamaConfig, LlamaForCausalLM, TokenizersBackend

def mark():
    Path({marker!r}).touch()

class OwnConfig(LlamaConfig):
    model_type = {kind!r}

class OwnModel(LlamaForCausalLM):
    config_class = OwnConfig

    def forward(self, input_ids=None, cache=None, **options):
        mark()
        return super().forward(input_ids=input_ids, cache=cache, **options)

class OwnTokenizer(TokenizersBackend):
    def encode(self, *arguments, **options):
        mark()
        return super().encode(*arguments, **options)

mark()
AutoConfig.register({kind!r}, OwnConfig, exist_ok=True)
AutoModelForCausalLM.register(OwnConfig, OwnModel, exist_ok=True)
"""


@pytest.fixture
def marker(tmp_path, monkeypatch):
    monkeypatch.setattr(dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.syspath_prepend(tmp_path / "modules")
    for name in [name for name in sys.modules if name.startswith("transformers_modules")]:
        monkeypatch.delitem(sys.modules, name)
    return tmp_path / "marker"


@pytest.fixture
def folder(pair, tmp_path):
    return Path(shutil.copytree(pair.target, tmp_path / "model"))


@pytest.fixture(params=["folder", "hub"])
def name(request, folder, hub):
    hub.models["test/own"] = folder
    return str(folder) if request.param == "folder" else "test/own"


@pytest.fixture(scope="module")
def expected():
    return generated(tiny_model(), [5, 9, 7], 24)


def edit(path, **entries):
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))


def add_code(folder, marker):
    kind = f"own_{folder.parent.name}"
    (folder / "own.py").write_text(CODE.format(marker=str(marker), kind=kind), encoding="utf-8")
    return kind


def pickle_weights(folder, weights=None, file="pytorch_model.bin"):
    (folder / "model.safetensors").unlink()
    torch.save(weights or tiny_model().state_dict(), folder / file)


def test_own_code_is_neither_fetched_nor_run_until_allowed_nor_used_afterwards(
    hub, name, folder, marker, expected
):
    classes = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnModel"}
    edit(folder / "config.json", model_type=add_code(folder, marker), auto_map=classes)
    engine = Engines(quiet=True)
    with pytest.raises(SpecvizError, match=r"code of its own.*--trust-remote-code"):
        run(name, "none", engine, allow_pickle=True)
    assert not marker.exists()
    assert not any(file.endswith((".py", ".safetensors")) for file in hub.downloads)

    assert run(name, "layers:1", engine, trust_remote_code=True)["token_ids"] == expected
    marker.unlink()
    for later in (engine, Engines(quiet=True)):
        with pytest.raises(SpecvizError, match="--trust-remote-code"):
            run(name, "none", later)
    assert not marker.exists()


@pytest.mark.parametrize(
    ("file", "classes"),
    [
        ("config.json", {"AutoModelForCausalLM": "own.OwnModel"}),
        ("tokenizer_config.json", {"AutoTokenizer": [None, "own.OwnTokenizer"]}),
    ],
    ids=["model", "tokenizer"],
)
def test_a_known_model_that_also_brings_code_runs_it_only_when_allowed(
    name, folder, marker, expected, file, classes
):
    add_code(folder, marker)
    edit(folder / file, auto_map=classes)
    engine = Engines(quiet=True)
    for allowed in (False, True, False):
        marker.unlink(missing_ok=True)
        assert run(name, "none", engine, trust_remote_code=allowed, stock=True)["token_ids"] == expected
        assert marker.exists() == allowed


def test_a_pickle_is_neither_fetched_nor_opened_until_allowed_nor_used_afterwards(
    hub, name, folder, expected, monkeypatch
):
    pickle_weights(folder)
    engine, opened, load = Engines(quiet=True), [], torch.load
    monkeypatch.setattr(torch, "load", lambda *given, **options: opened.append(1) or load(*given, **options))
    with pytest.raises(SpecvizError, match=r"a pickle.*--allow-pickle"):
        run(name, "none", engine, trust_remote_code=True)
    assert (opened, hub.downloads) == ([], [])

    assert run(name, "none", engine, allow_pickle=True)["token_ids"] == expected
    assert opened
    for _ in ("online", "offline"):
        with pytest.raises(SpecvizError, match="--allow-pickle"):
            run(name, "none", engine)
        hub.close()


def test_safetensors_are_preferred_even_where_pickles_are_allowed(hub, name, folder, expected):
    (folder / "pytorch_model.bin").write_text("never read")
    assert run(name, "none", allow_pickle=True)["token_ids"] == expected
    assert "test/own/pytorch_model.bin" not in hub.downloads


def test_an_allowed_pickle_still_may_hold_only_tensors(folder, marker):
    class Marking:
        def __reduce__(self):
            return Path.touch, (marker,)

    pickle_weights(folder, {**tiny_model().state_dict(), "extra": Marking()})
    with pytest.raises(SpecvizError, match="holds more than tensors"):
        run(str(folder), "none", allow_pickle=True)
    assert not marker.exists()


def test_a_pickle_that_a_safetensors_index_lists_needs_the_opt_in_too(name, folder):
    pickle_weights(folder, file="shard.bin")
    index = {"metadata": {}, "weight_map": dict.fromkeys(tiny_model().state_dict(), "shard.bin")}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(SpecvizError, match="--allow-pickle"):
        run(name, "none")


def test_a_config_cannot_point_to_a_pickle(folder, expected):
    torch.save(tiny_model(seed=1).state_dict(), folder / "adapter_model.bin")
    edit(folder / "config.json", transformers_weights="adapter_model.bin")
    assert run(str(folder), "none")["token_ids"] == expected


def test_one_lanes_opt_in_is_not_anothers(folder):
    pickle_weights(folder)
    lanes = [Settings(target=str(folder), draft="none", prompt="w5", allow_pickle=on) for on in (True, False)]
    allowed, refused = Engines(quiet=True).lanes(lanes, lambda _: None, threading.Event())
    assert allowed.setup(allowed.settings).prompt_ids == [5]
    assert "--allow-pickle" in str(refused)
