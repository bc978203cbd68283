import importlib.util
import re
import subprocess
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """The launcher, with an environment in a scratch folder and its commands recorded, not run."""
    spec = importlib.util.spec_from_file_location("launch", ROOT / "packaging" / "launch.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.ENVIRONMENT, module.STAMP, module.PYTHON = tmp_path, tmp_path / "stamp", tmp_path / "python"
    module.PYTHON.touch()
    module.ran, module.failing, module.has_discrete_gpu = [], None, lambda: False

    def run(command, **_):
        module.ran.append(" ".join(command[1:]))
        return subprocess.CompletedProcess(command, module.failing in command)

    monkeypatch.setattr(subprocess, "run", run)
    return module


def test_it_installs_once_and_adds_the_test_tools_when_they_are_needed(launch):
    for dev in (False, False, True, True, False):
        launch.ensure_installed(dev=dev)
    assert [command.split()[-1] for command in launch.ran[1:]] == [".", ".[dev]"]


def test_with_a_gpu_torch_comes_first_and_suits_the_driver(launch):
    launch.has_discrete_gpu = lambda: True
    launch.ensure_installed(dev=False)
    assert re.search(r"constraints\.txt --torch-backend auto torch$", launch.ran[-2])
    assert launch.ran[-1].endswith("--editable .")


def test_a_failed_installation_is_tried_again(launch):
    launch.failing = "--editable"
    with pytest.raises(SystemExit, match="installation failed"):
        launch.ensure_installed(dev=False)
    assert not launch.STAMP.exists()


def test_every_dependency_has_a_tested_version_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "packaging" / "constraints.txt").read_text().splitlines()
    tested = {canonicalize_name(line.split("==")[0]): line.split("==")[1] for line in lines if "==" in line}
    for requirement in map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]):
        assert tested[canonicalize_name(requirement.name)] in requirement.specifier


@pytest.mark.parametrize(
    ("system", "machine", "version", "lacking"),
    [
        ("darwin", "x86_64", "15.1", {"torch"}),
        ("darwin", "arm64", "13.6", {"torch", "the tested Qt"}),
        ("darwin", "arm64", "14.0", set()),
        ("win32", "ARM64", "win-arm64", {"torch"}),
        ("win32", "ARM64", "win-amd64", set()),
        ("linux", "aarch64", "2.36", {"the tested Qt"}),
        ("linux", "x86_64", "2.17", {"the tested Qt", "any Qt"}),
    ],
)
def test_it_installs_what_the_system_has_builds_for(launch, monkeypatch, system, machine, version, lacking):
    launch.sys = SimpleNamespace(platform=system, executable="python", stderr=None)
    launch.sysconfig = SimpleNamespace(get_platform=lambda: version)
    launch.platform = SimpleNamespace(
        machine=lambda: machine, mac_ver=lambda: [version], libc_ver=lambda: ("glibc", version)
    )
    assert launch.lacking_here() == lacking
    if "any Qt" in lacking:
        with pytest.raises(SystemExit, match="Nothing was downloaded"):
            launch.ensure_installed(dev=False)
        assert launch.ran == []
        return
    launch.ensure_installed(dev=False)
    assert (launch.ran[-1].endswith("--no-deps"), "torch" in " ".join(launch.ran)) == (
        "torch" in lacking,
        False,
    )
    pins = (ROOT / launch.ran[-1].split("--constraint ")[1].split()[0]).read_text()
    assert ("PySide6" not in pins) == ("the tested Qt" in lacking)
