"""Whether a chat template thinks by default. llama-server always sets that switch, so it cannot be asked."""

import subprocess
import sys
from functools import lru_cache
from pathlib import Path

from specviz.errors import SpecvizError

_SECONDS = 10


@lru_cache(maxsize=8)
def thinks_by_default(template: str) -> bool | None:
    """Return None if the template has no such switch, or only llama-server's dialect of Jinja can run it."""
    if "thinking" not in template:
        return None
    try:
        done = subprocess.run(
            [sys.executable, "-P", str(Path(__file__).with_name("template_probe.py"))],
            input=template.encode(),
            capture_output=True,
            timeout=_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except subprocess.TimeoutExpired:
        raise SpecvizError(
            f"The chat template did not tell in {_SECONDS} s whether it thinks by default. Turn thinking on "
            "or off yourself, or use a raw prompt."
        ) from None
    return {b"on": True, b"off": False}.get(done.stdout)
