"""Tells from its bytes alone that a file is millions of nearly empty lines or records.

Parsing one would take minutes and gigabytes, only to refuse it.
"""

from pathlib import Path

from specviz.errors import SpecvizError

_MANY = 3_000_000
"""Fewer lines, records or cells than this are never refused here."""
_LEAST_BYTES_EACH = 4
_MOST_BLANK_BYTES = 16 * 2**20
_MOST_PER_PACKED_BYTE = 30
"""A log whose every request repeats one long list of tools comes to about ten."""


class SwellCheck:
    """Give it each block as it is read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._size = 0
        self._blank_size = 0
        self._starts = 0
        """Of lines, objects and lists."""
        self._separators = 0

    def add(self, block: bytes, packed_size: int | None) -> None:
        """For gzip, `packed_size` is how much of the file it took to get this far."""
        self._size += len(block)
        if block.isspace():
            self._blank_size += len(block)
        if self._blank_size > _MOST_BLANK_BYTES:
            raise self._refusal(f"has over {_MOST_BLANK_BYTES >> 20} MB of blank space")
        lines = max(block.count(b"\n"), block.count(b"\r"))
        self._starts += lines + block.count(b"{") + block.count(b"[")
        if self._starts > max(_MANY, self._size // _LEAST_BYTES_EACH):
            raise self._refusal("has millions of lines or records with next to nothing in them")
        if packed_size is None:
            return
        self._separators += len(block) - len(block.translate(None, b",;|\t"))
        if self._starts + self._separators > max(_MANY, packed_size * _MOST_PER_PACKED_BYTE):
            raise self._refusal("unpacks to millions of repeated lines or records")

    def _refusal(self, problem: str) -> SpecvizError:
        return SpecvizError(f"“{self._path}” {problem}. Check that it is the right file.")
