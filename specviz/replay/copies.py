"""Where a lookup's guesses were copied from."""

from dataclasses import dataclass
from typing import Literal

from specviz.replay.replay import Replay, Token
from specviz.replay.rounds import RoundState

Part = Literal["around", "matched", "copied"]

# An excerpt shows this many tokens before the copied ones, and this many after them.
_BEFORE = 6
_AFTER = 4


@dataclass(frozen=True)
class CopiedSpan:
    """Positions count from the start of the prompt."""

    matched: range
    copied: range

    def part_at(self, position: int) -> Part:
        if position in self.copied:
            return "copied"
        return "matched" if position in self.matched else "around"


def copied_span(state: RoundState) -> CopiedSpan | None:
    copies = [guess.copied for guess in state.branch_through(state.focus) if guess.copied]
    if not copies:
        return None
    source = copies[0].source
    return CopiedSpan(
        matched=range(source - copies[0].matched, source), copied=range(source, source + len(copies))
    )


def copied_tokens(replay: Replay, state: RoundState) -> list[Token]:
    """The tokens that the round's guesses were copied from, leaving out any in the prompt."""
    span = copied_span(state)
    if span is None:
        return []
    prompt_length = len(replay.header.prompt_ids)
    start = max(0, span.copied.start - prompt_length)
    stop = max(0, span.copied.stop - prompt_length)
    return replay.tokens[start:stop]


def excerpt(replay: Replay, state: RoundState) -> list[tuple[str, Part]]:
    """The labels of the copied tokens, of the match that led to them, and of a few on each side."""
    span = copied_span(state)
    if span is None or state.index is None:
        return []
    text_length = len(replay.header.prompt_ids) + replay.rounds[state.index].tokens_before
    start = max(0, span.copied.start - _BEFORE)
    stop = min(span.copied.stop + _AFTER, text_length)
    return [(_label_at(replay, position), span.part_at(position)) for position in range(start, stop)]


def _label_at(replay: Replay, position: int) -> str:
    prompt = replay.header.prompt_ids
    if position < len(prompt):
        return replay.label(prompt[position])
    return replay.label(replay.tokens[position - len(prompt)].id)
