"""The `specviz` command: the window, or a command that needs no Qt."""

import os
import signal
import sys
from pathlib import Path

from specviz_app.interrupts import leave_at_once, without_tracebacks

_COMMANDS = ("run", "inspect", "compare", "audit", "export", "bench", "doctor")


def _window_arguments(arguments: list[str]) -> tuple[list[Path], list[Path]] | None:
    """Return the files to open and the plugins to load, or None if the arguments are a command's."""
    files = []
    plugins = []
    rest = iter(arguments)
    for argument in rest:
        flag, _, attached = argument.partition("=")
        if flag == "--plugin" and (name := attached or next(rest, "")):
            plugins.append(Path(name))
        elif argument.startswith("-"):
            return None
        else:
            files.append(argument)
    if files and _is_a_command(files[0]):
        return None
    return [Path(file) for file in files], plugins


def _is_a_command(word: str) -> bool:
    """A bare word that names no file is more likely a misspelt command than a missing trace."""
    looks_like_a_file = Path(word).suffix or os.path.exists(word)  # noqa: PTH110
    return word in _COMMANDS or not looks_like_a_file


def main() -> int:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            # A windowed launch has no streams, and libraries write to them without asking.
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    with without_tracebacks():
        wanted = _window_arguments(sys.argv[1:])
        return _open_window(*wanted) if wanted else _run_command(sys.argv[1:])


def _run_command(arguments: list[str]) -> int:
    from specviz_app.cli.main import main as run_command

    return run_command(arguments)


def _open_window(files: list[Path], plugins: list[Path]) -> int:
    # Until the window is up there is nothing to save, and Qt would print an exception and go on.
    signal.signal(signal.SIGINT, leave_at_once)
    from specviz.errors import SpecvizError
    from specviz.plugins.loading import load_plugins
    from specviz_app.ui.display import display_problem

    try:
        if problem := display_problem():
            raise SpecvizError(problem)
        load_plugins(plugins)
    except SpecvizError as error:
        print(f"specviz: {error}", file=sys.stderr)
        return 2
    from specviz_app.window.startup import Desktop

    desktop = Desktop()
    desktop.open(files)
    return desktop.run()
