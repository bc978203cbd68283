"""What every server can do."""

import threading
from collections.abc import Generator
from dataclasses import dataclass

from specviz.decoding.text import UNFINISHED
from specviz.engines.servers.replies import Completion, EncodedPrompt, Ending, Prefill, Reply, Round
from specviz.errors import SpecvizError
from specviz.trace.header import ModelInfo, ServerInfo
from specviz.trace.labels import PART
from specviz.trace.settings import Settings, conversation

UNNAMED_DRAFT = ModelInfo(name="the server's draft", kind="server")
_LARGEST = 2**60


@dataclass(frozen=True)
class Description:
    """For a trace's header."""

    server: ServerInfo
    target: ModelInfo
    draft: ModelInfo | None
    """None only if it is known not to speculate."""


class Server:
    """Each call raises `SpecvizError` if the server fails, and `Cancelled` soon after `cancel` is set."""

    description: Description

    def prompt(self, settings: Settings, cancel: threading.Event) -> EncodedPrompt:
        """In the server's own chat template and tokens."""
        raise NotImplementedError

    def stream(
        self, settings: Settings, prompt: EncodedPrompt, cancel: threading.Event
    ) -> Generator[Reply, None, None]:
        """A `Prefill`, each `Round`, and an `Ending`. No earlier prompt's cache is used."""
        raise NotImplementedError

    def spell(self, token: int, cancel: threading.Event) -> str:
        raise NotImplementedError

    def label(self, token: int, cancel: threading.Event) -> str:
        return self.spell(token, cancel).replace(UNFINISHED, PART)

    def complete(self, settings: Settings, cancel: threading.Event | None = None) -> Completion:
        """Of the settings, this reads the conversation, sampling, seed, stop strings and length."""
        cancel = cancel or threading.Event()
        prompt = self.prompt(settings, cancel)
        prefill, *replies, ending = self.stream(settings, prompt, cancel)
        assert isinstance(prefill, Prefill)
        assert isinstance(ending, Ending)
        rounds = tuple(reply for reply in replies if isinstance(reply, Round))
        return Completion(
            prompt.ids, rounds, prefill.seconds, ending.decode_seconds, ending.totals, ending.reason
        )


def chat_request(settings: Settings) -> dict[str, object]:
    request: dict[str, object] = {"messages": conversation(settings)}
    if settings.thinking is not None:
        request["chat_template_kwargs"] = dict.fromkeys(("enable_thinking", "thinking"), settings.thinking)
    return request


def sampling_request(settings: Settings) -> dict[str, object]:
    """Everything is stated, since a server's defaults are seldom off."""
    stated = {name: getattr(settings, name) for name in ("temperature", "top_k", "top_p", "min_p", "stop")}
    return stated | {"presence_penalty": 0, "frequency_penalty": 0, "stream": True}


def checked_size(server: str, what: str, size: int | None) -> int | None:
    """A size that a server reports. Zero stands for one that it does not know."""
    if size is not None and not 0 <= size <= _LARGEST:
        raise SpecvizError(
            f"{server} gives its model's {what} as {size:,}, which cannot be. Check the address, and its log."
        )
    return size or None


def last_part(name: str) -> str:
    """A trace holds no paths, here or on a server."""
    is_path = name.startswith(("/", "~", ".")) or "\\" in name or name.count("/") > 1 or ":/" in name
    return name.replace("\\", "/").rstrip("/").rpartition("/")[2] if is_path else name
