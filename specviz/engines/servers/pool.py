"""The servers of a session or a window. The latest llama-server stays loaded, as models do."""

import threading
from collections.abc import Callable, Generator, Sequence

from specviz.decoding.run import Run
from specviz.engines.servers.local import LlamaServer
from specviz.engines.servers.program import command_for, context_for
from specviz.engines.servers.remote import connect
from specviz.engines.servers.run import start_run
from specviz.engines.servers.server import Server
from specviz.engines.servers.targets import check_served, is_url
from specviz.errors import Cancelled
from specviz.trace.events import Committed, Event
from specviz.trace.settings import Settings, checked

Advance = Callable[[str, int, int], None]


def checked_lane(settings: Settings) -> Settings:
    """Every check that needs no server."""
    settings = checked(settings)
    check_served(settings)
    if not is_url(settings.target):
        _command(settings)
    return settings


def _command(settings: Settings) -> list[str]:
    return command_for(settings, context_for([settings]))


class Servers:
    def __init__(self) -> None:
        self._kept: LlamaServer | None = None

    def holds(self, lanes: Sequence[Settings]) -> bool:
        """Whether these lanes need nothing loaded."""
        kept = self._kept
        return all(
            is_url(lane.target) or (kept and kept.reusable and kept.command == _command(lane))
            for lane in lanes
        )

    def release(self) -> None:
        """It ends now, or with the last run that still uses it."""
        self._kept = None

    def server(self, settings: Settings, advance: Advance, cancel: threading.Event) -> Server:
        if is_url(settings.target):
            advance("Asking the server what it runs…", 0, 0)
            return connect(settings, cancel)
        if not (self._kept and self.holds([settings])):
            self.release()
            advance("llama-server is loading the models…", 0, 0)
            self._kept = LlamaServer(settings, cancel, verbose=True)
        return self._kept

    def finished(self, settings: Settings, advance: Advance, cancel: threading.Event) -> Run:
        """Decoded to its end. Lanes that ran together would share the processor, and each hold the target."""
        run = start_run(self.server(settings, advance, cancel), settings, cancel, cancel)
        events, done, limit = list[Event](), 0, settings.max_new_tokens
        for event in run.events:
            events.append(event)
            if isinstance(event, Committed):
                done += len(event.tokens)
                advance(f"{done} of at most {limit} tokens", done, limit)
        if cancel.is_set():
            raise Cancelled
        return Run(run.header, _replayed(events))


def _replayed(events: Sequence[Event]) -> Generator[Event, None, None]:
    yield from events
