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
    tool = shutil.which("nvidia-smi")
    if tool is None:
        return None
    try:
        answer = subprocess.run(
            [tool, "--query-gpu=name", "--format=csv,noheader"],
            capture_output=True,
            text=True,
            timeout=5,
            check=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return answer.stdout.strip().partition("\n")[0] or None
