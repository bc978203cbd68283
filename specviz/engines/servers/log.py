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
_PREFIX = re.compile(r"^[\d.]+ [A-Z] +((srv|spec) +)?(\w+_\w+: )?")
_LAG_SECONDS = 2.0
"""The log may come this long after the stream, since the server writes it on a thread of its own."""
_LONGEST_COMPLAINT = 240


@dataclass
class LoggedPass:
    """What came before one pass of the target, and the tokens that it gave. Times are the log's."""

    began: float
    guesses: int | None = None
    guessed: list[tuple[int, float]] = field(default_factory=list)
    """Each guess, with the time that it was made. The last may have been dropped as too unsure."""
    match: tuple[int, int] | None = None
    """For n-grams: where the match begins in the text, and its length."""
    drafted: float | None = None
    """When the drafting ended."""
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
        """The pass that is being prepared, and has given no token yet."""
        self._written = 0
        self._verbose = verbose
        self._follows = verbose
        """Whether the log has kept up with this completion."""
        self._released = False
        """Whether the server has said that the completion is over."""

    def read(self, pipe: IO[bytes]) -> None:
        """Read lines until the server ends."""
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
            if self._passes and _RELEASED.match(line):
                self._released = True
            if not self._complaint and not stamps and _COMPLAINT.search(line):
                self._complaint = line
            self._changed.notify_all()

    def complaint(self) -> str:
        """Return the first error, from which the rest follow. A server that ends at once may lose its log."""
        with self._changed:
            line = self._complaint
        return _PREFIX.sub("", line).strip()[:_LONGEST_COMPLAINT].rstrip(". ")

    def begin(self) -> None:
        """Forget the last completion, before the next is asked for."""
        with self._changed:
            self._forget_passes()
            self._follows = self._verbose
            self._complaint = ""

    def passes(self, start: int, stop: int) -> list[LoggedPass]:
        """Return the passes that gave the tokens from `start` up to `stop`, if the log tells."""
        with self._changed:
            # A build whose lines are not understood is waited for only once.
            self._follows = self._follows and self._changed.wait_for(
                lambda: self._written >= stop or self._released, _LAG_SECONDS
            )
            if not self._follows:
                return []
            found = []
            tokens_before = self._written
            for each in reversed(self._passes):
                tokens_before -= len(each.tokens)
                if tokens_before < stop:
                    found.append(each)
                if tokens_before <= start:
                    return found[::-1] if tokens_before == start else []
            return []

    def _forget_passes(self) -> None:
        self._passes = []
        self._next = None
        self._written = 0
        self._released = False

    def _debug(self, time: float, message: str) -> None:
        """Take in one of the messages that `-v` turns on."""
        if token := _TOKEN.match(message):
            self._add_token(time, int(token[2]), first=token[1] == "1")
        elif self._next and _RESTORES.match(message):
            self._next.restored = time
        elif guess := _GUESS.match(message):
            self._coming(time).guessed.append((int(guess[1]), time))
        elif copied := _COPIED.match(message):
            self._coming(time).match = int(copied[1]), int(copied[2])
        elif fed := _FED.match(message):
            coming = self._coming(time)
            if coming.guesses is None:
                # A batch holds the last token of the text as well as the guesses.
                batch_size, drafted = fed.groups()
                coming.guesses = int(batch_size) - 1 if batch_size else int(drafted)
                coming.drafted = time
        elif _BEGINS.match(message):
            self._coming(time)

    def _add_token(self, time: float, token: int, *, first: bool) -> None:
        if first:
            self._forget_passes()
            self._next = LoggedPass(time)
        if self._next and (self._passes or first):
            self._next.ended = time
            self._passes.append(self._next)
        self._next = None
        if self._passes:
            self._passes[-1].tokens.append(token)
            self._written += 1

    def _coming(self, time: float) -> LoggedPass:
        """Return the pass that is being prepared. It begins where the last one ended."""
        if self._next is None:
            self._next = LoggedPass(self._passes[-1].ended if self._passes else time)
        return self._next
