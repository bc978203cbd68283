"""Finding the user's llama-server, and writing its command line."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from specviz.decoding.drafters.lookup import LONGEST_MATCH
from specviz.engines.servers.devices import gpu_name
from specviz.engines.servers.gguf import Gguf, read_gguf
from specviz.engines.servers.llama import UPDATE
from specviz.engines.servers.targets import DRAFT_WORDS
from specviz.errors import SpecvizError, first_line
from specviz.trace.settings import LOOKUP, NO_DRAFT, Settings, conversation

PROGRAM_VARIABLE = "SPECVIZ_LLAMA_SERVER"
HOW_TO_GET = (
    "Install llama.cpp (brew install llama.cpp, winget install llama.cpp, conda install -c conda-forge "
    "llama.cpp, or https://github.com/ggml-org/llama.cpp/releases). If llama-server is then not on the PATH, "
    f"name it with --llama-server (in the window: More) or {PROGRAM_VARIABLE}."
)
_OURS = re.compile(
    "LLAMA_(ARG_)?(LOG|API|SSL|HOST|PORT|MODEL|HF|ALIAS|N_PARALLEL|N_PREDICT|SPEC_TYPE)|DRAFT_(MODEL|HF|SAMP)|SYNTH"
)
"""Variables that would change what runs, or how it is reached. The others are the user's."""
_CONTEXTS = (4096, 8192, 16384, 32768, 65536)


@dataclass(frozen=True)
class Program:
    path: str
    help: str

    def flag(self, *names: str) -> str | None:
        """The first that this build has. Newer ones list a removed flag too, so its successor goes first."""
        return next((name for name in names if re.search(rf"(?<![\w-]){name}(?![\w-])", self.help)), None)

    @property
    def heads(self) -> list[str]:
        return [family for family in ("mtp", "eagle3", "dflash") if self.flag(f"draft-{family}")]


def find_program(given: str = "") -> Program:
    name = given or os.environ.get(PROGRAM_VARIABLE, "")
    place = os.path.expanduser(name or "llama-server")  # noqa: PTH111
    path = shutil.which(place) or (name and shutil.which("llama-server", path=place))
    if not path:
        problem = f"“{name}” is not a program that can be run" if name else "there is none on the PATH"
        raise SpecvizError(f"A GGUF file needs llama.cpp's llama-server, and {problem}. {HOW_TO_GET}")
    return _program(str(Path(path).absolute()), Path(path).stat().st_mtime_ns)


@cache
def _program(path: str, _changed: int) -> Program:
    done = _asked(path, "--help")
    program = Program(path, (done.stdout + done.stderr).decode(errors="replace"))
    if not (program.flag("--port") and program.flag("--ctx-size")):
        said = f" It says: {first_line(Exception(program.help))}." * bool(done.returncode and program.help)
        raise SpecvizError(f"“{path}” is not a working llama-server.{said} {HOW_TO_GET}")
    if not program.flag("--spec-type"):
        raise SpecvizError(f"“{path}” is too old: it has no --spec-type. {UPDATE}")
    return program


@cache
def _device_listing(program: Program) -> str:
    done = _asked(program.path, "--list-devices")
    return (done.stdout + done.stderr).decode(errors="replace").rpartition("Available devices:")[2]


def _asked(path: str, flag: str) -> "subprocess.CompletedProcess[bytes]":
    try:
        return subprocess.run(
            [path, flag], stdin=subprocess.DEVNULL, capture_output=True, timeout=60, env=environment()
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SpecvizError(f"“{path}” does not start: {first_line(error)}. {HOW_TO_GET}") from None


def environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("SPECVIZ_API") or (name.startswith("LLAMA_") and _OURS.search(name)))
    }


def context_for(prompts: Iterable[Settings]) -> int | None:
    """Enough for each of these, as a token has at least one byte. None leaves it to the model.

    A model's whole context can take more memory than its weights.
    """
    needs = (
        sum(len(message.content.encode()) + 16 for message in conversation(each)) + each.max_new_tokens
        for each in prompts
    )
    most = max(needs, default=0) + 1024
    return next((size for size in _CONTEXTS if size >= most), None)


def draft_file(settings: Settings) -> Gguf | None:
    return None if settings.draft in DRAFT_WORDS else read_gguf(settings.draft)


def command_for(settings: Settings, context: int | None) -> list[str]:
    """Without the address and the log's flags."""
    target, draft = read_gguf(settings.target), draft_file(settings)
    if target.head:
        raise SpecvizError(f"“{target.path.name}” is a draft head, not a whole model. Give it as the draft.")
    program = find_program(settings.llama_server)
    words = [program.path, "-m", str(target.path), *_drafting(program, settings, draft), "-np", "1"]
    if context and "LLAMA_ARG_CTX_SIZE" not in os.environ:
        words += ["-c", str(context)]
    if device := _device(program, settings.device):
        words += ["--device", device]
        if draft:
            words += ["--device-draft", device]
    return words


def _device(program: Program, chosen: str) -> str | None:
    """By llama-server's name for it. None leaves the choice to the server."""
    kind, _, number = chosen.partition(":")
    if kind == "cuda":
        return gpu_name(_device_listing(program), int(number or 0))
    return "none" if kind == "cpu" else None


def _drafting(program: Program, settings: Settings, draft: Gguf | None) -> list[str]:
    if settings.draft == NO_DRAFT:
        return []
    k = str(settings.k)
    most = [program.flag("--spec-draft-n-max") or "--draft-max", k]
    if settings.draft == LOOKUP:
        sizes = (
            "--spec-ngram-simple-size" if program.flag("--spec-ngram-simple-size-n") else "--spec-ngram-size"
        )
        # It drops a draft that is shorter than its key.
        key = str(min(LONGEST_MATCH, settings.k))
        return ["--spec-type", "ngram-simple", f"{sizes}-n", key, f"{sizes}-m", k, *most]
    method = f"draft-{(draft.head or 'simple') if draft else 'mtp'}"
    words = ["-md", str(draft.path)] if draft else []
    if program.flag(method):
        words += ["--spec-type", method]
    elif method != "draft-simple":
        raise SpecvizError(
            f"“{program.path}” is too old for this draft: it has no {method}. Update llama.cpp."
        )
    return [
        *words,
        *most,
        program.flag("--spec-draft-p-min") or "--draft-p-min",
        f"{settings.min_confidence:g}",
    ]
