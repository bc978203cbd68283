"""The exceptions that specviz raises on purpose."""

import re
from traceback import format_exception


class SpecvizError(Exception):
    """Something the user can put right. The message says what happened and what to do."""


class Cancelled(SpecvizError):
    """The user stopped the work."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")


class GpuFailure(SpecvizError):
    """The GPU raised an error. No other prompt or draft would escape it, so it ends a sweep's sitting."""


def traceback_text(error: BaseException) -> str:
    """With each file's name alone, since a trace holds no local paths."""
    return re.sub(r'(File ")[^"\n]*[/\\]', r"\1", "".join(format_exception(error)))


def first_line(error: BaseException) -> str:
    """The gist of another library's exception, short enough to quote in one of our messages."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    lines = str(error).strip().splitlines()
    return lines[0][:240].rstrip(". ") if lines else type(error).__name__
