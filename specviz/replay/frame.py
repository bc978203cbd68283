"""Everything on screen, as a pure function of (trace, cursor, selection)."""

from collections.abc import Sequence
from dataclasses import dataclass

from specviz.replay.metrics import Metrics
from specviz.replay.prose.narration import narrate, narrate_selection
from specviz.replay.prose.sentences import Sentence
from specviz.replay.replay import Place, Replay, Token
from specviz.replay.rounds import Column, RoundState, before_first_round, round_state
from specviz.replay.speed import Speed, speed
from specviz.trace.events import Event, Stopped
from specviz.trace.labels import is_partial


@dataclass(frozen=True)
class Frame:
    replay: Replay
    cursor: int
    """How many events have happened."""
    event: Event | None
    round: RoundState
    """The round at the cursor, or the earlier one that holds the selection."""
    looking_back: bool
    selected: int
    chosen: bool
    """Whether the user made the selection. If not, it follows the cursor."""
    narration: Sentence
    settled: int
    """The text is `replay.tokens[:settled]`, then `tail`."""
    tail: tuple[Token, ...]
    metrics: Metrics

    @property
    def speed(self) -> Speed | None:
        return speed(self.metrics, self.replay.steady_k)

    @property
    def column(self) -> Column:
        return self.round.columns[self.selected]

    @property
    def place(self) -> Place | None:
        return None if self.round.index is None else Place(self.round.index, self.selected)


def frame_at(replay: Replay, cursor: int, selection: Place | None = None) -> Frame:
    event = replay.events[cursor - 1] if cursor else None
    index = replay.round_of[cursor]
    if index is None:
        state = before_first_round(replay, cursor)
        return Frame(
            replay, cursor, event, state, False, 0, False, narrate(replay, event, state), 0, (), Metrics()
        )

    span = replay.rounds[index]
    shown = current = round_state(replay, index, cursor)
    selected, chosen, narration = current.focus, False, narrate(replay, event, current)
    if selection and selection.round <= index:
        state = current if selection.round == index else round_state(replay, selection.round, cursor)
        if selection.column < len(state.columns):
            shown, selected, chosen = state, selection.column, True
    if shown is not current or (chosen and isinstance(event, Stopped) and shown.committed):
        narration = narrate_selection(replay, shown, selected)

    # The first bytes of a character stay in the tail, and so on show, until the rest of it arrives.
    settled = span.tokens_before
    while settled > max(0, span.tokens_before - 3) and _unfinished(replay, replay.tokens[settled - 1]):
        settled -= 1
    tail = (*replay.tokens[settled : span.tokens_before], *_round_tokens(current, cursor > span.end))
    metrics = span.metrics_after if current.committed and span.metrics_after else span.metrics_before
    return Frame(
        replay,
        cursor,
        event,
        shown,
        shown is not current,
        selected,
        chosen,
        narration,
        settled,
        tail,
        metrics,
    )


def _unfinished(replay: Replay, token: Token) -> bool:
    return not token.piece and is_partial(replay.label(token.id))


def _round_tokens(state: RoundState, over: bool) -> list[Token]:
    """Accepted tokens, then the dropped ones until the round is over, then the target's own."""
    guesses = [guess.token for guess in state.branch_through(state.focus)]
    if not state.committed:
        return [] if over else guesses
    kept = [token for token in state.committed if token.fate == "accepted"]
    dropped = [] if over else [guess for guess in guesses if guess.fate != "accepted"]
    return [*kept, *dropped, *state.committed[len(kept) :]]


def token_texts(replay: Replay, tokens: Sequence[Token]) -> list[str | None]:
    """Each token's share of the text. None asks for its label instead: it is not (yet) text."""
    texts: list[str | None] = []
    completed = False
    for token in reversed(tokens):
        texts.append(token.piece or ("" if completed and _unfinished(replay, token) else None))
        completed = completed or bool(token.piece)
    return texts[::-1]
