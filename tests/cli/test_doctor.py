import json
import os
import subprocess
import sys
from importlib import metadata
from types import SimpleNamespace

import pytest

from specviz import SpecvizError, installation
from specviz.engines.torch.doctor import diagnosis
from specviz_app import command
from specviz_app.cli import doctor
from specviz_app.ui import display

only_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack these")


@pytest.fixture
def examine(monkeypatch, capsys):
    def with_options(*options):
        monkeypatch.setattr(sys, "argv", ["specviz", "doctor", *options])
        assert command.main() == 0
        return capsys.readouterr().out

    return with_options


@pytest.fixture
def no_display(monkeypatch):
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


def by_key(findings):
    return {finding.key: finding for finding in findings}


def test_a_sound_installation_reports_its_versions_and_no_problem(examine):
    report = json.loads(examine("--json"))
    assert report["ok"], report
    assert report["versions"]["torch"] == metadata.version("torch")
    assert {"device", "gpu", "memory", "tuned_path", "qt", "window"} <= set(report["checks"])


def test_the_doctor_works_where_torch_and_qt_fail_to_load(tmp_path):
    (tmp_path / "torch.py").write_text("raise OSError('libtorch_cpu.so: file too short')")
    (tmp_path / "PySide6.py").write_text("raise ImportError('libQt6Core.so.6: file too short')")
    ended = subprocess.run(
        [sys.executable, "-m", "specviz_app", "doctor"],
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, ended.stderr) == (0, "")
    assert all(part in ended.stdout for part in ("libtorch_cpu.so", "libQt6Core.so.6", "Problems found: 2"))


def test_a_gpu_that_torch_cannot_use_is_a_problem_with_a_fix(monkeypatch):
    monkeypatch.setattr(diagnosis, "choose_device", lambda _: diagnosis.torch.device("cpu"))
    monkeypatch.setattr(diagnosis, "installed_gpu", lambda: "NVIDIA RTX 4060")
    gpu = by_key(diagnosis.check_torch())["gpu"]
    assert (gpu.status, "RTX 4060" in gpu.detail, "GPU driver" in gpu.fix) == ("problem", True, True)


def test_kernels_that_give_wrong_answers_are_not_called_a_tuned_path(monkeypatch):
    for kernel in (diagnosis.StreamedLinear, diagnosis.BlockedLinear):
        monkeypatch.setattr(kernel, "forward", lambda _, inputs: inputs)
    assert by_key(diagnosis.check_torch())["tuned_path"].status == "note"


def test_little_memory_gets_advice(examine, monkeypatch):
    monkeypatch.setattr(doctor.psutil, "virtual_memory", lambda: SimpleNamespace(available=1e9, total=8e9))
    assert "1.0 GB free of 8.0 GB\n           Fix:          Close other programs" in examine()


@only_linux
def test_no_display_is_a_note_and_missing_libraries_name_their_packages(no_display, monkeypatch):
    monkeypatch.setattr(
        display, "_loads", lambda library: library not in ("libEGL.so.1", "libxcb-cursor.so.0")
    )
    findings = by_key(display.check_desktop())
    assert (findings["display"].status, findings["qt"].status) == ("note", "problem")
    assert findings["qt"].fix.endswith("apt install libegl1 libxcb-cursor0")


@only_linux
@pytest.mark.parametrize(
    "variables",
    [
        {"DISPLAY": "no such display"},
        {"QT_QPA_PLATFORM": "misspelt"},
        {"QT_QPA_PLATFORM": "wayland;xcb"},
    ],
    ids=["dead display", "unknown platform", "a list of platforms"],
)
def test_a_window_that_cannot_open_gets_a_message_and_not_an_abort(no_display, tmp_path, variables):
    environment = {**os.environ, "SPECVIZ_HOME": str(tmp_path), **variables}
    ended = subprocess.run(
        [sys.executable, "-m", "specviz_app"], env=environment, capture_output=True, timeout=60
    )
    assert (ended.returncode, ended.stderr.count(b"\n"), b"specviz run" in ended.stderr) == (2, 1, True)


@only_linux
def test_a_system_without_fonts_is_a_problem(tmp_path, monkeypatch):
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    assert "fonts-dejavu-core" in by_key(display.check_desktop())["fonts"].fix


def test_advice_names_the_launcher_only_to_those_who_have_it(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "launch.py" not in installation.missing_engine() + installation.gpu_advice()
    (tmp_path / "specviz-installed").touch()
    assert "launch.py reinstall" in installation.missing_engine()
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with pytest.raises(SpecvizError, match="classroom edition"):
        installation.require_engine()
