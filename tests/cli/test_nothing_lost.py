"""Outputs against inputs, full disks, closed pipes, other runs and Ctrl+C."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import specviz
from specviz_app.cli.main import main

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, links and limits")
SPECVIZ = [sys.executable, "-m", "specviz_app"]


def arguments(pair, command="run", *more):
    models = ["--target", pair.target, "--draft", "lookup", "--device", "cpu", "--stock"]
    return [command, *models, "--max-new-tokens", "20", *map(str, more)]


def without_torch(llama, command, *more):
    """A whole command line that starts quickly. Its output takes the same path as any engine's."""
    models = ["--target", llama.target, "--draft", "lookup", "--llama-server", llama.program, "-k", "3"]
    return [*SPECVIZ, command, *models, "--prompt", "a", "--max-new-tokens", "16", *map(str, more)]


@posix
@pytest.mark.parametrize("command", ["run", "compare"])
@pytest.mark.parametrize("alias", ["itself", "dots", "symlink", "hardlink"])
def test_the_prompt_file_is_not_replaced_under_any_name(pair, tmp_path, capsys, command, alias):
    prompt, out = tmp_path / "mine.csv", tmp_path / "other.csv"
    prompt.write_text("w5 w9")
    match alias:
        case "itself":
            out = prompt
        case "dots":
            out = tmp_path / ".." / tmp_path.name / prompt.name
        case "symlink":
            out.symlink_to(prompt)
        case "hardlink":
            out.hardlink_to(prompt)
    assert main(arguments(pair, command, "--prompt-file", prompt, "--out", out)) == 2
    assert "one of the inputs" in capsys.readouterr().err
    assert prompt.read_text() == "w5 w9"


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json", "mine.py"])
def test_a_models_file_or_a_plugin_is_not_replaced(pair, tmp_path, plugin, name):
    folder = Path(shutil.copytree(pair.target, tmp_path / "model"))
    plugin("import specviz\n@specviz.register('mine')\nclass Mine(specviz.Drafter): pass\n")
    out = tmp_path / name if name == "mine.py" else folder / name
    before = out.read_bytes()
    with pytest.raises(specviz.SpecvizError, match="one of the inputs"):
        specviz.decode(specviz.Settings(target=str(folder), draft="none", prompt="w5"), out=out)
    assert out.read_bytes() == before


@posix
def test_a_full_disk_keeps_the_old_trace_and_the_new_text(pair, tmp_path):
    import resource

    out = tmp_path / "run.specviz"
    out.write_text("the old trace")
    ran = subprocess.run(
        [*SPECVIZ, *arguments(pair, "run", "--prompt", "w5", "--out", out, "--json")],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)),
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, len(json.loads(ran.stdout)["token_ids"])) == (2, 20)
    assert (ran.stderr.count("\n"), "the file that was there is kept" in ran.stderr) == (1, True)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {out.name: "the old trace"}


@posix
@pytest.mark.parametrize("sink", ["closed pipe", "/dev/full"])
def test_results_reach_their_file_though_stdout_fails(fake_llama, tmp_path, sink):
    if sink == "closed pipe":
        reader, stdout = os.pipe()
        os.close(reader)
    elif Path(sink).exists():
        stdout = os.open(sink, os.O_WRONLY)
    else:
        pytest.skip(f"needs {sink}")
    out = tmp_path / "results.csv"
    command = without_torch(fake_llama, "compare", "--out", out, "--json")
    ran = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    os.close(stdout)
    assert (ran.returncode, ran.stderr.count("\n")) == (2, 1)
    assert "Cannot print the result" in ran.stderr
    assert "lookup" in out.read_text(encoding="utf-8")


def test_a_second_run_may_not_write_the_same_trace_until_the_first_ends(pair, tmp_path):
    out = tmp_path / "run.specviz"
    first = specviz.decode(specviz.Settings(target=pair.target, draft="none", prompt="w7"), out=out)
    events = [next(first)]
    second = arguments(pair, "run", "--prompt", "w5", "--out", out)
    refused = subprocess.run([*SPECVIZ, *second], capture_output=True, text=True)
    assert (refused.returncode, "Another specviz run is writing" in refused.stderr) == (2, True)
    events += first
    assert list(specviz.read_trace(out).events) == events
    assert main(second) == 0
    assert list(tmp_path.iterdir()) == [out]


@posix
def test_ctrl_c_during_a_download_leaves_no_partial_file(hub):
    hub.weights_allowed.clear()
    command = [*SPECVIZ, "run", "--target", "test/target", "--draft", "none", "--prompt", "w5"]
    cache = Path(os.environ["HF_HUB_CACHE"])
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert hub.weights_requested.wait(120)
        assert list(cache.rglob("*.incomplete"))
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in said) == (130, False)
    assert list(cache.rglob("*.incomplete")) == []


@posix
@pytest.mark.parametrize(("window", "library"), [(True, "PySide6"), (False, "numpy"), (False, "torch")])
def test_ctrl_c_during_an_import_ends_without_a_traceback(pair, tmp_path, window, library):
    code = (
        "import signal, sys\n"
        "def interrupt(event, details):\n"
        f"    if event == 'import' and details[0].startswith('{library}.'):\n"
        "        signal.raise_signal(signal.SIGINT)\n"
        "sys.addaudithook(interrupt)\n"
        "import specviz_app.__main__"
    )
    command = [sys.executable, "-c", code, *([] if window else arguments(pair, "run", "--prompt", "w5"))]
    environment = os.environ | {"SPECVIZ_HOME": str(tmp_path)}
    ran = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    assert (ran.returncode, ran.stderr) == (130, "")
