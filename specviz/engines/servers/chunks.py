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
MOST_GUESSES = 1024
"""In one round of a trace."""


class Timings(Struct, frozen=True):
    prompt_ms: _Milliseconds = 0
    predicted_n: Count = 0
    predicted_ms: _Milliseconds = 0
    draft_n: Count = 0
    draft_n_accepted: Count = 0

    @property
    def round(self) -> tuple[float, int, int]:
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
    """Give it each token; a round comes out once the next has begun, or at `close`."""

    def __init__(self, prompt: Sequence[int], limit: int, k: int | None, log: Log | None) -> None:
        self._text: list[int | None] = list(prompt)
        self._limit, self._k, self._log = limit, k, log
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
        if (
            self._waiting
            and totals.round != self._totals.round
            and totals.predicted_n > self._totals.predicted_n
        ):
            yield from self._rounds(totals.predicted_n)
        self._totals = totals
        if self._waiting or totals.predicted_n > self._done.predicted_n:
            yield from self._rounds(None)

    def break_off(self) -> Iterator[Round]:
        """The latest round, if it is whole."""
        if len(self._waiting) == self._totals.draft_n_accepted - self._done.draft_n_accepted + 1:
            yield from self._rounds(self._totals.predicted_n)

    def _rounds(self, furthest: int | None) -> Iterator[Round]:
        """The text is at most `furthest` tokens long after them. None says that it ends with them."""
        done, totals, sent, self._waiting = self._done, self._totals, self._waiting, []
        start, reach = done.predicted_n, totals.predicted_n
        guesses, accepted = totals.draft_n - done.draft_n, totals.draft_n_accepted - done.draft_n_accepted
        plausible = start + max(1, len(sent)) <= reach <= self._limit + MOST_GUESSES
        if not (plausible and 0 <= accepted <= guesses <= MOST_GUESSES * (reach - start)):
            raise do_not_add_up()
        # The prefill's token has no guesses, so guesses in the first totals belong to a later round.
        passes = max(1, reach - start - accepted, (start == 0) + ceil(guesses / (self._k or MOST_GUESSES)))
        stop = reach if furthest is None else start + accepted + passes
        seconds = max(0, totals.predicted_ms - done.predicted_ms) / 1000
        sums = _Sums(start, stop, passes, guesses, accepted, seconds, furthest is None)

        logged = self._log.passes(start, reach) if self._log else []
        logged = _second_passes_apart(logged, accepted)
        if not (rounds := _from_log(logged, sent, sums)):
            # Each token that was left out before the first one sent may have been a round of its own.
            unsent = (sent[0][0] - 1 if sent else reach) - start if len(sent) < reach - start else 0
            exact = stop == furthest or (furthest is None and reach == self._limit) or passes > unsent
            logged, rounds = [], _shared_out(_placed(sent, start, stop), sums, not (exact and self._in_step))
            self._in_step = stop == furthest or (exact and self._in_step)
        for number, each in enumerate(rounds):
            if not (0 < len(each.tokens) <= each.accepted + 1 <= each.guesses + 1 <= MOST_GUESSES + 1):
                raise do_not_add_up()
            yield _revealed(each, logged[number], self._text) if logged else each
            self._text += [token.id for token in each.tokens]
        self._done = Timings(0, start + sum(len(each.tokens) for each in rounds), *totals.round)


@dataclass(frozen=True)
class _Sums:
    """Over the rounds between two running totals, which is nearly always one round."""

    start: int
    stop: int
    passes: int
    """The fewest that fit."""
    guesses: int
    accepted: int
    seconds: float
    final: bool


def _placed(sent: Sequence[tuple[int, ServedToken]], start: int, stop: int) -> list[ServedToken]:
    tokens = [token for _, token in sent]
    if len(tokens) == stop - start:
        return tokens
    places = {count - 1: token for count, token in sent}
    if len(places) == len(sent):
        return [places.get(place, ServedToken(None, "")) for place in range(start, stop)]
    # Older builds count a whole round at once, so nothing says which of its tokens were left out.
    if all(token.text.isascii() for token in tokens):
        return tokens + [ServedToken(None, "")] * (stop - start - len(tokens))
    return [ServedToken(None, "")] * (stop - start - 1) + [
        ServedToken(None, "".join(token.text for token in tokens))
    ]


