"""The counts of one draft at one k, and how they follow from where the draft was right."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from specviz.decoding.interfaces import Floats

_ROUNDS, _TOKENS, _CATCH_UPS = range(3)
_TOTALS = 3
"""The counts begin with those three totals."""
_DRAFTED, _JUDGED, _ACCEPTED = range(3)
_PER_POSITION = 3
"""Then come those three counts for the first guess of a round, three for the second, and so on."""


@dataclass(frozen=True, slots=True, eq=False)
class Tally:
    """One line of counts, or a line for each prompt. The arrays are views, so they can be written to."""

    counts: Floats

    @classmethod
    def empty(cls, k: int) -> "Tally":
        return cls(np.zeros(_TOTALS + _PER_POSITION * k))

    @property
    def k(self) -> int:
        """The most guesses in a round. For a tree, that is more than its depth."""
        return int(self.counts.shape[-1] - _TOTALS) // _PER_POSITION

    @property
    def rounds(self) -> Floats:
        return self.counts[..., _ROUNDS]

    @property
    def tokens(self) -> Floats:
        return self.counts[..., _TOKENS]

    @property
    def catch_ups(self) -> Floats:
        """Rounds that follow a full acceptance. In these, a draft model's first pass feeds two tokens."""
        return self.counts[..., _CATCH_UPS]

    @property
    def drafted_at(self) -> Floats:
        """For each i, the number of rounds that had more than i guesses."""
        return self.counts[..., _TOTALS + _DRAFTED :: _PER_POSITION]

    @property
    def judged_at(self) -> Floats:
        """For each depth, the number of rounds that judged a guess there."""
        return self.counts[..., _TOTALS + _JUDGED :: _PER_POSITION]

    @property
    def accepted_at(self) -> Floats:
        """For each depth, the number of rounds that accepted a guess there."""
        return self.counts[..., _TOTALS + _ACCEPTED :: _PER_POSITION]

    @property
    def drafted(self) -> Any:
        return self.drafted_at.sum(-1)

    @property
    def judged(self) -> Any:
        return self.judged_at.sum(-1)

    @property
    def accepted(self) -> Any:
        return self.accepted_at.sum(-1)

    def listed(self) -> tuple[int | float, ...]:
        """Lists one line of counts for a `Score`. Whole numbers become ints, which take less room."""
        return tuple(int(count) if count.is_integer() else count for count in self.counts.tolist())


def has_whole_positions(counts: Sequence[float]) -> bool:
    """Whether these listed counts have a length that a `Tally` could have."""
    return (len(counts) - _TOTALS) % _PER_POSITION == 0


def counted_rounds(rounds: Sequence[tuple[int, int, int, int]], k: int) -> Tally:
    """Adds up real rounds. Each is (guesses made, depths judged, guesses accepted, tokens written)."""
    tally = Tally.empty(max([k, *(guesses for guesses, *_ in rounds)]))
    for guesses, judged, accepted, tokens in rounds:
        tally.rounds[...] += 1
        tally.tokens[...] += tokens
        tally.drafted_at[:guesses] += 1
        tally.judged_at[:judged] += 1
        tally.accepted_at[:accepted] += 1
    return tally


class Offer(NamedTuple):
    """What the draft would do in a round that started at some token."""

    most_guesses: int
    """How many guesses it would make at the largest k."""
    chances: Sequence[float]
    """For each guess, the chance that it is accepted if those before it are. They end with the text."""


def expected_tally(offers: Sequence[Offer], k: int) -> Tally:
    """Plays out the rounds along a text, given an offer for each of its tokens.

    Where every chance is 0 or 1, there is just one way for the rounds to go, and the counts are those of
    the live run. Otherwise they are expected values.
    """
    length = len(offers)
    starts_at = [1.0] + [0.0] * length  # The chance that a round starts at each token.
    drafted = [0.0] * k
    judged = [0.0] * k
    accepted = [0.0] * k
    catch_ups = 0.0
    for start, offer in enumerate(offers):
        going_on = starts_at[start]  # The chance that this round happens, and has had no rejection yet.
        if not going_on:
            continue
        guesses = min(k, offer.most_guesses)
        for depth in range(guesses):
            drafted[depth] += going_on
        for depth, chance in enumerate(offer.chances[:guesses]):
            judged[depth] += going_on
            starts_at[start + depth + 1] += going_on * (1 - chance)
            going_on *= chance
            accepted[depth] += going_on
        after_bonus = start + guesses + 1
        if after_bonus < length:
            starts_at[after_bonus] += going_on
            if guesses:
                catch_ups += going_on
    tally = Tally.empty(k)
    tally.rounds[...] = sum(starts_at[:length])
    tally.tokens[...] = length
    tally.catch_ups[...] = catch_ups
    tally.drafted_at[:] = drafted
    tally.judged_at[:] = judged
    tally.accepted_at[:] = accepted
    return tally
