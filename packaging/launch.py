"""Sets specviz up in a virtual environment of its own, then starts it. Needs only Python 3.11 or later.

python packaging/launch.py [ARGUMENT ...]   run `specviz` with these arguments
python packaging/launch.py test [...]       run the tests; further arguments go to pytest
python packaging/launch.py reinstall        start again from an empty environment
"""

import hashlib
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"
ENVIRONMENT = ROOT / ".venv"
STAMP = ENVIRONMENT / "specviz-installed"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
ENGINE = ("accelerate", "llvmlite", "torch", "transformers")


def has_discrete_gpu() -> bool:
    """Whether an NVIDIA or AMD driver answers. Apple's GPUs work with the default torch."""
    for command in (["nvidia-smi", "-L"], ["rocm-smi"]):
        try:
            subprocess.run(command, capture_output=True, timeout=30, check=True)
        except (OSError, subprocess.SubprocessError):
            continue
        return True
    return False


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))


def lacking_here() -> set[str]:
    """Which of "torch", "the tested Qt" and "any Qt" have no build for this system."""
    machine, (library, release) = platform.machine().lower(), platform.libc_ver()
    if sys.platform == "darwin":
        macos = _version(platform.mac_ver()[0])
        found = {
            "torch": machine != "arm64" or macos < (14,),
            "the tested Qt": macos < (14,),
            "any Qt": macos < (12,),
        }
    elif sys.platform == "win32":
        # An x86-64 Python runs on ARM too, and has every library.
        found = {"torch": sysconfig.get_platform() == "win-arm64"}
    else:
        tested, oldest = ((2, 39), (2, 31)) if machine == "aarch64" else ((2, 34), (2, 28))
        glibc = _version(release) if library == "glibc" else ()
        found = {
            "the tested Qt": glibc < tested,
            "any Qt": glibc < oldest or machine not in ("x86_64", "aarch64"),
        }
    return {name for name, lacking in found.items() if lacking}


def install_commands(*, gpu: bool, dev: bool) -> list[list[str]]:
    """Commands to run in `ROOT`. The paths are relative, since uv splits a constraint's path at spaces."""
    lacking, pins = lacking_here(), CONSTRAINTS
    if "any Qt" in lacking:
        raise SystemExit(
            "Qt has no build for this system, so specviz cannot run here. It needs Windows, macOS 12 or "
            "later, or Linux with glibc 2.28 on x86-64 or 2.31 on ARM. Nothing was downloaded."
        )
    if "the tested Qt" in lacking:
        say("The tested Qt is too new for this system, so the newest that suits it is used.")
        ENVIRONMENT.mkdir(exist_ok=True)
        pins = ENVIRONMENT / CONSTRAINTS.name
        pins.write_text(
            re.sub("(?m)^PySide6.*", "", CONSTRAINTS.read_text(encoding="utf-8")), encoding="utf-8"
        )
    python, constraints = str(PYTHON), ["--constraint", Path(os.path.relpath(pins, ROOT)).as_posix()]
    pip = [python, "-m", "pip", "install", *constraints]
    project = [*pip, "--editable", ".[dev]" if dev else "."]
    if "torch" in lacking:
        import tomllib

        say(
            "torch has no build for this system, so only lessons, recordings, the audit and export will work."
        )
        needed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"][
            "dependencies"
        ]
        return [[*pip, *(line for line in needed if not line.startswith(ENGINE))], [*project, "--no-deps"]]
    if not gpu:
        return [project]
    # The default torch has no GPU support on Windows, and needs a recent driver on Linux. uv picks the
    # build that suits the driver, and pip then finds torch already there.
    torch = [python, "-m", "uv", "pip", "install", "--python", python, *constraints]
    return [[*pip, "uv"], [*torch, "--torch-backend", "auto", "torch"], project]


def fingerprint() -> str:
    inputs = CONSTRAINTS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    return hashlib.sha256(inputs).hexdigest()


def ensure_installed(*, dev: bool) -> None:
    installed = STAMP.read_text(encoding="utf-8").split() if STAMP.exists() and PYTHON.exists() else []
    if fingerprint() in installed and ("dev" in installed or not dev):
        return
    say(f"Setting up {ENVIRONMENT}. The first time, this downloads torch and can take some minutes.")
    commands = install_commands(gpu=has_discrete_gpu(), dev=dev)
    if not installed:
        commands.insert(0, [sys.executable, "-m", "venv", str(ENVIRONMENT)])
    for command in commands:
        # stdout stays clean for `--json`.
        if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode == 0:
            continue
        if "uv" in command:
            say("Could not get a torch built for this GPU. Going on with the default one.")
        elif "venv" in command:
            raise SystemExit(
                "Could not make a virtual environment. On Debian or Ubuntu, install python3-venv."
            )
        else:
            raise SystemExit(
                "The installation failed; pip's reason is above. Put it right and run this again."
            )
    STAMP.write_text(f"{fingerprint()} {'dev' * dev}", encoding="utf-8")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def main(arguments: Sequence[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        raise SystemExit(f"specviz needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    action = arguments[0] if arguments else ""
    if action == "reinstall":
        shutil.rmtree(ENVIRONMENT, ignore_errors=True)
    ensure_installed(dev=action == "test")
    if action == "reinstall":
        return 0
    if action == "test":
        os.chdir(ROOT)
        command = [str(PYTHON), "-P", "-m", "pytest", *arguments[1:]]
    else:
        command = [str(PYTHON), "-P", "-m", "specviz_app", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Ctrl+C reaches the child too, and it is the child's to handle.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.run(command).returncode


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
