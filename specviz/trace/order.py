"""Checks that events from a file could have come from a run, so that replay can trust them."""

from specviz.trace.events import (
    Committed,
    Drafted,
    Event,
    Judged,
    Node,
    Noted,
    Position,
    Prefilled,
    Rewound,
    Stopped,
    Verified,
)
from specviz.trace.header import Header

_BETWEEN_ROUNDS = (type(None), Prefilled, Noted, Rewound)
_MAY_FOLLOW: dict[type, tuple[type, ...]] = {
    Prefilled: (type(None), Prefilled, Noted),
    Noted: _BETWEEN_ROUNDS,
    Drafted: (*_BETWEEN_ROUNDS, Drafted),
    Verified: (*_BETWEEN_ROUNDS, Drafted),
    Judged: (Verified, Judged),
    Committed: (Verified, Judged),
    Rewound: (Committed,),
    Stopped: (*_BETWEEN_ROUNDS, Drafted, Verified, Judged, Committed),
}


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _check_position(position: Position) -> None:
    columns: list[tuple[object, ...]] = []
    for distribution in (position.target, position.draft):
        if distribution:
            columns += [distribution.probs, distribution.logits]
    columns += [entry.probs for entry in (position.residual, position.emitted) if entry]
    _require(
        all(len(column) == len(position.tokens) for column in columns),
        "a position has more or fewer numbers than tokens",
    )


class OrderCheck:
    """Call `add` with each event in turn. It raises ValueError at the first that does not fit."""

    def __init__(self, header: Header) -> None:
        self._previous: Event | None = None
        self._text_length = len(header.prompt_ids)
        self._caches = {str(model): 0 for model in header.caches}
        self._has_draft = header.draft is not None
        self._own_tokens = header.own_tokens
        self._reports = header.reports
        self._nodes: list[Node] = []
        self._verdicts: dict[int, bool] = {}

    def add(self, event: Event) -> None:
        if not isinstance(self._previous, _MAY_FOLLOW[type(event)]):
            before = type(self._previous).__name__.lower() if self._previous else "header"
            raise ValueError(f"a “{type(event).__name__.lower()}” line cannot follow a “{before}” line")
        self._previous = event
        match event:
            case Prefilled():
                self._grow(event.model, event.fed, event.cache)
            case Drafted():
                self._drafted(event)
            case Verified():
                self._verified(event)
            case Judged():
                _require(event.node < len(self._nodes), "the judged token was never drafted")
                _require(event.node not in self._verdicts, "a token is judged twice")
                self._verdicts[event.node] = event.accepted
            case Committed():
                self._committed(event)
            case Rewound():
                self._rewound(event)

    def _drafted(self, event: Drafted) -> None:
        for node in event.nodes:
            _require(node.id == len(self._nodes), "the drafted tokens are out of order")
            _require(node.parent is None or node.parent < node.id, "a token comes before its parent")
            _check_position(node.position)
            self._nodes.append(node)
        if copied := event.copied:
            _require(copied.matched <= copied.source < self._text_length, "a guess is copied from nowhere")
        if self._has_draft and "draft" not in self._caches:
            _require(event.fed == event.cache == 0, "this draft keeps no cache")
        else:
            self._grow("draft", event.fed, event.cache)

    def _verified(self, event: Verified) -> None:
        _require(len(event.positions) == len(self._nodes) + 1, "the positions do not match the draft")
        for position in event.positions:
            if self._reports.probabilities:
                _require(position.target is not None, "a position lacks the target's numbers")
            _check_position(position)
        self._grow("target", event.fed, event.cache)

    def _committed(self, event: Committed) -> None:
        _require(all(self._verdicts.get(node) for node in event.path), "a kept token was never accepted")
        parents = [self._nodes[node].parent for node in event.path]
        _require(parents == [None, *event.path][:-1], "the kept tokens do not follow one another")
        kept = tuple(self._nodes[node].token for node in event.path)
        count = len(kept) if event.origin is None else len(kept) + 1
        _require(
            event.tokens[: len(kept)] == kept and len(event.tokens) == len(event.pieces) == count,
            "the committed tokens do not match the verdicts",
        )
        self._text_length += len(event.tokens)

    def _rewound(self, event: Rewound) -> None:
        for cut in event.cuts:
            if self._own_tokens and cut.model == "draft":
                continue
            _require(cut.after <= cut.before == self._caches.get(cut.model), "a cache length is wrong")
            self._caches[cut.model] = cut.after
        longest = max(self._caches.values(), default=0)
        _require(longest <= self._text_length, "a cache is longer than the text")
        self._nodes = []
        self._verdicts = {}

    def _grow(self, model: str, fed: int, length: int) -> None:
        if not self._reports.cache_lengths:
            _require(fed == length == 0, "a server's caches are not known")
            _require(model == "target" or self._has_draft, "the header names no draft")
            return
        _require(model in self._caches, "the header names no draft")
        if self._own_tokens and model == "draft":
            return
        _require(
            self._caches[model] + fed == length <= self._text_length + len(self._nodes),
            "a cache length is wrong",
        )
        self._caches[model] = length
