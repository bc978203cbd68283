"""Asks the system, not torch, whether there is a GPU: a CPU build of torch sees none."""

import platform
import shutil
import subprocess
import sys
from functools import cache


@cache
def installed_gpu() -> str | None:
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return "Apple silicon"
    if nvidia := _ask("nvidia-smi", "--query-gpu=name", "--format=csv,noheader"):
        return nvidia.partition("\n")[0]
    # The tool also answers where it finds no card; it lists each one that it finds as GPU[n].
    return "AMD" if "GPU[" in _ask("rocm-smi", "--showid") else None


def _ask(name: str, *arguments: str) -> str:
    tool = shutil.which(name)
    if tool is None:
        return ""
    try:
        answer = subprocess.run(
            [tool, *arguments],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=5,
            check=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return answer.stdout.strip()
