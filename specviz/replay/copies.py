"""Where a lookup's guesses were copied from."""

from dataclasses import dataclass
from typing import Literal

from specviz.replay.replay import Replay, Token
from specviz.replay.rounds import RoundState

_BEFORE, _AFTER = 6, 4


@dataclass(frozen=True)
class CopiedSpan:
    """Positions count from the start of the prompt."""

    matched: range
    copied: range


def copied_span(state: RoundState) -> CopiedSpan | None:
    copies = [guess.copied for guess in state.branch_through(state.focus) if guess.copied]
    if not copies:
        return None
    first = copies[0]
    return CopiedSpan(
        range(first.source - first.matched, first.source), range(first.source, first.source + len(copies))
    )


def copied_tokens(replay: Replay, state: RoundState) -> list[Token]:
    """Those that are in the new text, and not in the prompt."""
    span, start = copied_span(state), len(replay.header.prompt_ids)
    return replay.tokens[max(0, span.copied.start - start) : max(0, span.copied.stop - start)] if span else []


def excerpt(replay: Replay, state: RoundState) -> list[tuple[str, Literal["around", "matched", "copied"]]]:
    """The labels of the copied tokens, of the match that led to them, and of a few on each side."""
    span, prompt = copied_span(state), replay.header.prompt_ids
    if span is None or state.index is None:
        return []
    end = min(span.copied.stop + _AFTER, len(prompt) + replay.rounds[state.index].tokens_before)
    return [
        (
            replay.label(prompt[i] if i < len(prompt) else replay.tokens[i - len(prompt)].id),
            "copied" if i in span.copied else "matched" if i in span.matched else "around",
        )
        for i in range(max(0, span.copied.start - _BEFORE), end)
    ]
