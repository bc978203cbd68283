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
        self._header, self._label = header, label
        self._labelled = {UNREPORTED, *header.labels}
        # specviz's own llama-server drafts greedily and compares tokens. Another may draw by p / q.
        self._compares = bool(header.server.command) or header.settings.temperature == 0
        self._held_back = bool(header.settings.stop)
        """Whether the next token's text may hold more, or less, than the token."""

    def events(self, told: Round) -> Iterator[Event]:
        ids = [UNREPORTED if token.id is None else token.id for token in told.tokens]
        # The target's choice after each prefix. It accepted any guess beyond the text's end too.
        choices = [*ids, *(told.guessed or ())[len(ids) : told.accepted], *[UNREPORTED] * (told.guesses + 1)]
        guesses = told.guessed or [*choices[: told.accepted], *[UNREPORTED] * (told.guesses - told.accepted)]
        texts = self._own_texts(told)
        yield from self._drafted(told, list(guesses), texts)
        yield Verified(
            positions=tuple(Position(tokens=(c,) * (c != UNREPORTED)) for c in choices[: told.guesses + 1]),
            fed=0,
            cache=0,
            estimated=told.estimated,
            seconds=round(max(0, told.seconds - sum(told.draft_seconds or ())), 7),
            labels=self._labels(ids, texts),
        )
        for node in range(min(told.guesses, told.accepted + 1)):
            evidence: Evidence = TokenEvidence(target_token=choices[node])
            if not self._compares:
                evidence = NoteEvidence("the server says so, and does not report the odds")
            yield Judged(node=node, accepted=node < told.accepted, evidence=evidence)
        origin: Origin = (
            "plain" if not told.guesses else "bonus" if told.accepted == told.guesses else "correction"
        )
        yield Committed(
            path=tuple(range(min(told.accepted, len(ids)))),
            tokens=tuple(ids),
            origin=origin if len(ids) > told.accepted else None,
            pieces=tuple(token.text for token in told.tokens),
        )
        yield Rewound(cuts=())

    def _drafted(self, told: Round, guesses: list[int], texts: dict[int, str]) -> Iterator[Drafted]:
        nodes = [
            Node(id=node, parent=node - 1 if node else None, token=token, position=Position(tokens=()))
            for node, token in enumerate(guesses)
        ]
        times, copied = told.draft_seconds, told.copied
        together = times is None or self._header.in_blocks
        for group in filter(None, [nodes] if together else [[node] for node in nodes]):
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
        """The labels that need no request."""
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
