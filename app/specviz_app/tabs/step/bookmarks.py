"""Marked steps. They are kept with the preferences, under a digest of the run's header."""

from collections.abc import Callable
from hashlib import blake2b

import msgspec

from specviz.trace.header import Header
from specviz.trace.settings import Settings

_DEFAULTS = msgspec.structs.asdict(Settings(target="", draft="", prompt=""))


def _digest(header: Header) -> str:
    """Hashes only the settings that differ from their defaults, so that a new setting changes no digest."""
    settings = msgspec.structs.asdict(header.settings)
    chosen = {name: value for name, value in settings.items() if value != _DEFAULTS[name]}
    return blake2b(msgspec.json.encode(chosen, order="sorted"), digest_size=8).hexdigest()


class Bookmarks:
    def __init__(self, marks: dict[str, list[int]], save: Callable[[], None]) -> None:
        self._marks = marks
        self._save = save
        self._latest: tuple[Header, str] | None = None

    def of(self, header: Header) -> list[int]:
        return sorted(self._marks.get(self._key(header), ()))

    def toggle(self, header: Header, cursor: int) -> None:
        self._marks[self._key(header)] = sorted(set(self.of(header)) ^ {cursor})
        self._save()

    def _key(self, header: Header) -> str:
        if self._latest is None or self._latest[0] is not header:
            self._latest = header, _digest(header)
        return self._latest[1]
