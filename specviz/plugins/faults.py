"""Turns an exception in a plugin into a message with its file and line."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from traceback import walk_tb

from specviz.errors import Cancelled, SpecvizError, first_line

_log = logging.getLogger(__name__)
Guard = Callable[[], AbstractContextManager[None]]


class PluginError(SpecvizError):
    """An error whose message names the plugin already."""


@contextmanager
def blamed(who: str, home: Path | str) -> Iterator[None]:
    """Turns an exception into a `PluginError` that names the last line reached in the plugin.

    `home` is the plugin's file, or its module's name.
    """
    try:
        yield
    except (Cancelled, PluginError):
        raise
    except (Exception, SystemExit) as error:
        _log.debug("%s failed", who, exc_info=True)
        gist = first_line(error)
        what = gist if isinstance(error, SpecvizError) else f"{type(error).__name__}: {gist}"
        raise PluginError(f"{who} failed{_place(error, home)}: {what}.") from error


def _place(error: BaseException, home: Path | str) -> str:
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return f" in {Path(error.filename).name}, line {error.lineno}"
    package = str(home).partition(".")[0]
    places = [
        f" in {Path(frame.f_code.co_filename).name}, line {line}"
        for frame, line in walk_tb(error.__traceback__)
        if frame.f_code.co_filename == str(home)
        or frame.f_globals.get("__name__", "").partition(".")[0] == package
    ]
    return places[-1] if places else ""
