"""Where in an answer a draft was right, and what it guessed where it was not."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

FATES = {"a": "accepted", "c": "correction", "b": "bonus", "p": "plain"}
Miss = tuple[str | None, str]
"""A rejected guess, if the engine told it, and the token that the target wrote in its place."""


class Trail(Struct, frozen=True, omit_defaults=True, gc=False):
    """One draft's rounds at one k."""

    fates: Annotated[str, Meta(pattern="^[acbp]*$")] = ""
    """A key of `FATES` for each token. Every round but the last ends on a token of the target's own."""
    misses: tuple[Miss, ...] = ()
    """One for each correction."""
    pieces: tuple[str, ...] | None = None
    """Its text, token by token, where that is not plain decoding's."""


class Mark(NamedTuple):
    piece: str
    fate: str
    round: int
    miss: Miss | None


def round_fates(guesses: int, accepted: int, tokens: int) -> str:
    own = "p" if not guesses else "c" if accepted < guesses else "b"
    return "a" * min(accepted, tokens) + own * (tokens - accepted)


def walked(
    offered: Sequence[Sequence[int]], tokens: Sequence[int], k: int, label: Callable[[int], str]
) -> Trail:
    """`offered` holds, for each of the answer's tokens, the guesses of a round that starts there."""
    fates, misses = "", []
    while (at := len(fates)) < len(tokens):
        guesses, rest = offered[at][:k], tokens[at : at + k + 1]
        pairs = [*zip(guesses, rest, strict=False)]
        kept = next((n for n, (guess, token) in enumerate(pairs) if guess != token), len(pairs))
        fates += round_fates(len(guesses), kept, min(kept + 1, len(rest)))
        if kept < len(pairs):
            misses.append((label(guesses[kept]), label(rest[kept])))
    return Trail(fates, tuple(misses))


def marks(trail: Trail, plain: Sequence[str]) -> Iterator[Mark]:
    misses, index = iter(trail.misses), 0
    for piece, fate in zip(plain if trail.pieces is None else trail.pieces, trail.fates, strict=False):
        yield Mark(piece, FATES[fate], index, next(misses, None) if fate == "c" else None)
        index += fate != "a"
