"""Standard output that fails in one plain message: on a full disk, or when its reader has gone."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO

from specviz.errors import SpecvizError, first_line


def abandon(stream: TextIO) -> None:
    """Discard a failed stream's output, or Python would report the failure again as it exits."""
    with contextlib.suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


class _Guarded:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            count = self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            abandon(self._stream)
            raise SpecvizError(f"Cannot print the result: {first_line(error)}.") from None
        return count


@contextlib.contextmanager
def guarded() -> Iterator[None]:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A Windows pipe cannot encode most of what a model writes.
            stream.reconfigure(errors="backslashreplace")
    with contextlib.redirect_stdout(_Guarded(sys.stdout)):
        yield
