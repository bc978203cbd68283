"""From llama-server's stream to rounds.

Each token comes with running totals, which a round's tokens share. But a token that ends in the middle of a
character is never sent, and nor is a round that has only such tokens. The log, if any, fills those gaps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise, repeat
from math import ceil
from typing import Annotated

from msgspec import Meta, Struct

from specviz.engines.servers.log import Log, LoggedPass
from specviz.engines.servers.replies import Round, ServedToken
from specviz.errors import SpecvizError
from specviz.trace.events import Copy, Count

_Milliseconds = Annotated[float, Meta(ge=0, le=1e10)]
_Sent = Sequence[tuple[int, ServedToken]]
"""Tokens that the server sent, each with the count of written tokens that came with it."""
MOST_GUESSES = 1024
"""The most guesses that one round of a trace can hold."""
_UNSENT = ServedToken(None, "")
"""Stands for a token that the server counted and never sent."""


class Timings(Struct, frozen=True):
    """The server's running totals, under its own names."""

    prompt_ms: _Milliseconds = 0
    predicted_n: Count = 0
    predicted_ms: _Milliseconds = 0
    draft_n: Count = 0
    draft_n_accepted: Count = 0

    @property
    def round(self) -> tuple[float, int, int]:
        """The totals that all the tokens of one round share."""
        return self.predicted_ms, self.draft_n, self.draft_n_accepted


class Chunk(Struct, frozen=True):
    content: str = ""
    tokens: tuple[Count, ...] | None = None
    timings: Timings | None = None
    stop: bool = False
    stop_type: str = ""
    truncated: bool = False

    def token_count(self) -> int:
        return len(self.tokens or ())

    @property
    def is_ping(self) -> bool:
        return not (self.content or self.tokens or self.stop)


def do_not_add_up() -> SpecvizError:
    return SpecvizError("The server's counts do not add up to its tokens, so its rounds cannot be shown.")


class RoundSplitter:
    """Groups tokens into rounds. A round comes out once the next has begun, or at `close`."""

    def __init__(self, prompt: Sequence[int], limit: int, k: int | None, log: Log | None) -> None:
        self._text: list[int | None] = list(prompt)
        self._limit = limit
        self._k = k
        self._log = log
        self._done = Timings()
        """The totals of the rounds that are out."""
        self._totals = Timings()
        self._in_step = True
        """Whether the rounds that are out surely end where one of the server's did."""
        self._waiting: list[tuple[int, ServedToken]] = []
        """The tokens that share `_totals`, each with the count that came with it."""

    def add(self, token: ServedToken, totals: Timings) -> Iterator[Round]:
        if self._waiting and totals.round != self._totals.round:
            yield from self._rounds(totals.predicted_n - 1)
        if len(self._waiting) > 2 * MOST_GUESSES:
            raise do_not_add_up()
        self._totals = totals
        self._waiting.append((totals.predicted_n, token))

    def close(self, totals: Timings) -> Iterator[Round]:
        another_round = totals.round != self._totals.round and totals.predicted_n > self._totals.predicted_n
        if self._waiting and another_round:
            yield from self._rounds(totals.predicted_n)
        self._totals = totals
        if self._waiting or totals.predicted_n > self._done.predicted_n:
            yield from self._rounds(None)

    def break_off(self) -> Iterator[Round]:
        """Yield the latest round of a stream that was cut off, if all of its tokens arrived."""
        accepted = self._totals.draft_n_accepted - self._done.draft_n_accepted
        if len(self._waiting) == accepted + 1:
            yield from self._rounds(self._totals.predicted_n)

    def _rounds(self, furthest: int | None) -> Iterator[Round]:
        """Yield the rounds of the waiting tokens.

        After them the text is at most `furthest` tokens long. None says that the text ends with them.
        """
        sent, self._waiting = self._waiting, []
        sums = self._sums(len(sent), furthest)
        logged = self._log.passes(sums.start, self._totals.predicted_n) if self._log else []
        logged = _second_passes_apart(logged, sums.accepted)
        rounds = _from_log(logged, sent, sums)
        if not rounds:
            logged = []
            rounds = self._from_sums(sent, sums, furthest)
        for number, each in enumerate(rounds):
            if not (0 < len(each.tokens) <= each.accepted + 1 <= each.guesses + 1 <= MOST_GUESSES + 1):
                raise do_not_add_up()
            yield _revealed(each, logged[number], self._text) if logged else each
            self._text += [token.id for token in each.tokens]
        written = sums.start + sum(len(each.tokens) for each in rounds)
        self._done = Timings(0, written, *self._totals.round)

    def _sums(self, tokens_sent: int, furthest: int | None) -> "_Sums":
        """Return what has happened since the rounds that are out, or raise an error if it cannot have."""
        done, totals = self._done, self._totals
        start = done.predicted_n
        reach = totals.predicted_n
        guesses = totals.draft_n - done.draft_n
        accepted = totals.draft_n_accepted - done.draft_n_accepted
        plausible_length = start + max(1, tokens_sent) <= reach <= self._limit + MOST_GUESSES
        plausible_guesses = 0 <= accepted <= guesses <= MOST_GUESSES * (reach - start)
        if not (plausible_length and plausible_guesses):
            raise do_not_add_up()
        passes_for_guesses = ceil(guesses / (self._k or MOST_GUESSES))
        if start == 0:
            # The prefill's token has no guesses, so guesses in the first totals belong to a later round.
            passes_for_guesses += 1
        passes = max(1, reach - start - accepted, passes_for_guesses)
        stop = reach if furthest is None else start + accepted + passes
        seconds = max(0, totals.predicted_ms - done.predicted_ms) / 1000
        return _Sums(start, stop, passes, guesses, accepted, seconds, final=furthest is None)

    def _from_sums(self, sent: _Sent, sums: "_Sums", furthest: int | None) -> list[Round]:
        """Make the rounds without the log, and mark them as estimated if others would fit the sums too."""
        reach = self._totals.predicted_n
        # Each token that was left out before the first one sent may have been a round of its own.
        unsent = 0
        if len(sent) < reach - sums.start:
            before_first_sent = sent[0][0] - 1 if sent else reach
            unsent = before_first_sent - sums.start
        ends_with_a_round = sums.stop == furthest
        ends_at_limit = sums.final and reach == self._limit
        exact = self._in_step and (ends_with_a_round or ends_at_limit or sums.passes > unsent)
        rounds = _shared_out(_placed(sent, sums.start, sums.stop), sums, unsure=not exact)
        self._in_step = ends_with_a_round or exact
        return rounds


