"""llama-server's log: its first error and, with `-v`, the guesses and tokens that its stream omits."""

import re
from dataclasses import dataclass, field
from threading import Condition
from typing import IO

_STAMP = re.compile(r"(\d+)\.(\d\d)\.(\d{3})\.(\d{3}) D (?=(.{0,160}))")
_SLOT = r"slot +\S+ id +\d+ \| task \d+ \| "
_BEGINS = re.compile(_SLOT + "(?:max possible draft|slot decode token)")
_GUESS = re.compile(r"(?:spec +\S+)? *- (?:seq_id \d+, )?draft candidate +0, pos +\d+: +(\d+) \(")
_COPIED = re.compile(r"\w+: #tokens = \d+: found matching pattern at pos (\d+), length (\d+)")
_TOKEN = re.compile(_SLOT + r"n_(?:decoded|gen) = (\d+), n_remaining = -?\d+, next token: +(\d+) ")
_FED = re.compile(r"srv +\S+ decoding batch, n_tokens = (\d+)|" + _SLOT + r"generate_draft: .*#draft=(\d+)")
_RELEASED = re.compile(r"[\d.]+ I " + _SLOT + "stop processing")
_RESTORES = re.compile(_SLOT + "restoring speculative checkpoint")
_COMPLAINT = re.compile(
    r"^[\d.]+ E |^error|^\w+Error: |GGML_ASSERT|what\(\):|error while loading|draft model .* must"
)
_LAG_SECONDS = 2.0
"""The server writes its log on a thread of its own."""


@dataclass
class LoggedPass:
    """What came before one pass of the target, and the tokens that it gave. Times are the log's."""

    began: float
    guesses: int | None = None
    guessed: list[tuple[int, float]] = field(default_factory=list)
    """Each with the time that it was made. The last may have been dropped as too unsure."""
    match: tuple[int, int] | None = None
    """For n-grams: where the match begins in the text, and its length."""
    drafted: float | None = None
    restored: float | None = None
    """When a model that cannot rewind went back to a checkpoint, to read the kept tokens in a second pass."""
    tokens: list[int] = field(default_factory=list)
    ended: float = 0


class Log:
    def __init__(self, *, verbose: bool) -> None:
        self._changed = Condition()
        self._complaint = ""
        self._passes: list[LoggedPass] = []
        self._next: LoggedPass | None = None
        self._written = 0
        self._follows = self._verbose = verbose
        self._released = False

    def read(self, pipe: IO[bytes]) -> None:
        """Until the server ends."""
        with pipe:
            for line in pipe:
                self.add(line.decode(errors="replace").rstrip())

    def add(self, line: str) -> None:
        with self._changed:
            # Some messages lack their line break.
            stamps = list(_STAMP.finditer(line))
            for stamp in stamps:
                minutes, seconds, milli, micro = map(int, stamp.groups()[:4])
                self._debug(60 * minutes + seconds + milli / 1e3 + micro / 1e6, stamp[5])
            self._released |= bool(self._passes and _RELEASED.match(line))
            if not (self._complaint or stamps) and _COMPLAINT.search(line):
                self._complaint = line
            self._changed.notify_all()

    def complaint(self) -> str:
        """The first error, since the rest follow from it. A server that ends at once may lose its log."""
        with self._changed:
            line = self._complaint
        return re.sub(r"^[\d.]+ [A-Z] +((srv|spec) +)?(\w+_\w+: )?", "", line).strip()[:240].rstrip(". ")

    def begin(self) -> None:
        """Before each completion."""
        with self._changed:
            self._passes, self._next, self._written, self._follows = [], None, 0, self._verbose
            self._complaint, self._released = "", False

    def passes(self, start: int, stop: int) -> list[LoggedPass]:
        """Those that gave the tokens from `start` up to `stop`; none if the log does not tell."""
        with self._changed:
            # A build whose lines are not understood is waited for only once.
            self._follows = self._follows and self._changed.wait_for(
                lambda: self._written >= stop or self._released, _LAG_SECONDS
            )
            found, end = [], self._written
            for each in reversed(self._passes if self._follows else []):
                end -= len(each.tokens)
                if end < stop:
                    found.append(each)
                if end <= start:
                    return found[::-1] if end == start else []
            return []

    def _debug(self, time: float, message: str) -> None:
        if token := _TOKEN.match(message):
            if token[1] == "1":
                self._passes, self._written, self._next, self._released = [], 0, LoggedPass(time), False
            if self._next and (self._passes or token[1] == "1"):
                self._next.ended = time
                self._passes.append(self._next)
            self._next = None
            if self._passes:
                self._passes[-1].tokens.append(int(token[2]))
                self._written += 1
            return
        if self._next and _RESTORES.match(message):
            self._next.restored = time
        guess, copied, fed = _GUESS.match(message), _COPIED.match(message), _FED.match(message)
        if not (guess or copied or fed or _BEGINS.match(message)):
            return
        coming = self._next = self._next or LoggedPass(self._passes[-1].ended if self._passes else time)
        if guess:
            coming.guessed.append((int(guess[1]), time))
        elif copied:
            coming.match = int(copied[1]), int(copied[2])
        elif fed and coming.guesses is None:
            coming.guesses, coming.drafted = int(fed[1]) - 1 if fed[1] else int(fed[2]), time
