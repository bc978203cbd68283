"""Calls to the Hugging Face Hub that can be cancelled at once, and that fail in plain words."""

import errno
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from difflib import get_close_matches
from math import inf
from time import monotonic
from typing import TypeVar

from huggingface_hub import constants, errors, get_token

from specviz.engines.torch.finding.cache import cached_models
from specviz.errors import Cancelled, SpecvizError, first_line

_T = TypeVar("_T")
_LONGEST_REASON = 200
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


def _http_error(error: BaseException | None) -> errors.HfHubHTTPError | None:
    """Find the hub's own answer. A download wraps it in an error that speaks of the connection."""
    while error is not None and not isinstance(error, errors.HfHubHTTPError):
        error = error.__cause__
    return error


def _refusal(name: str, error: errors.HfHubHTTPError) -> SpecvizError | None:
    """Explain why the hub refused a model. Return None if the answer was a fault, and not a refusal."""
    status = error.response.status_code
    reason = _stated_reason(error)
    said = f"{status}: {reason}" if reason else str(status)
    if status == 429:
        return Unreachable(
            f"The Hugging Face Hub refused “{name}” for too many requests (429). Wait a few minutes, or log "
            "in with `hf auth login`, which raises the limit."
        )
    if isinstance(error, errors.GatedRepoError):
        return SpecvizError(
            f"“{name}” is gated. Accept its terms on its Hugging Face page, then run `hf auth login`."
        )
    if isinstance(error, errors.DisabledRepoError):
        return SpecvizError(f"Hugging Face has disabled “{name}”. Choose another model.")
    if status == 401 and get_token():
        remedy = "Replace or unset HF_TOKEN." if os.environ.get("HF_TOKEN") else "Run `hf auth login` again."
        return SpecvizError(
            f"The Hugging Face Hub did not accept your token when asked for “{name}” ({said}). "
            f"It may have expired. {remedy}"
        )
    if status == 401:
        # To someone who is not logged in, the hub gives the same answer for a model that does not exist.
        return SpecvizError(
            f"“{name}” is no folder, and the Hugging Face Hub asks for a login to show it (401). If it is "
            "private, or your hub needs a login, run `hf auth login`. The hub also answers so for a name "
            f"that does not exist.{_suggestion(name)}"
        )
    if status == 403:
        return SpecvizError(
            f"Access to “{name}” is forbidden ({said}). Either your token lacks the permission to read it, "
            "or a proxy or mirror on your network does not allow it. Ask for access, or choose another model."
        )
    if status == 404 and "/resolve/" in error.response.url.path:
        file = error.response.url.path.rpartition("/")[2]
        return SpecvizError(
            f"The hub lists {file} of “{name}”, but does not serve it (404). Try again later."
        )
    if status == 404:
        return SpecvizError(
            f"Model “{name}” was not found, as a folder or on the Hugging Face Hub. Check the spelling; "
            f"for a private model, run `hf auth login`.{_suggestion(name)}"
        )
    return None


def _stated_reason(error: errors.HfHubHTTPError) -> str:
    """Return the start of the server's message, as one line."""
    return " ".join((error.server_message or "").split())[:_LONGEST_REASON].rstrip(".")


def _explained(name: str, error: Exception) -> SpecvizError:
    answer = _http_error(error)
    if answer and (refusal := _refusal(name, answer)):
        return refusal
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
