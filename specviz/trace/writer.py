"""Writes a trace as its run goes."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Generator, Iterable
from pathlib import Path

from specviz.errors import first_line
from specviz.trace.claims import Claim
from specviz.trace.events import Event, Stopped
from specviz.trace.files import cannot_write
from specviz.trace.header import Header
from specviz.trace.lines import encoded


class TraceWriter:
    """Each line reaches the system at once, so a crash loses none.

    A file that was there waits under another name until the run ends, and comes back if a write fails.
    """

    def __init__(self, path: Path, header: Header, claim: Claim | None = None) -> None:
        self._path = path
        self._claim = claim or Claim(path)
        self._real = Path(os.path.realpath(path))
        self._old: Path | None = None
        with contextlib.suppress(OSError):
            if self._real.is_file() and self._real.stat().st_size and not path.is_relative_to("/dev"):
                aside = self._real.with_name(f"{self._real.name[:50]}.{uuid.uuid4().hex[:6]}.old")
                self._old = self._real.rename(aside)
        try:
            self._file = path.open("wb")
        except OSError as error:
            raise cannot_write(path, self._give_up(error)) from None
        if self._old:
            with contextlib.suppress(OSError):
                shutil.copymode(self._old, self._real)
        self._write(header)

    def append(self, event: Event) -> None:
        self._write(event)
        if isinstance(event, Stopped):
            self.close()

    def close(self) -> None:
        """Keeps what has been written, and deletes the file that was there before."""
        with contextlib.suppress(OSError):
            self._file.close()
            if self._old:
                self._old.unlink()
        self._old = None
        self._claim.release()

    def _write(self, record: Header | Event) -> None:
        try:
            self._file.write(encoded(record))
            self._file.flush()
            if self._old and isinstance(record, Stopped):
                os.fsync(self._file.fileno())
        except OSError as error:
            with contextlib.suppress(OSError):
                self._file.close()
            raise cannot_write(self._path, self._give_up(error)) from None

    def _give_up(self, error: OSError) -> str:
        """Puts the old file back, and returns the problem in words."""
        problem = first_line(error)
        old, self._old = self._old, None
        if old:
            try:
                old.replace(self._real)
                problem += " (the file that was there is kept)"
            except OSError:
                problem += f" (the file that was there is now “{old.name}”)"
        self._claim.release()
        return problem


def recorded(
    path: Path, header: Header, events: Iterable[Event], claim: Claim | None = None
) -> Generator[Event, None, None]:
    """Pass the events on, writing each to a trace file first."""
    with contextlib.closing(TraceWriter(path, header, claim)) as writer:
        for event in events:
            writer.append(event)
            yield event
