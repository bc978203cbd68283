"""Drafters that name tokens outright. Their q is one-hot, so every lossless rule stays lossless."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from threading import Event as Flag
from typing import ClassVar

from specviz.decoding.randomness import Noise
from specviz.decoding.sampling import Prediction, Proposal
from specviz.errors import Cancelled, SpecvizError
from specviz.trace.events import Copy
from specviz.trace.settings import Settings


@dataclass(frozen=True)
class Guess:
    token: int
    confidence: float = 1.0
    copied: Copy | None = None


class Guesser:
    """A drafter that needs no model. One is made for each run."""

    title: ClassVar[str] = ""
    description: ClassVar[str] = ""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def guess(self, tokens: Sequence[int], count: int) -> Iterable[int]:
        """Up to `count` ids that may follow `tokens`, the prompt and the text so far. None is fine."""
        raise NotImplementedError("a drafter needs a method guess(tokens, count)")

    def confidence(self, tokens: Sequence[int], guess: int) -> float:
        """From 0 to 1, how sure it is that `guess` follows `tokens`. Asked only for an adaptive length."""
        return 1.0

    def _guesses(self, tokens: Sequence[int], count: int) -> Iterator[Guess]:
        text = list(tokens)
        for guess in islice(self.guess(tuple(tokens), count) or (), count):
            token = operator.index(guess)
            sure = float(self.confidence(tuple(text), token)) if self.settings.min_confidence else 1.0
            if not 0 <= sure <= 1:
                raise ValueError(f"its confidence is {sure}, but must be from 0 to 1")
            text.append(token)
            yield Guess(token, sure)


class GuessingDrafter:
    """Implements `Drafter` for a `Guesser`."""

    model = None

    def __init__(self, guesser: Guesser, width: int) -> None:
        self._guesser, self._width = guesser, width

    def room(self, length: int) -> None:
        return None

    def propose(
        self, text: Sequence[int], count: int, noise: Callable[[int], Noise], cancel: Flag
    ) -> Iterator[Proposal]:
        settings = self._guesser.settings
        for guess in self._guesser._guesses(text, count) if count else ():
            if cancel.is_set():
                raise Cancelled
            if not 0 <= guess.token < self._width:
                raise SpecvizError(
                    f"The drafter “{settings.draft}” guessed the id {guess.token}, but the target's ids "
                    f"go from 0 to {self._width - 1}."
                )
            yield Proposal(
                guess.token,
                Prediction.certain(guess.token, self._width),
                confidence=guess.confidence if settings.min_confidence else None,
                copied=guess.copied,
            )
