"""What the loop needs of a source of guesses."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from specviz.decoding.interfaces import CachedModel, Floats
from specviz.decoding.randomness import Noise
from specviz.decoding.sampling import Proposal
from specviz.decoding.tree import Tree


class DraftNoise(Protocol):
    def __call__(self, depth: int, branch: tuple[int, ...] = (), /) -> Noise:
        """The noise for the guesses after `depth` others. In a tree, give their parent's `Tree.branch`."""


@dataclass(frozen=True)
class Ask:
    """A round's request for guesses."""

    text: Sequence[int]
    depth: int
    """How far ahead to guess: k, or less near an end."""
    room: int
    """How many guesses the text can still take."""
    noise: DraftNoise
    cancel: threading.Event


@dataclass(frozen=True)
class Guesses:
    """What one step of drafting adds to the tree."""

    proposals: Sequence[Proposal]
    passes: int = 1
    own_tokens: Sequence[str] = ()
    """What the draft wrote, if its tokens are not the target's."""


@dataclass(frozen=True)
class Outcome:
    """How a round ended."""

    tree: Tree
    path: Sequence[int]
    """The nodes that joined the text."""
    text: Sequence[int]
    trunk: int
    """The text's length before the round."""
    states: Floats | None
    """The target's hidden states at each position that its cache has gained, if the draft reads them."""

    @property
    def cached_path(self) -> Sequence[int]:
        """No cache holds the text's last token, even if that was a guess."""
        return self.path[: len(self.text) - self.trunk - 1]


class Proposer:
    """Reads the prompt, and then in each round proposes a tree and hears the result. It owns its caches.

    This base class never guesses, which gives plain decoding.
    """

    model: CachedModel | None = None
    branches = False

    @property
    def cached(self) -> int | None:
        """How many positions its cache holds, or None if it keeps no cache."""
        return self.model.length if self.model else None

    def room(self, length: int) -> int | None:
        """The most tokens it can add to a text of this length, or None if it has no such limit."""
        return None

    def read(self, tokens: Sequence[int], states: Floats | None, cancel: threading.Event) -> None:
        """Before the first round, take in the start of the text, and any of the target's states."""

    def propose(self, ask: Ask) -> Iterator[Guesses]:
        """Yield guesses as soon as they are known."""
        return iter(())

    def hear(self, outcome: Outcome) -> None:
        pass


class Wrapper(Proposer):
    """Passes every call on to another proposer. A subclass overrides what it changes."""

    def __init__(self, inner: Proposer) -> None:
        self.inner = inner
        self.model = inner.model
        self.branches = inner.branches

    def room(self, length: int) -> int | None:
        return self.inner.room(length)

    def read(self, tokens: Sequence[int], states: Floats | None, cancel: threading.Event) -> None:
        self.inner.read(tokens, states, cancel)

    def propose(self, ask: Ask) -> Iterator[Guesses]:
        return self.inner.propose(ask)

    def hear(self, outcome: Outcome) -> None:
        self.inner.hear(outcome)
