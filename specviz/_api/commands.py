"""The commands that load no model, as functions."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from specviz._api.traces import Trace
from specviz.errors import SpecvizError
from specviz.options import DEFAULTS


def audit(
    rule: str,
    p: Sequence[float],
    q: Sequence[float],
    *,
    k: int = 2,
    tree: str = "",
    accept_top: int = DEFAULTS["accept_top"],
    accept_threshold: float = DEFAULTS["accept_threshold"],
    seed: int = 0,
    parameters: dict[str, str | int | float | bool] | None = None,
) -> dict[str, Any]:
    """Audit a rule on two distributions, and return what `specviz audit --json` prints."""
    from specviz import auditing
    from specviz.plugins.loading import load_installed_plugins
    from specviz.plugins.registry import check_parameters

    load_installed_plugins()
    case = auditing.Case.of(
        rule,
        p,
        q,
        k,
        accept_top=accept_top,
        accept_threshold=accept_threshold,
        seed=seed,
        tree=tree,
        parameters=parameters,
    )
    check_parameters([case.settings])
    return auditing.audit(case).report()


def export(source: Trace | str | os.PathLike[str], out: str | os.PathLike[str], **options: object) -> None:
    """Do what `specviz export` does. Its flags are the options: `step=12`, `steps="3-20"`, `dark=True`.

    The source may also be a lesson's file, or "course". It runs in a process of its own, which keeps Qt out
    of the caller's.
    """
    flags = []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            flags.append(flag)
        elif value is not None and value is not False:
            flags.append(f"{flag}={value}")
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(source, Trace):
            path = Path(folder, "run.specviz")
            source.save(path)
            source = path
        command = [sys.executable, "-P", "-m", "specviz_app", "export", f"--out={out}", *flags, "--", source]
        ended = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "utf-8"})
    if ended.returncode:
        reason = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise SpecvizError(reason.removeprefix("specviz: "))
