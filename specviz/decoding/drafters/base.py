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
    """If asked for: the target's, at each position that its cache has gained."""

    @property
    def cached_path(self) -> Sequence[int]:
        """No cache holds the text's last token, even if that was a guess."""
        return self.path[: len(self.text) - self.trunk - 1]


class Proposer:
    """Owns its caches. It reads the prompt, proposes a tree, and hears the result. This one never guesses."""

    model: CachedModel | None = None
    branches = False

    @property
    def cached(self) -> int | None:
        """Positions in its cache, if it keeps one."""
        return self.model.length if self.model else None

    def room(self, length: int) -> int | None:
        """The most tokens it can add to a text of this length, or None if it has no such limit."""
        return None

    def read(self, tokens: Sequence[int], states: Floats | None, cancel: threading.Event) -> None:
        """Before its first round: the text's beginning, and any states of the target that it asked for."""

    def propose(self, ask: Ask) -> Iterator[Guesses]:
        """Yield guesses as soon as they are known."""
        return iter(())

    def hear(self, outcome: Outcome) -> None:
        pass


class Wrapper(Proposer):
    """Leaves to another whatever a subclass does not change."""

    def __init__(self, inner: Proposer) -> None:
        self.inner, self.model, self.branches = inner, inner.model, inner.branches

    def room(self, length: int) -> int | None:
        return self.inner.room(length)

    def read(self, tokens: Sequence[int], states: Floats | None, cancel: threading.Event) -> None:
        self.inner.read(tokens, states, cancel)

    def propose(self, ask: Ask) -> Iterator[Guesses]:
        return self.inner.propose(ask)

    def hear(self, outcome: Outcome) -> None:
        self.inner.hear(outcome)
