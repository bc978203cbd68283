import importlib.util
import re
import subprocess
import tomllib
from pathlib import Path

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
