"""The counts of one draft at one k, and how they follow from where the draft was right."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from specviz.decoding.interfaces import Floats

_SCALARS = 3


@dataclass(frozen=True, slots=True, eq=False)
class Tally:
    """A row of counts, or a row for each prompt. Each property is a view, so it can be written to."""

    counts: Floats

    @classmethod
    def empty(cls, k: int) -> "Tally":
        return cls(np.zeros(_SCALARS + 3 * k))

    @property
    def k(self) -> int:
        """The most guesses in a round. A tree's has more than its depth."""
        return int(self.counts.shape[-1] - _SCALARS) // 3

    @property
    def rounds(self) -> Floats:
        return self.counts[..., 0]

    @property
    def tokens(self) -> Floats:
        return self.counts[..., 1]

    @property
    def catch_ups(self) -> Floats:
        """Rounds that follow a full acceptance. In these, a draft model's first pass feeds two tokens."""
        return self.counts[..., 2]

    @property
    def drafted_at(self) -> Floats:
        """For each i, the rounds that had more than i guesses. The next two go by depth."""
        return self.counts[..., _SCALARS::3]

    @property
    def judged_at(self) -> Floats:
        return self.counts[..., _SCALARS + 1 :: 3]

    @property
    def accepted_at(self) -> Floats:
        return self.counts[..., _SCALARS + 2 :: 3]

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
        """Of one row. Whole numbers take less room, in a file and in memory."""
        return tuple(int(count) if count.is_integer() else count for count in self.counts.tolist())


def counted_rounds(rounds: Sequence[tuple[int, int, int, int]], k: int) -> Tally:
    """Each round gives its guesses, the depths judged, the guesses accepted and the tokens written."""
    tally = Tally.empty(max([k, *(guesses for guesses, *_ in rounds)]))
    for guesses, judged, accepted, tokens in rounds:
        tally.rounds[...] += 1
        tally.tokens[...] += tokens
        tally.drafted_at[:guesses] += 1
        tally.judged_at[:judged] += 1
        tally.accepted_at[:accepted] += 1
    return tally


Offer = tuple[int, Sequence[float]]
"""For a round that starts at some token: how many guesses it could hold at the largest k, and the chance
that each is kept if those before it are. The chances stop where the text does."""


def derive(offers: Sequence[Offer], k: int) -> Tally:
    """Play the rounds along a text that has an offer at each token.

    `reach[i]` is the chance that a round starts at token i. Where every chance is 0 or 1, just one path
    has any, and the counts are those of the live run.
    """
    length = len(offers)
    reach = [1.0] + [0.0] * length
    drafted, judged, accepted = [0.0] * k, [0.0] * k, [0.0] * k
    catch_ups = 0.0
    for start, (most, chances) in enumerate(offers):
        if not (alive := reach[start]):
            continue
        guesses = min(k, most)
        for node in range(guesses):
            drafted[node] += alive
        for node, chance in enumerate(chances[:guesses]):
            judged[node] += alive
            reach[start + node + 1] += alive * (1 - chance)
            alive *= chance
            accepted[node] += alive
        if start + guesses + 1 < length:
            reach[start + guesses + 1] += alive
            catch_ups += alive if guesses else 0
    tally = Tally.empty(k)
    tally.rounds[...], tally.tokens[...], tally.catch_ups[...] = sum(reach[:length]), length, catch_ups
    tally.drafted_at[:], tally.judged_at[:], tally.accepted_at[:] = drafted, judged, accepted
    return tally
