"""From vLLM's counts, and the times at which its tokens arrived, to rounds."""

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from msgspec import Struct

from specviz.engines.servers.chunks import MOST_GUESSES, do_not_add_up
from specviz.engines.servers.replies import Round, ServedToken
from specviz.trace.events import Count


class Speculation(Struct):
    num_spec_steps: Count
    num_draft_tokens: Count
    num_accepted_draft_tokens: Count
    num_spec_tokens: Count
    per_step_drafted: list[Count] | None = None
    per_step_accepted: list[Count] | None = None


class _Shape(NamedTuple):
    """Where a round lies among the tokens."""

    start: int
    guesses: int
    accepted: int
    unsure: bool
    """Whether another order of the rounds would fit the chunks too."""


def rounds_of(
    tokens: Sequence[ServedToken], arrivals: Sequence[tuple[float, int]], counts: Speculation
) -> Iterator[Round]:
    """Yield the rounds. `arrivals` has the time of each chunk, and how many tokens it brought.

    A chunk may join several rounds, which then share its time equally.
    """
    chunk_ends = list(accumulate(count for _, count in arrivals))
    shapes = _shapes(len(tokens), chunk_ends, counts)
    chunks = [bisect_right(chunk_ends, shape.start) for shape in shapes]
    rounds_in = Counter(chunks)
    for shape, chunk in zip(shapes, chunks, strict=True):
        arrived, _ = arrivals[chunk]
        arrived_before, _ = arrivals[max(0, chunk - 1)]
        yield Round(
            shape.guesses,
            shape.accepted,
            tuple(tokens[shape.start : shape.start + shape.accepted + 1]),
            seconds=(arrived - arrived_before) / rounds_in[chunk],
            estimated=shape.unsure or rounds_in[chunk] > 1,
        )


def _shapes(length: int, chunk_ends: Sequence[int], counts: Speculation) -> list[_Shape]:
    """Place vLLM's listed rounds in the text. It does not list those with no guess, so they fill the gaps."""
    drafted = counts.per_step_drafted or []
    accepted = counts.per_step_accepted or []
    totals = counts.num_draft_tokens, counts.num_accepted_draft_tokens
    if len(drafted) != len(accepted) or (sum(drafted), sum(accepted)) != totals:
        raise do_not_add_up()
    listed = deque(zip(drafted, accepted, strict=True))
    unlisted = length - 1 - sum(accepted) - len(listed)
    # A round with no guess and a round with no accepted guess each give one token, so they look alike.
    ambiguous = unlisted > 0 and 0 in accepted

    prefill = _Shape(start=0, guesses=0, accepted=0, unsure=False)
    shapes = [prefill]
    at = 1
    while at < length:
        guesses, kept = listed[0] if listed else (0, 0)
        room = chunk_ends[bisect_right(chunk_ends, at)] - at
        if kept >= room and at + room < length:
            # The next listed round does not fit in this chunk, so an unlisted one comes first.
            guesses = kept = 0
        elif listed:
            listed.popleft()
        shapes.append(_Shape(at, guesses, kept, unsure=ambiguous and not kept))
        at += kept + 1
    if listed or not all(shape.accepted <= shape.guesses <= MOST_GUESSES for shape in shapes):
        raise do_not_add_up()
    return shapes
