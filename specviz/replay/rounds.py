"""One round, as far as the cursor has got into it."""

from dataclasses import dataclass, replace
from typing import Literal

from specviz.replay.replay import PROMPT, Fate, Place, Replay, Token, cache_changes, committed_tokens
from specviz.trace.events import (
    Committed,
    Copy,
    Drafted,
    Event,
    Evidence,
    Judged,
    Model,
    Node,
    Position,
    Prefilled,
    Rewound,
    Verified,
)

Phase = Literal["draft", "verify", "judge", "commit", "rewind"]
PHASES: dict[type, Phase] = {
    Drafted: "draft",
    Verified: "verify",
    Judged: "judge",
    Committed: "commit",
    Rewound: "rewind",
}
_CONTEXT = 5


@dataclass(frozen=True)
class Column:
    """One of the k + 1 prefixes: the draft's guess at what follows it, and the target's scores."""

    context: tuple[int, ...] = ()
    """The last few tokens of the prefix; empty while the draft has yet to reach it."""
    guess: Token | None = None
    position: Position | None = None
    evidence: Evidence | None = None
    extra: Token | None = None
    reached: bool = True
    """False once it is known that the text does not go through this prefix."""
    copied: Copy | None = None
    typed: bool = False
    branches: bool = False
    """Whether the guess follows some other than the one before it, as in a tree."""

    @property
    def fates(self) -> dict[int, Fate]:
        """By token id, for the guess and for the target's own token."""
        return {token.id: token.fate for token in (self.guess, self.extra) if token}


@dataclass(frozen=True)
class Cache:
    model: Model
    earlier: int
    """Positions that hold the text from before this round."""
    guesses: tuple[int, ...]
    """The drafted tokens that were fed to it in this round."""
    length: int
    before_rewind: int | None

    @property
    def dropped(self) -> int:
        return (self.before_rewind or self.length) - self.length


@dataclass(frozen=True)
class RoundState:
    index: int | None
    """None before the first round, when the columns are empty slots."""
    phase: Phase | None
    columns: tuple[Column, ...]
    caches: tuple[Cache, ...]
    focus: int
    """The column that the last event was about."""
    committed: tuple[Token, ...] = ()

    @property
    def guesses(self) -> list[Token]:
        return [column.guess for column in self.columns if column.guess]

    @property
    def scored(self) -> bool:
        return self.phase not in (None, "draft")


def before_first_round(replay: Replay, cursor: int) -> RoundState:
    header = replay.header
    lengths = dict.fromkeys(replay.caches, 0)
    lengths.update({e.model: e.cache for e in replay.events[:cursor] if isinstance(e, Prefilled)})
    slots = max(0, min(header.settings.k, header.settings.max_new_tokens - 1, 64)) if header.draft else 0
    caches = tuple(Cache(model, length, (), length, None) for model, length in lengths.items())
    return RoundState(None, None, (Column(),) * (slots + 1), caches, 0)


def round_state(replay: Replay, index: int, cursor: int) -> RoundState:
    span = replay.rounds[index]
    end = min(cursor, span.end)
    # The timeline asks for the same few rounds at every step.
    if (index, end) not in replay.memo:
        if len(replay.memo) > 256:
            replay.memo.clear()
        replay.memo[index, end] = _round_state(replay, index, replay.events[span.start : end])
    state: RoundState = replay.memo[index, end]
    return state


def _round_state(replay: Replay, index: int, events: list[Event]) -> RoundState:
    span = replay.rounds[index]
    drafts = [(node, event) for event in events if isinstance(event, Drafted) for node in event.nodes]
    nodes = [node for node, _ in drafts]
    verdicts = {event.node: event for event in events if isinstance(event, Judged)}
    verified = next((event for event in events if isinstance(event, Verified)), None)
    commit = next((event for event in events if isinstance(event, Committed)), None)
    committed = committed_tokens(commit, index) if commit else []

    recent = replay.tokens[max(0, span.tokens_before - _CONTEXT) : span.tokens_before]
    prompt = (PROMPT,) if replay.header.chat else replay.header.prompt_ids[-_CONTEXT:]
    after: dict[int | None, tuple[int, ...]] = {None: (*prompt, *(token.id for token in recent))[-_CONTEXT:]}
    dead: set[int | None] = set()
    columns = []
    for node, drafted in drafts:
        after[node.id] = (*after[node.parent], node.token)[-_CONTEXT:]
        verdict = verdicts.get(node.id)
        fate = _fate(verdict, closed=node.parent in dead or commit is not None)
        if fate in ("rejected", "unjudged"):
            dead.add(node.id)
        columns.append(
            Column(
                context=after[node.parent],
                guess=Token(node.token, fate, Place(index, node.id), None),
                position=_position(node, verified),
                evidence=verdict.evidence if verdict else None,
                reached=fate != "unjudged",
                copied=drafted.copied,
                typed=drafted.typed,
                branches=node.parent != (node.id - 1 if node.id else None),
            )
        )

    last = events[-1]
    if isinstance(last, Drafted):
        columns += [Column()] * (max(0, last.limit - len(nodes)) + 1)
    elif verified:
        end = nodes[-1].id if nodes else None
        reached = end not in dead and not (commit and commit.origin is None)
        columns.append(Column(context=after[end], position=verified.positions[-1], reached=reached))
    if commit and commit.origin:
        column = committed[-1].place.column
        columns[column] = replace(columns[column], extra=committed[-1])

    start = len(replay.header.prompt_ids) + span.tokens_before
    caches = _caches(span.caches_before, events, start, nodes, commit.path if commit else ())
    return RoundState(
        index, PHASES[type(last)], tuple(columns), caches, _focus(last, committed), tuple(committed)
    )


def _fate(verdict: Judged | None, *, closed: bool) -> Fate:
    if verdict:
        return "accepted" if verdict.accepted else "rejected"
    return "unjudged" if closed else "pending"


def _position(node: Node, verified: Verified | None) -> Position:
    if verified is None:
        return node.position
    return verified.positions[0 if node.parent is None else node.parent + 1]


def _focus(last: Event, committed: list[Token]) -> int:
    if committed:
        return committed[-1].place.column
    if isinstance(last, Judged):
        return last.node
    return last.nodes[-1].id if isinstance(last, Drafted) else 0


def _caches(
    before: dict[Model, int], events: list[Event], start: int, nodes: list[Node], path: tuple[int, ...]
) -> tuple[Cache, ...]:
    lengths = dict(before)
    for event in events:
        lengths.update(cache_changes(event))
    cuts = {cut.model: cut.before for event in events if isinstance(event, Rewound) for cut in event.cuts}
    caches = []
    for model, length in lengths.items():
        longest = cuts.get(model, length)
        # In a tree, the guesses that stay need not have been fed first.
        fed = sorted(nodes[: max(0, longest - start)], key=lambda node: node.id not in path)
        guesses = tuple(node.token for node in fed)
        caches.append(Cache(model, longest - len(guesses), guesses, length, cuts.get(model)))
    return tuple(caches)
