"""Finds plugins, in files and among installed packages, and runs each once."""

from collections.abc import Iterable
from pathlib import Path


def load_plugins(paths: Iterable[Path]) -> None:
    for path in paths:
        raise NotImplementedError(path)