def _shared_out(tokens: list[ServedToken], sums: _Sums, unsure: bool) -> list[Round]:
    rounds = [Round(0, 0, (tokens.pop(0),), 0)] if sums.start == 0 else []
    passes, guesses, accepted = sums.passes - len(rounds), sums.guesses, sums.accepted
    if passes == 2 and guesses and all(token.id is not None for token in tokens):
        # Nothing was left out, so the second pass is the one that follows a checkpoint.
        half = sums.seconds / 2
        return [
            *rounds,
            Round(guesses, accepted, tuple(tokens[:-1]), half, True),
            Round(0, 0, (tokens[-1],), half, True),
        ]
    for left in range(passes, 0, -1):
        # The later rounds take all the accepted guesses that they can, since the earlier ones sent nothing.
        own = ceil(guesses / left)
        kept = max(0, accepted - (guesses - own))
        count = kept + 1 if left > 1 else len(tokens)
        rounds.append(Round(own, kept, tuple(tokens[:count]), sums.seconds / passes, unsure or passes > 1))
        guesses, accepted, tokens = guesses - own, accepted - kept, tokens[count:]
    return rounds


def _second_passes_apart(logged: list[LoggedPass], accepted: int) -> list[LoggedPass]:
    """The pass after a checkpoint gives one more token, which newer builds do not count as accepted."""
    if sum(len(each.tokens) - 1 for each in logged) <= accepted:
        return logged
    apart = []
    for each in logged:
        if each.restored is not None and len(each.tokens) > 1:
            apart.append(replace(each, tokens=each.tokens[:-1], ended=each.restored, restored=None))
            each = LoggedPass(each.restored, tokens=each.tokens[-1:], ended=each.ended)
        apart.append(each)
    return apart


def _from_log(
    logged: Sequence[LoggedPass], sent: Sequence[tuple[int, ServedToken]], sums: _Sums
) -> list[Round] | None:
    """None unless the log agrees with the stream."""
    start, accepted, final = sums.start, sums.accepted, sums.final
    counts = [each.guesses or 0 for each in logged]
    kept = [len(each.tokens) - 1 for each in logged]
    if (
        not logged
        or sum(counts) != sums.guesses
        or (sum(kept) > accepted if final else sum(kept) != accepted)
    ):
        return None
    kept[-1] += accepted - sum(kept)
    ids = [token for each in logged for token in each.tokens]
    texts, place = [""] * len(ids), -1
    exact = len({count for count, _ in sent}) == len(sent)
    for count, token in sent:
        place = count - 1 - start if exact and 0 < count - start <= len(ids) else place + 1
        if not exact or ids[place : place + 1] != [token.id]:
            # An older build's count is that of the round's end.
            place = _find(ids, token.id, 0 if exact else place)
        if place < 0:
            return None
        texts[place] = token.text
    # An older build counts the last round's tokens, and may then stop before it has written them all.
    sizes = [len(each.tokens) for each in logged]
    sizes[-1] += sums.stop - start - len(ids) if final else 0
    tokens = chain(map(ServedToken, ids, texts), repeat(ServedToken(None, "")))
    lengths = [0 if start == n == 0 else each.ended - each.began for n, each in enumerate(logged)]
    return [
        Round(count, right, tuple(islice(tokens, size)), sums.seconds * length / (sum(lengths) or 1))
        for size, count, right, length in zip(sizes, counts, kept, lengths, strict=True)
    ]


def _find(ids: Sequence[int], token: int | None, start: int) -> int:
    return next((place for place in range(start, len(ids)) if ids[place] == token), -1)


def _revealed(known: Round, logged: LoggedPass, text: Sequence[int | None]) -> Round:
    """With the log's guesses, if they explain the round's tokens."""
    count, copied = known.guesses, None
    known = replace(known, overcounted=logged.restored is not None and len(known.tokens) > known.accepted)
    guessed = [token for token, _ in logged.guessed[:count]]
    ends = [time for _, time in logged.guessed[:count]]
    if logged.match:
        source = sum(logged.match)
        guessed = [token for token in text[source : source + count] if token is not None]
        copied, ends = Copy(source=source, matched=logged.match[1]), [logged.began] * count
    if not count or len(guessed) != count or logged.drafted is None:
        return known
    ends[-1] = logged.drafted
    times = [max(0, end - begin) for begin, end in pairwise([logged.began, *ends])]
    known = replace(known, draft_seconds=tuple(times)) if sum(times) <= known.seconds else known
    agree = [
        guess == token.id for guess, token in zip(guessed, known.tokens, strict=False) if token.id is not None
    ]
    if agree != [place < known.accepted for place in range(len(agree))]:
        return known
    return replace(known, guessed=tuple(guessed), copied=copied)
