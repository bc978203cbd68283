"""A drafter that guesses whichever token has most often followed the last one in this text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import specviz


@specviz.register("bigram")
class Bigram(specviz.Drafter):
    title = "the commonest next token"

    def guess(self, tokens: Sequence[int], count: int) -> Iterator[int]:
        last = tokens[-1]
        for _ in range(count):
            followers = Counter(after for before, after in pairwise(tokens) if before == last)
            if not followers:
                return
            last = followers.most_common(1)[0][0]
            yield last
