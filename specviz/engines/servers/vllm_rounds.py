"""From vLLM's counts, and the times at which its tokens arrived, to rounds."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import accumulate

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


def rounds_of(
    tokens: Sequence[ServedToken], arrivals: Sequence[tuple[float, int]], counts: Speculation
) -> Iterator[Round]:
    """Its lists leave out the rounds with no guess, and its chunks may join several rounds."""
    drafted, accepted = counts.per_step_drafted or [], counts.per_step_accepted or []
    totals = counts.num_draft_tokens, counts.num_accepted_draft_tokens
    if len(drafted) != len(accepted) or (sum(drafted), sum(accepted)) != totals:
        raise do_not_add_up()
    steps = deque(zip(drafted, accepted, strict=True))
    ends = list(accumulate(count for _, count in arrivals))
    unlisted = len(tokens) - 1 - sum(accepted) - len(steps)
    # Each round's first token, guesses, accepted guesses, and whether another order would fit the chunks too.
    shapes, at = [(0, 0, 0, False)], 1
    while at < len(tokens):
        guesses, kept = steps[0] if steps else (0, 0)
        room = ends[bisect_right(ends, at)] - at
        if kept >= room and at + room < len(tokens):
            guesses = kept = 0
        elif steps:
            steps.popleft()
        shapes.append((at, guesses, kept, unlisted > 0 and not kept))
        at += kept + 1
    if steps or not all(kept <= guesses <= MOST_GUESSES for _, guesses, kept, _ in shapes):
        raise do_not_add_up()
    chunks = [bisect_right(ends, start) for start, *_ in shapes]
    for number, (start, guesses, kept, unsure) in enumerate(shapes):
        chunk = chunks[number]
        together = bisect_right(chunks, chunk) - bisect_right(chunks, chunk - 1)
        seconds = (arrivals[chunk][0] - arrivals[max(0, chunk - 1)][0]) / together
        unsure = unsure and 0 in accepted
        yield Round(guesses, kept, tuple(tokens[start : start + kept + 1]), seconds, unsure or together > 1)
