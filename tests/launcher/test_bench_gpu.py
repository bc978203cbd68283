"""The GPU report outlives its parts, keeps to its time, and names no folder."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def script():
    spec = importlib.util.spec_from_file_location("bench_gpu", ROOT / "packaging" / "bench_gpu.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_a_part_that_crashes_or_hangs_is_reported_and_the_next_one_runs(script, tmp_path, capsys):
    checkup = script.Checkup(str(tmp_path), 300)
    checkup.run("Dies", ["-c", "import os; os._exit(139)"], 100)
    checkup.run("Raises", ["-c", r"raise RuntimeError('CUDA error: bad\nFor debugging, consider')"], 100)
    checkup.run("Hangs", ["-c", "import time; time.sleep(1000)"], 0.1)
    assert checkup.run("Works", ["-c", "print(7)"], 100).output.strip() == "7"
    assert [line.split("): ")[1] for line in capsys.readouterr().out.splitlines()] == [
        "FAILED, exit status 139.",
        "FAILED, exit status 1. RuntimeError: CUDA error: bad",
        "FAILED, it ran out of time",
        "ok",
    ]
    assert checkup.failed


def test_no_part_outlasts_the_time_of_the_whole(script, tmp_path):
    checkup = script.Checkup(str(tmp_path), 0.5)
    checkup.run("Hangs", ["-c", "import time; time.sleep(1000)"], 2000)
    assert checkup.run("Late", ["-c", "pass"], 100).problem == "no time was left"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("No file '/scratch/private/run/config.json'", "No file 'config.json'"),
        (r"in C:\Users\private\lib\c10.dll", "in c10.dll"),
        ("/tmp/my private folder/8B/model.safetensors is cut", "model.safetensors is cut"),
        ("5-position pass / 1-position pass: 1.1 (5 ms / 4 ms)", None),
    ],
)
def test_the_report_names_no_folder(script, text, shown):
    assert script.without_paths(text, "/tmp/my private folder") == (shown or text)


def test_the_engine_runs_without_llvmlite(pair, tmp_path):
    (tmp_path / "llvmlite.py").write_text("raise ImportError('hidden')")
    options = ["--target", pair.target, "--draft", pair.draft, "--prompt", "w5", "--max-new-tokens", "4"]
    ended = subprocess.run(
        [sys.executable, "-m", "specviz_app", "run", *options, "--device", "cpu", "--json"],
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
    assert "streamed" not in ended.stdout
    assert "tuning failed" not in ended.stdout
