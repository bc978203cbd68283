"""Prompt lookup: find the text's last few tokens earlier in the text, and copy what followed them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from specviz.decoding.drafters.guessing import Guess, Guesser
from specviz.trace.events import Copy

LONGEST_MATCH = 3


class Lookup(Guesser):
    """The longest match wins, and among equals the earliest, which has the most after it to copy."""

    title = "copy from the text"
    description = "Finds the last few tokens earlier in the text, and guesses that the same ones follow."

    def guess(self, tokens: Sequence[int], count: int) -> list[int]:
        return [guess.token for guess in self._guesses(tokens, count)]

    def _guesses(self, tokens: Sequence[int], count: int) -> Iterator[Guess]:
        text = np.asarray(tokens)
        sources, matched = _after_matches(text)
        while count and len(sources):
            token = text[sources[0]]
            agreeing = sources[text[sources] == token]
            # Not a probability: it grows with the match's length, and falls if other matches go on otherwise.
            confidence = len(agreeing) / len(sources) * matched / (matched + 1)
            yield Guess(int(token), confidence, Copy(source=int(sources[0]), matched=matched))
            sources, matched, count = agreeing[agreeing + 1 < len(text)] + 1, matched + 1, count - 1


def _after_matches(text: NDArray[np.int_]) -> tuple[NDArray[np.int_], int]:
    """The positions that follow each earlier copy of the text's ending, and that ending's length."""
    sources, matched = np.flatnonzero(text[:-1] == text[-1]) + 1, 1
    while matched < min(LONGEST_MATCH, len(text)):
        longer = sources[sources > matched]
        longer = longer[text[longer - matched - 1] == text[-matched - 1]]
        if not len(longer):
            break
        sources, matched = longer, matched + 1
    return sources, matched
