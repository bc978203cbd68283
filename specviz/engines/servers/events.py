"""From a server's replies to a trace's events. What it does not report stays out of them."""

from collections.abc import Callable, Iterable, Iterator

from specviz.engines.servers.replies import Round
from specviz.trace.events import (
    UNREPORTED,
    Committed,
    Copy,
    Drafted,
    Event,
    Evidence,
    Judged,
    Node,
    NoteEvidence,
    Origin,
    Position,
    Rewound,
    TokenEvidence,
    Verified,
)
from specviz.trace.header import Header


class RoundWriter:
    def __init__(self, header: Header, label: Callable[[int], str]) -> None:
        assert header.server
        self._header = header
        self._label = label
        self._labelled = {UNREPORTED, *header.labels}
        # specviz's own llama-server drafts greedily and compares tokens. Another may draw by p / q.
        self._compares = bool(header.server.command) or header.settings.temperature == 0
        self._held_back = bool(header.settings.stop)
        """Whether the next token's text may hold more, or less, than the token."""

    def events(self, told: Round) -> Iterator[Event]:
        ids = [UNREPORTED if token.id is None else token.id for token in told.tokens]
        choices = _targets_choices(told, ids)
        guesses = list(told.guessed or _padded(choices[: told.accepted], told.guesses))
        texts = self._own_texts(told)
        yield from self._drafted(told, guesses, texts)
        yield Verified(
            positions=tuple(Position(tokens=() if token == UNREPORTED else (token,)) for token in choices),
            fed=0,
            cache=0,
            estimated=told.estimated,
            seconds=round(max(0, told.seconds - sum(told.draft_seconds or ())), 7),
            labels=self._labels(ids, texts),
        )
        for node in range(min(told.guesses, told.accepted + 1)):
            yield Judged(node=node, accepted=node < told.accepted, evidence=self._evidence(choices[node]))
        yield Committed(
            path=tuple(range(min(told.accepted, len(ids)))),
            tokens=tuple(ids),
            origin=_origin(told),
            pieces=tuple(token.text for token in told.tokens),
        )
        yield Rewound(cuts=())

    def _evidence(self, target_token: int) -> Evidence:
        if self._compares:
            return TokenEvidence(target_token=target_token)
        return NoteEvidence("the server says so, and does not report the odds")

    def _drafted(self, told: Round, guesses: list[int], texts: dict[int, str]) -> Iterator[Drafted]:
        """Yield an event for each guess, or one for them all if they were not timed one by one."""
        if not guesses:
            return
        nodes = [
            Node(id=node, parent=node - 1 if node else None, token=token, position=Position(tokens=()))
            for node, token in enumerate(guesses)
        ]
        times = told.draft_seconds
        copied = told.copied
        together = times is None or self._header.in_blocks
        groups = [nodes] if together else [[node] for node in nodes]
        for group in groups:
            first = group[0].id
            yield Drafted(
                nodes=tuple(group),
                limit=len(nodes),
                fed=0,
                cache=0,
                timed=times is not None,
                copied=copied and Copy(source=copied.source + first, matched=copied.matched + first),
                seconds=round(sum((times or ())[first : first + len(group)]), 7),
                labels=self._labels((node.token for node in group), texts),
            )

    def _own_texts(self, told: Round) -> dict[int, str]:
        """Return the labels that the round's own text gives, which need no request."""
        texts = {}
        for token in told.tokens:
            if token.id is not None and token.text and not self._held_back:
                texts[token.id] = token.text
            self._held_back = bool(self._header.settings.stop) or not token.text
        return texts

    def _labels(self, tokens: Iterable[int], texts: dict[int, str]) -> dict[int, str]:
        new = [token for token in dict.fromkeys(tokens) if token not in self._labelled]
        self._labelled.update(new)
        return {token: texts.get(token) or self._label(token) for token in new}


def _targets_choices(told: Round, ids: list[int]) -> list[int]:
    """Return the target's choice after the text, and after each guess."""
    # The target also chose any accepted guesses that lie beyond the end of the text.
    beyond_the_end = (told.guessed or ())[len(ids) : told.accepted]
    return _padded([*ids, *beyond_the_end], told.guesses + 1)


def _padded(tokens: list[int], length: int) -> list[int]:
    return (tokens + [UNREPORTED] * length)[:length]


def _origin(told: Round) -> Origin | None:
    """Say what the target's own token is, or return None if the text ended before it."""
    if len(told.tokens) <= told.accepted:
        return None
    if not told.guesses:
        return "plain"
    return "bonus" if told.accepted == told.guesses else "correction"
