"""Reads a prompt from a text file, however an editor saved it."""

from pathlib import Path

from specviz.prompts.text import read_text


def read_prompt(path: Path) -> str:
    """The whole file, with its line ends made newlines and without the one that editors add."""
    return read_text(path).text.removesuffix("\n")
