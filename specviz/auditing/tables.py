"""The audit's own cases, in which p and q depend on the token before.

While one p and one q hold everywhere, a rule that reads the wrong position's looks right. The
ordinary cases catch that. The edge cases add zeros, ties, sampling options and greedy decoding.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from specviz.auditing.case import Case, Rows, auditable_rules, token_labels
from specviz.decoding.rules import as_run
from specviz.trace.settings import checked
from specviz.trace.shapes import Shape, parse_shape

# Each is a target and a draft. No two rows are alike, and each has a token that the draft overrates and one
# that it underrates.
_THREE_TOKENS = (
    ((0.6, 0.3, 0.1), (0.1, 0.2, 0.7), (0.15, 0.75, 0.1)),
    ((0.25, 0.2, 0.55), (0.35, 0.55, 0.1), (0.7, 0.25, 0.05)),
)
_TWO_TOKENS = (((0.25, 0.75), (0.85, 0.15)), ((0.45, 0.55), (0.65, 0.35)))
"""This is for larger k. Its draft is good enough for a round to reach its last guesses often."""
_MOST_K_WITH_THREE_TOKENS = 3
_MOST_K = 8
_FIRST_K = 3
_MORE_KS = (1, 2, 5)
_MORE_TREES = ("3", "2,2", "1,2,1", "auto:4")
_EDGE_K = 3
_EDGE_TREES = ("2,2", "3", "auto:4")


def table_cases(own: Case, *, few: bool) -> list[Case]:
    """Returns the audit's cases for the rule of the user's `own`. Ask for `few` if it has to be sampled."""
    shape = parse_shape(own.settings.tree)
    ordinary = _tree_cases(own, shape, few) if shape else _chain_cases(own, few)
    return ordinary + _edge_cases(own, few)


def _chain_cases(own: Case, few: bool) -> list[Case]:
    ks = {_FIRST_K, min(own.k, _MOST_K)}
    if not few:
        ks.update(_MORE_KS)
    own_first = sorted(ks, key=lambda k: (k != own.k, k))
    return [_ordinary_case(own, k) for k in own_first]


def _tree_cases(own: Case, shape: Shape, few: bool) -> list[Case]:
    own_tree = ",".join(map(str, shape.widths[:_MOST_K_WITH_THREE_TOKENS])) if shape.widths else str(shape)
    trees = [own_tree] if few else [own_tree, *_MORE_TREES]
    k = min(own.k, _MOST_K_WITH_THREE_TOKENS)
    return [_ordinary_case(own, k, tree) for tree in dict.fromkeys(trees)]


def _ordinary_case(own: Case, k: int, tree: str = "") -> Case:
    target, draft = _THREE_TOKENS if k <= _MOST_K_WITH_THREE_TOKENS else _TWO_TOKENS
    settings = checked(replace(own.settings, k=k, tree=tree))
    rule = auditable_rules()[settings.rule]
    labels = token_labels(len(target))
    return Case(rule, settings, target, draft, labels, name="a p and q that change with the text")


@dataclass(frozen=True)
class _Edge:
    """A table for what real runs meet, and ordinary numbers do not. Its fields are those of `Case`."""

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


def _greedy(name: str, row: int, wrong: tuple[float, ...]) -> _Edge:
    """Makes a greedy case in which the draft is right except in one row."""
    draft = list(_RIGHT)
    draft[row] = wrong
    return _Edge(f"greedy decoding, where {name}", _CYCLE, tuple(draft), _GREEDY)


# The audit names the first that fails, so those with a single cause come first.
_EDGES = (
    _Edge("zeros in p", ((0.6, 0.4, 0), (0, 0.3, 0.7), (0, 1, 0)), _DRAFT),
    _Edge("zeros in q", _TARGET, ((0, 0.7, 0.3), (0.6, 0, 0.4), (1, 0, 0))),
    _Edge(
        "zeros in both p and q",
        ((0.4, 0.6, 0), (0, 0.3, 0.7), (1, 0, 0)),
        ((0.7, 0.3, 0), (0.5, 0.5, 0), (0, 0.4, 0.6)),
    ),
    _Edge(
        "ties within and between p and q",
        ((0.4, 0.4, 0.2), (0.25, 0.25, 0.5), (0.5, 0.25, 0.25)),
        ((0.2, 0.4, 0.4), (0.25, 0.25, 0.5), (0.25, 0.5, 0.25)),
    ),
    _Edge("a draft that guesses fewer than k, or nothing", _TARGET, _DRAFT, depths=(1, 0, 2)),
    _Edge("a temperature below 1", _TARGET, _DRAFT, {"temperature": 0.6}),
    _Edge(
        "a draft at a temperature of its own", _TARGET, _DRAFT, {"temperature": 1.5, "draft_temperature": 0.7}
    ),
    _Edge("top-k", _TARGET, _DRAFT, {"top_k": 2}),
    _Edge("top-p", _TARGET, _DRAFT, {"top_p": 0.75}),
    _Edge("min-p", _TARGET, _DRAFT, {"min_p": 0.5}),
    _greedy("the first guess is wrong", 0, (0.05, 0.35, 0.5, 0.1)),
    _greedy("the second guess is wrong", 1, (0.15, 0.05, 0.38, 0.42)),
    _greedy("the third guess is wrong", 2, (0.6, 0.2, 0.05, 0.15)),
    _greedy("the right token is the draft's last choice", 0, (0.5, 0.05, 0.3, 0.15)),
    _Edge("greedy decoding, where every guess is right", _CYCLE, _RIGHT, _GREEDY),
    _Edge(
        "greedy decoding, where two tokens tie for the best",
        ((0.2, 0.4, 0.4), (0.4, 0.2, 0.4), (0.4, 0.4, 0.2)),
        ((0.2, 0.5, 0.3), (0.3, 0.1, 0.6), (0.4, 0.4, 0.2)),
        _GREEDY,
    ),
    _Edge("a draft that is certain of each guess, as lookup is", _TARGET, _DRAFT, {"draft_temperature": 0}),
    _Edge("a greedy target and a draft that samples", _TARGET, _DRAFT, _GREEDY | {"draft_temperature": 1}),
)


def _edge_cases(own: Case, few: bool) -> list[Case]:
    trees = _EDGE_TREES if own.settings.tree else ("",)
    if few:
        trees = trees[:1]
    return [_edge_case(own, edge, tree) for edge in _EDGES for tree in trees]


def _edge_case(own: Case, edge: _Edge, tree: str) -> Case:
    settings = checked(replace(own.settings, k=_EDGE_K, tree=tree, **edge.options))
    return Case(
        rule=as_run(auditable_rules()[settings.rule], settings),
        settings=settings,
        target_model=edge.target_model,
        draft_model=edge.draft_model,
        labels=token_labels(len(edge.target_model)),
        name=edge.name,
        depths=edge.depths,
        is_edge=True,
    )