@dataclass(frozen=True)
class _Sums:
    """The sums over the rounds between two running totals. That is nearly always one round."""

    start: int
    """How many tokens were written before these rounds."""
    stop: int
    """How many were written after them."""
    passes: int
    """The fewest passes that fit the counts."""
    guesses: int
    accepted: int
    seconds: float
    final: bool


def _placed(sent: _Sent, start: int, stop: int) -> list[ServedToken]:
    """Return the tokens from `start` up to `stop`, with `_UNSENT` in the gaps."""
    tokens = [token for _, token in sent]
    if len(tokens) == stop - start:
        return tokens
    places = {count - 1: token for count, token in sent}
    if len(places) == len(sent):
        return [places.get(place, _UNSENT) for place in range(start, stop)]
    # Older builds count a whole round at once, so nothing says which of its tokens were left out.
    if all(token.text.isascii() for token in tokens):
        return tokens + [_UNSENT] * (stop - start - len(tokens))
    all_text = ServedToken(None, "".join(token.text for token in tokens))
    return [_UNSENT] * (stop - start - 1) + [all_text]


def _shared_out(tokens: list[ServedToken], sums: _Sums, *, unsure: bool) -> list[Round]:
    """Share the sums out among their passes."""
    rounds = []
    if sums.start == 0:
        rounds.append(Round(guesses=0, accepted=0, tokens=(tokens.pop(0),), seconds=0))
    passes = sums.passes - len(rounds)
    guesses = sums.guesses
    accepted = sums.accepted
    if passes == 2 and guesses and all(token.id is not None for token in tokens):
        # Nothing was left out, so the second pass is the one that follows a checkpoint.
        half = sums.seconds / 2
        return [
            *rounds,
            Round(guesses, accepted, tuple(tokens[:-1]), half, estimated=True),
            Round(0, 0, (tokens[-1],), half, estimated=True),
        ]
    estimated = unsure or passes > 1
    for passes_left in range(passes, 0, -1):
        # The later rounds take all the accepted guesses that they can, since the earlier ones sent nothing.
        own_guesses = ceil(guesses / passes_left)
        own_accepted = max(0, accepted - (guesses - own_guesses))
        count = own_accepted + 1 if passes_left > 1 else len(tokens)
        seconds = sums.seconds / passes
        rounds.append(Round(own_guesses, own_accepted, tuple(tokens[:count]), seconds, estimated))
        guesses -= own_guesses
        accepted -= own_accepted
        tokens = tokens[count:]
    return rounds


