"""Reads a prompt from a text file, however an editor saved it."""

from pathlib import Path

from specviz.prompts.text import read_text


def read_prompt(path: Path) -> str:
    """Read the whole file. Line endings become newlines, and the final one that editors add is dropped."""
    return read_text(path).text.removesuffix("\n")
