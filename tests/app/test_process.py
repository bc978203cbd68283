"""The application as a process: how it starts and how it ends."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import support
from specviz import read_trace
from specviz_app.ui import display
from specviz_app.ui.storage import Storage
from support.tiny import save, tiny_model


def closed_while(state, tmp_path, target="", draft="none", **environment):
    """The cursor at the close, and how many heavy libraries were loaded. Fails unless the process exits."""
    script, report = Path(support.__file__).with_name("drive_app.py"), tmp_path / "report"
    environment = {**os.environ, "SPECVIZ_HOME": str(tmp_path), **environment}
    subprocess.run(
        [sys.executable, "-P", script, state, target, draft, report], env=environment, check=True, timeout=120
    )
    cursor, heavy = report.read_text().split()
    return int(cursor), int(heavy)


@pytest.mark.parametrize("state", ["running", "paused"])
def test_closing_during_a_run_exits_and_the_trace_opens(tmp_path, state):
    model = save(tmp_path / "model", tiny_model(context=10**6))
    # A windowed launch has no stdout or stderr.
    cursor, _ = closed_while(state, tmp_path, model, model, WITHOUT_STREAMS="1")
    events = read_trace(Storage(tmp_path).recent_runs()[0]).events
    assert (len(events) > cursor, events[-1].reason) == (True, "cancelled")


def test_closing_does_not_wait_for_a_load_that_cannot_be_interrupted(tmp_path, pair):
    closed_while("loading", tmp_path, pair.target)
    assert not (tmp_path / "report.loaded").exists()


def test_closing_does_not_wait_for_a_stalled_download(tmp_path, hub):
    hub.weights_allowed.clear()
    stalled = tmp_path / "report.stalled"
    threading.Thread(target=lambda: hub.weights_requested.wait(120) and stalled.touch(), daemon=True).start()
    closed_while("downloading", tmp_path, "test/target")
    assert not hub.weights_sent.is_set()


def test_the_first_launch_replays_without_torch_or_transformers(tmp_path):
    cursor, heavy = closed_while("replaying", tmp_path)
    assert (cursor > 50, heavy) == (True, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack these")
def test_a_missing_display_or_library_gets_a_message(monkeypatch):
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    ended = subprocess.run([sys.executable, "-m", "specviz_app"], capture_output=True, text=True)
    assert (ended.returncode, "specviz run" in ended.stderr) == (2, True)
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(display, "_loads", lambda library: "cursor" not in library)
    assert "apt install libxcb-cursor0." in display.display_problem()
