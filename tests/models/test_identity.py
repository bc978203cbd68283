"""A model is known by its files' contents: to a session that holds it, and to a sweep that goes on."""

import json
import os
import shutil
import threading
from pathlib import Path

import pytest
import torch

import specviz
from specviz import fingerprint
from specviz.engines.torch.loading import pool
from specviz.errors import Cancelled
from specviz_app.cli.main import main
from support.tiny import generated, save, tiny_model

WEIGHTS = "model.safetensors"


def copy_keeping_times(source, destination):
    """As `cp -p`, from a file whose size and time are the destination's own."""
    status = destination.stat()
    shutil.copyfile(source, destination)
    os.utime(destination, ns=(status.st_atime_ns, status.st_mtime_ns))


def move_older(source, destination):
    """As `mv`, of an older checkpoint."""
    older = Path(shutil.copyfile(source, destination.parent.parent / "older"))
    os.utime(older, (1e9, 1e9))
    older.replace(destination)


@pytest.fixture
def folders(pair, tmp_path):
    return {role: Path(shutil.copytree(getattr(pair, role), tmp_path / role)) for role in ("target", "draft")}


def run(session, target):
    return session.run(specviz.Settings(target=target, draft="none", prompt="w5", max_new_tokens=8))


@pytest.mark.parametrize("put", [copy_keeping_times, move_older])
def test_a_session_runs_the_weights_that_are_in_the_folder_now(folders, tmp_path, put):
    other = tiny_model(seed=1)
    save(tmp_path / "other", other)
    session = specviz.Session()
    assert run(session, folders["target"]).report()["token_ids"] == generated(tiny_model(), [5], 8)
    put(tmp_path / "other" / WEIGHTS, folders["target"] / WEIGHTS)
    assert run(session, folders["target"]).report()["token_ids"] == generated(other, [5], 8)


def test_a_session_keeps_its_model_when_only_times_and_logs_change(folders, monkeypatch):
    session = specviz.Session()
    first = run(session, folders["target"])
    (folders["target"] / WEIGHTS).touch()
    (folders["target"] / "trainer_state.json").write_text("{}")
    monkeypatch.setattr(pool, "LoadedModel", lambda *_: pytest.fail("it was loaded again"))
    assert run(session, folders["target"]).text == first.text


def test_one_changed_weight_changes_the_fingerprint_and_a_copy_does_not(folders, tmp_path):
    model = tiny_model()
    with torch.no_grad():
        model.model.layers[1].mlp.up_proj.weight[17, 5] += 1e-3
    save(tmp_path / "nudged", model)
    shutil.copytree(folders["target"], tmp_path / "copy")
    original, copy, nudged = (
        fingerprint.of_files(folder.iterdir())
        for folder in (folders["target"], tmp_path / "copy", tmp_path / "nudged")
    )
    assert original == copy != nudged


def test_reading_for_a_fingerprint_can_be_cancelled(folders):
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(Cancelled):
        fingerprint.of_files(folders["target"].iterdir(), cancel)


@pytest.fixture
def sweep(folders, tmp_path):
    """Sweeps one prompt. The function that it gives resumes the sweep with a second, and gives the status."""
    out, prompts = tmp_path / "sweep.specviz", tmp_path / "prompts.txt"
    common = ["compare", "--out", str(out), "--prompts", str(prompts), "--json"]
    prompts.write_text("w5 w6\n")
    models = ["--target", str(folders["target"]), "--draft", str(folders["draft"])]
    assert main([*common, *models, "-k", "2", "--max-new-tokens", "6", "--stock"]) == 0
    prompts.write_text("w5 w6\nw7 w8\n")

    def resume(*more):
        return main([*common, "--resume", *more])

    resume.out = out
    return resume


def swept_prompts(path):
    return path.read_text(encoding="utf-8").count('"swept"')


@pytest.mark.parametrize("role", ["target", "draft"])
def test_a_sweep_does_not_resume_on_other_weights_until_they_are_put_back(
    sweep, folders, pair, tmp_path, capsys, role
):
    save(tmp_path / "other", tiny_model(seed=1))
    copy_keeping_times(tmp_path / "other" / WEIGHTS, folders[role] / WEIGHTS)
    assert sweep() == 2
    assert f"The {role} “{role}” has changed" in capsys.readouterr().err
    assert swept_prompts(sweep.out) == 1
    shutil.copyfile(Path(getattr(pair, role), WEIGHTS), folders[role] / WEIGHTS)
    assert sweep() == 0
    assert swept_prompts(sweep.out) == 2


def test_a_changed_draft_is_noticed_when_it_joins_after_a_new_one(sweep, folders, tmp_path, capsys):
    save(folders["draft"], tiny_model(seed=1))
    assert sweep("--draft", "lookup") == 2
    assert "The draft “draft” has changed" in capsys.readouterr().err


def test_a_sweep_from_before_fingerprints_resumes_and_says_what_it_cannot_check(sweep, capsys):
    def without_fingerprint(fields):
        return {name: value for name, value in fields.items() if name != "fingerprint"}

    lines = [
        json.loads(line, object_hook=without_fingerprint) for line in sweep.out.read_bytes().splitlines()
    ]
    sweep.out.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    assert sweep() == 0
    assert "kept no fingerprint of “target”" in capsys.readouterr().err


def test_a_gguf_sweep_does_not_resume_on_another_file(fake_llama, tmp_path, capsys):
    prompts = tmp_path / "prompts.txt"
    common = ["compare", "--out", str(tmp_path / "sweep.specviz"), "--prompts", str(prompts)]
    common += ["--llama-server", fake_llama.program]
    prompts.write_text("a\n")
    models = ["--target", fake_llama.target, "--draft", fake_llama.draft]
    assert main([*common, *models, "-k", "3", "--max-new-tokens", "16"]) == 0
    prompts.write_text("a\ne f g\n")
    draft = Path(fake_llama.draft)
    draft.write_bytes(draft.read_bytes() + b" other weights")
    assert main([*common, "--resume"]) == 2
    assert "The draft “small.gguf” has changed" in capsys.readouterr().err
    assert swept_prompts(tmp_path / "sweep.specviz") == 1
