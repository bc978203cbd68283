"""Tables for what real runs meet, and a p and q of ordinary numbers do not: zeros, ties, greedy decoding."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from specviz.auditing.case import Rows


@dataclass(frozen=True)
class Edge:
    """The fields are those of `Case`. In each model, row i holds after token i."""

    name: str
    target_model: Rows
    draft_model: Rows
    options: Mapping[str, float] = field(default_factory=dict)
    depths: tuple[int, ...] = ()


# No row has a tie. After A and after C, the draft's best token is the target's.
_TARGET = ((0.3, 0.55, 0.15), (0.2, 0.3, 0.5), (0.5, 0.1, 0.4))
_DRAFT = ((0.15, 0.45, 0.4), (0.45, 0.35, 0.2), (0.65, 0.2, 0.15))

# Greedily, the target writes A B C D A. Each runner-up is close behind.
_CYCLE = ((0.05, 0.45, 0.4, 0.1), (0.1, 0.05, 0.45, 0.4), (0.4, 0.1, 0.05, 0.45), (0.45, 0.4, 0.1, 0.05))
_RIGHT: Rows = ((0.05, 0.6, 0.25, 0.1), (0.3, 0.1, 0.4, 0.2), (0.2, 0.07, 0.03, 0.7), (0.5, 0.3, 0.15, 0.05))
"""A draft whose best token is always that of `_CYCLE`."""
_GREEDY = {"temperature": 0}


def _greedy(name: str, row: int, wrong: tuple[float, ...]) -> Edge:
    """The draft is right except in one row."""
    draft = list(_RIGHT)
    draft[row] = wrong
    return Edge(f"greedy decoding, where {name}", _CYCLE, tuple(draft), _GREEDY)


# The audit names the first that fails, so those with a single cause come first.
EDGES = (
    Edge("zeros in p", ((0.6, 0.4, 0), (0, 0.3, 0.7), (0, 1, 0)), _DRAFT),
    Edge("zeros in q", _TARGET, ((0, 0.7, 0.3), (0.6, 0, 0.4), (1, 0, 0))),
    Edge(
        "zeros in both p and q",
        ((0.4, 0.6, 0), (0, 0.3, 0.7), (1, 0, 0)),
        ((0.7, 0.3, 0), (0.5, 0.5, 0), (0, 0.4, 0.6)),
    ),
    Edge(
        "ties within and between p and q",
        ((0.4, 0.4, 0.2), (0.25, 0.25, 0.5), (0.5, 0.25, 0.25)),
        ((0.2, 0.4, 0.4), (0.25, 0.25, 0.5), (0.25, 0.5, 0.25)),
    ),
    Edge("a draft that guesses fewer than k, or nothing", _TARGET, _DRAFT, depths=(1, 0, 2)),
    Edge("a temperature below 1", _TARGET, _DRAFT, {"temperature": 0.6}),
    Edge(
        "a draft at a temperature of its own", _TARGET, _DRAFT, {"temperature": 1.5, "draft_temperature": 0.7}
    ),
    Edge("top-k", _TARGET, _DRAFT, {"top_k": 2}),
    Edge("top-p", _TARGET, _DRAFT, {"top_p": 0.75}),
    Edge("min-p", _TARGET, _DRAFT, {"min_p": 0.5}),
    _greedy("the first guess is wrong", 0, (0.05, 0.35, 0.5, 0.1)),
    _greedy("the second guess is wrong", 1, (0.15, 0.05, 0.38, 0.42)),
    _greedy("the third guess is wrong", 2, (0.6, 0.2, 0.05, 0.15)),
    _greedy("the right token is the draft's last choice", 0, (0.5, 0.05, 0.3, 0.15)),
    Edge("greedy decoding, where every guess is right", _CYCLE, _RIGHT, _GREEDY),
    Edge(
        "greedy decoding, where two tokens tie for the best",
        ((0.2, 0.4, 0.4), (0.4, 0.2, 0.4), (0.4, 0.4, 0.2)),
        ((0.2, 0.5, 0.3), (0.3, 0.1, 0.6), (0.4, 0.4, 0.2)),
        _GREEDY,
    ),
    Edge("a draft that is certain of each guess, as lookup is", _TARGET, _DRAFT, {"draft_temperature": 0}),
    Edge("a greedy target and a draft that samples", _TARGET, _DRAFT, _GREEDY | {"draft_temperature": 1}),
)
