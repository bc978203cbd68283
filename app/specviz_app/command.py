"""The `specviz` command: the window, or a command that needs no Qt."""

import os
import sys
from pathlib import Path

from specviz_app.display import display_problem

_COMMANDS = ("run", "inspect", "bench")


def _wants_window(arguments: list[str]) -> bool:
    if not arguments:
        return True
    if arguments[0] in _COMMANDS or any(argument.startswith("-") for argument in arguments):
        return False
    # A bare word that names no file is more likely a misspelt command than a missing trace.
    return bool(Path(arguments[0]).suffix) or os.path.exists(arguments[0])  # noqa: PTH110 (never raises)


def main() -> int:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            # A windowed launch has no streams, and libraries write to them without asking.
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    arguments = sys.argv[1:]
    if _wants_window(arguments):
        if problem := display_problem():
            print(f"specviz: {problem}", file=sys.stderr)
            return 2
        from specviz_app.startup import Desktop

        desktop = Desktop()
        desktop.open([Path(argument) for argument in arguments])
        desktop.run()

    from specviz.cli.main import main as run_command
    from specviz_app.bench import bench_window

    return run_command(arguments, bench_window)
