"""What the loop needs of a source of guesses."""

from collections.abc import Callable, Iterator, Sequence
from threading import Event as Flag
from typing import Protocol

from specviz.decoding.interfaces import CachedModel
from specviz.decoding.randomness import Noise
from specviz.decoding.sampling import Proposal


class Drafter(Protocol):
    @property
    def model(self) -> CachedModel | None:
        """The cache for the loop to prefill and rewind, if the drafter has one."""

    def room(self, length: int) -> int | None:
        """The most tokens it can add to a text of this length, or None if it has no such limit."""

    def propose(
        self, text: Sequence[int], count: int, noise: Callable[[int], Noise], cancel: Flag
    ) -> Iterator[Proposal]:
        """Guess up to `count` tokens, yielding each as soon as it is known."""


class NoDrafter:
    """Plain decoding."""

    model = None

    def room(self, length: int) -> None:
        return None

    def propose(
        self, text: Sequence[int], count: int, noise: Callable[[int], Noise], cancel: Flag
    ) -> Iterator[Proposal]:
        return iter(())
