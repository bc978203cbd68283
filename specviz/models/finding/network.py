"""Calls to the Hugging Face Hub that can be cancelled at once, and that fail in plain words."""

import errno
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from difflib import get_close_matches
from math import inf
from time import monotonic
from typing import TypeVar

from huggingface_hub import constants, errors

from specviz.errors import Cancelled, SpecvizError, first_line
from specviz.models.finding.folders import cached_models

_T = TypeVar("_T")
MAKE_ROOM = "Free some space, or set HF_HOME to a folder on another disk."


class Unreachable(SpecvizError):
    """The hub gave no answer, as opposed to a refusal."""


def on_network(name: str, call: Callable[[], _T], cancel: threading.Event, seconds: float = inf) -> _T:
    """Make a call on a thread of its own, so that a stalled connection cannot hold up a cancel."""
    future: Future[_T] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    deadline = monotonic() + seconds
    threading.Thread(target=work, name="specviz-network", daemon=True).start()
    try:
        while not wait([future], timeout=0.05).done:
            if cancel.is_set():
                raise Cancelled
            if monotonic() > deadline:
                raise _explained(name, TimeoutError(f"no answer in {seconds:g} s"))
    except (Cancelled, KeyboardInterrupt):
        # A moment for a live transfer to notice, and to remove its partial file.
        cancel.set()
        wait([future], timeout=0.5)
        raise
    try:
        return future.result()
    except SpecvizError:
        raise
    except Exception as error:
        raise _explained(name, error) from error


def _is_rate_limit(error: BaseException | None) -> bool:
    """A download wraps it in an error that speaks of the connection."""
    if isinstance(error, errors.HfHubHTTPError) and error.response.status_code == 429:
        return True
    return error is not None and _is_rate_limit(error.__cause__)


def _explained(name: str, error: Exception) -> SpecvizError:
    if _is_rate_limit(error):
        return Unreachable(
            f"The Hugging Face Hub refused “{name}” for too many requests (429). Wait a few minutes, or log "
            "in with `hf auth login`, which raises the limit."
        )
    if isinstance(error, errors.GatedRepoError):
        return SpecvizError(
            f"“{name}” is gated. Accept its terms on its Hugging Face page, then run `hf auth login`."
        )
    if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404):
        return SpecvizError(
            f"Model “{name}” was not found, as a folder or on the Hugging Face Hub. Check the spelling; "
            f"for a private model, run `hf auth login`.{_suggestion(name)}"
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return SpecvizError(f"The disk filled up while “{name}” was downloading. {MAKE_ROOM}")
    if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
        return SpecvizError(
            f"Cannot store “{name}” in {constants.HF_HUB_CACHE}: {first_line(error)}. Set HF_HOME to a "
            "folder that you may write to."
        )
    if isinstance(error, errors.OfflineModeIsEnabled):
        return Unreachable(
            f"“{name}” has to be downloaded, and HF_HUB_OFFLINE forbids that. Unset it, or choose a folder "
            f"or a model that is already downloaded.{_suggestion(name)}"
        )
    return Unreachable(
        f"Cannot reach the Hugging Face Hub for “{name}” ({first_line(error)}). Check the network, or "
        f"choose a folder or a model that is already downloaded.{_suggestion(name)}"
    )


def _suggestion(name: str) -> str:
    close = get_close_matches(name, [other for other in cached_models() if other != name], 1, 0.85)
    return f" The nearest downloaded name is {close[0]}." if close else ""
