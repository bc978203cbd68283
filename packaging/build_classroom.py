"""Builds the classroom edition, one folder that needs neither Python nor torch, and tries it.

python packaging/build_classroom.py [FOLDER]    makes FOLDER/specviz-classroom, by default in dist
"""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from importlib import metadata
from pathlib import Path

HERE = Path(__file__).resolve().parent
MOST_BYTES = 250e6
ENGINE = {"accelerate", "jinja2", "llvmlite", "pyarrow", "torch", "transformers"}
BUILD_TOOLS = {"altgraph", "hf-xet", "pip", "pyinstaller-hooks-contrib", "setuptools", "specviz-desktop"}
# Each of these would bring in libraries of its own: GTK, QML, OpenSSL or a framebuffer's drivers.
UNUSED_PLUGINS = (
    "platformthemes/*gtk*",
    "platforminputcontexts/*virtualkeyboard*",
    "imageformats/*qpdf*",
    "platforms/*eglfs*",
    "platforms/*vnc*",
    "egldeviceintegrations/*",
    "generic/*",
    "networkinformation/*",
    "tls/*",
)


def run(*command: object) -> None:
    if subprocess.run([str(part) for part in command]).returncode:
        raise SystemExit(f"This failed: {' '.join(map(str, command))}")


def prepare(environment: Path) -> Path:
    """Make an environment without torch, so that nothing can pull it in, and return its Python."""
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    needed = [line for line in project["dependencies"] if re.split("[<>=]", line)[0] not in ENGINE]
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    constraints = HERE / "constraints.txt"
    pip = (python, "-m", "pip", "install", "--quiet", "--no-compile", "--constraint", constraints)
    run(sys.executable, "-m", "venv", environment)
    run(*pip, *needed, *project["optional-dependencies"]["classroom-build"])
    run(*pip, "--no-deps", HERE.parent)
    for pattern in UNUSED_PLUGINS:
        for plugin in list(environment.glob(f"**/plugins/{pattern}")):
            plugin.unlink()
    return python


def strip_python(edition: Path) -> None:
    """A Python built from source is mostly debug symbols. Stripping the wheels' libraries can break them."""
    if sys.platform == "linux" and shutil.which("strip"):
        run("strip", "--strip-debug", *edition.glob("*/libpython*"), *edition.glob("**/lib-dynload/*.so"))


def add_notices(edition: Path, environment: Path, work: Path) -> None:
    licences = edition / "licenses"
    licences.mkdir()
    shutil.copy(HERE / "THIRD-PARTY-NOTICES.md", edition)
    versions = [f"Python {sys.version.split()[0]}"]
    sites = [str(path) for path in environment.glob("**/site-packages")]
    for library in metadata.distributions(path=sites):
        if library.name.lower().replace("_", "-") in BUILD_TOOLS:
            continue
        versions.append(f"{library.name} {library.version}")
        for file in library.files or ():
            is_metadata = file.parts[0].endswith(".dist-info")
            if is_metadata and re.search("(?i)licen[cs]e|copying|notice", str(file)):
                copy(Path(str(file.locate())), licences.joinpath(library.name, *file.parts[1:]))
    for folder in (Path(os.__file__).parent, Path(sys.base_prefix)):
        copy(folder / "LICENSE.txt", licences / "Python" / "LICENSE.txt")
    # Qt's wheels name their licence, but do not hold its text.
    for name in ("LGPL-3", "LGPL-2.1", "GPL-3", "GPL-2", "Apache-2.0"):
        copy(Path("/usr/share/common-licenses", name), licences / f"{name}.txt")
    for package in system_packages(work):
        copy(Path("/usr/share/doc", package, "copyright"), licences / package / "copyright")
    (licences / "versions.txt").write_text(
        "\n".join(sorted(versions, key=str.lower)) + "\n", encoding="utf-8"
    )


def copy(source: Path, destination: Path) -> None:
    if source.is_file():
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, destination)


def system_packages(work: Path) -> set[str]:
    """Return the Debian packages that the bundled system libraries came from."""
    if not shutil.which("dpkg"):
        return set()
    (files,) = ast.literal_eval((work / "classroom" / "COLLECT-00.toc").read_text(encoding="utf-8"))
    patterns = [f"*/{Path(source).name}" for _, source, _ in files if source.startswith(("/lib", "/usr/lib"))]
    found = subprocess.run(["dpkg", "--search", *patterns], capture_output=True, encoding="utf-8").stdout
    return set(re.findall(r"^([a-z0-9.+-]+):", found, re.MULTILINE))


def try_out(edition: Path, scratch: Path) -> None:
    environment = {**os.environ, "SPECVIZ_HOME": str(scratch), "QT_QPA_PLATFORM": "offscreen"}

    def specviz(*arguments: object, status: int = 0) -> str:
        command = [str(part) for part in (edition / "specviz", *arguments)]
        ended = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, encoding="utf-8")
        expect(ended.returncode == status, f"`specviz {arguments[0]}` exits {status}", ended.stderr)
        return ended.stderr if status else ended.stdout

    recording = next(edition.rglob("sky.specviz"))
    for suffix in ("png", "svg", "pdf", "gif", "html", "json"):
        specviz("export", recording, "--step", 20, "--out", scratch / f"step.{suffix}")
    audit = specviz("audit", "--rule", "rejection", "--p", "0.5,0.5", "--q", "0.1,0.9", "--json")
    expect(json.loads(audit)["lossless"], "the audit finds rejection sampling lossless", audit)
    doctor = specviz("doctor", "--json")
    expect(json.loads(doctor)["ok"], "the doctor finds no problem", doctor)
    refusal = specviz("run", "--target", scratch, "--draft", "none", "--prompt", "Hello", status=2)
    expect("classroom edition" in refusal, "a real run is refused with the reason", refusal)
    expect(any(edition.rglob("lessons/*.toml")), "the lessons are there", "")


def expect(held: bool, claim: str, evidence: str) -> None:
    if not held:
        raise SystemExit(f"The build is broken. Expected that {claim}.\n{evidence}")


def main(destination: Path) -> None:
    edition = destination / "specviz-classroom"
    with tempfile.TemporaryDirectory() as name:
        environment = Path(name, "environment")
        work = Path(name, "work")
        options = ("--noconfirm", "--log-level", "WARN", "--distpath", destination, "--workpath", work)
        run(prepare(environment), "-P", "-m", "PyInstaller", *options, HERE / "classroom.spec")
        strip_python(edition)
        add_notices(edition, environment, work)
        if sys.platform == "linux":
            for file in ("install-desktop-entry.sh", "specviz.desktop", "specviz-mime.xml", "specviz.png"):
                copy(HERE / file, edition / "desktop" / file)
        # What is tried must not lean on the environment that built it.
        shutil.rmtree(environment)
        try_out(edition, Path(name))
    size = sum(path.lstat().st_size for path in edition.rglob("*"))
    expect(size < MOST_BYTES, f"it is under {MOST_BYTES / 1e6:.0f} MB", f"It is {size / 1e6:.0f} MB.")
    print(f"{edition} is ready: {size / 1e6:.0f} MB.")


if __name__ == "__main__":
    if len(sys.argv) > 2 or sys.argv[-1].startswith("-"):
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]).resolve() if sys.argv[1:] else HERE.parent / "dist")