def _second_passes_apart(logged: list[LoggedPass], accepted: int) -> list[LoggedPass]:
    """Split off each pass that follows a checkpoint, whose token newer builds do not count as accepted."""
    if sum(len(each.tokens) - 1 for each in logged) <= accepted:
        return logged
    apart = []
    for each in logged:
        if each.restored is not None and len(each.tokens) > 1:
            apart.append(replace(each, tokens=each.tokens[:-1], ended=each.restored, restored=None))
            apart.append(LoggedPass(each.restored, tokens=each.tokens[-1:], ended=each.ended))
        else:
            apart.append(each)
    return apart


def _from_log(logged: Sequence[LoggedPass], sent: _Sent, sums: _Sums) -> list[Round] | None:
    """Make the rounds from the log, or return None if it does not agree with the stream."""
    guesses = [each.guesses or 0 for each in logged]
    if not logged or sum(guesses) != sums.guesses:
        return None
    accepted = [len(each.tokens) - 1 for each in logged]
    # Only the last round can have accepted guesses that lie beyond the end of the text.
    beyond_the_end = sums.accepted - sum(accepted)
    if beyond_the_end < 0 or (beyond_the_end and not sums.final):
        return None
    accepted[-1] += beyond_the_end

    ids = [token for each in logged for token in each.tokens]
    texts = _texts_of(ids, sent, sums.start)
    if texts is None:
        return None
    sizes = [len(each.tokens) for each in logged]
    if sums.final:
        # An older build counts the last round's tokens, and may then stop before it has written them all.
        sizes[-1] += sums.stop - sums.start - len(ids)
    durations = [each.ended - each.began for each in logged]
    if sums.start == 0:
        # The first pass is the prefill, whose time is counted apart.
        durations[0] = 0

    tokens = chain(map(ServedToken, ids, texts), repeat(_UNSENT))
    whole = sum(durations) or 1
    return [
        Round(guessed, kept, tuple(islice(tokens, size)), sums.seconds * duration / whole)
        for size, guessed, kept, duration in zip(sizes, guesses, accepted, durations, strict=True)
    ]


def _texts_of(ids: Sequence[int], sent: _Sent, start: int) -> list[str] | None:
    """Give each logged token the text that was sent for it. Return None if a sent token is not in the log."""
    texts = [""] * len(ids)
    # An older build's count is that of the round's end, so it does not give the token's place.
    counts_differ = len({count for count, _ in sent}) == len(sent)
    place = -1
    for count, token in sent:
        if counts_differ:
            place = count - 1 - start if 0 < count - start <= len(ids) else place + 1
            if ids[place : place + 1] != [token.id]:
                place = _find(ids, token.id, 0)
        else:
            place = _find(ids, token.id, place + 1)
        if place < 0:
            return None
        texts[place] = token.text
    return texts


def _find(ids: Sequence[int], token: int | None, start: int) -> int:
    return next((place for place in range(start, len(ids)) if ids[place] == token), -1)


def _revealed(known: Round, logged: LoggedPass, text: Sequence[int | None]) -> Round:
    """Add the log's guesses and their times to a round, as far as they agree with it."""
    count = known.guesses
    known = replace(known, overcounted=logged.restored is not None and len(known.tokens) > known.accepted)
    if logged.match:
        match_start, match_length = logged.match
        source = match_start + match_length
        guessed = [token for token in text[source : source + count] if token is not None]
        copied = Copy(source=source, matched=match_length)
        ends = [logged.began] * count
    else:
        guessed = [token for token, _ in logged.guessed[:count]]
        copied = None
        ends = [time for _, time in logged.guessed[:count]]
    if not count or len(guessed) != count or logged.drafted is None:
        return known

    ends[-1] = logged.drafted
    times = [max(0, end - begin) for begin, end in pairwise([logged.began, *ends])]
    if sum(times) <= known.seconds:
        known = replace(known, draft_seconds=tuple(times))
    agree = [
        guess == token.id for guess, token in zip(guessed, known.tokens, strict=False) if token.id is not None
    ]
    if agree != [place < known.accepted for place in range(len(agree))]:
        return known
    return replace(known, guessed=tuple(guessed), copied=copied)
