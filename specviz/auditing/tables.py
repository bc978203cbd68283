"""The audit's own cases, in which p and q depend on the token before.

While one p and one q hold everywhere, a rule that reads the wrong position's looks right.
"""

from string import ascii_uppercase

from msgspec.structs import replace

from specviz.auditing.case import Case, Rows, auditable_rules
from specviz.auditing.edges import EDGES, Edge
from specviz.decoding.rules import as_run
from specviz.trace.settings import checked
from specviz.trace.shapes import parse_shape

# Row i holds after token i. No two rows are alike, and each has a token that the draft overrates and one
# that it underrates. Zeros, ties and sampling options are left to `EDGES`.
_WIDE = (
    ((0.6, 0.3, 0.1), (0.1, 0.2, 0.7), (0.15, 0.75, 0.1)),
    ((0.25, 0.2, 0.55), (0.35, 0.55, 0.1), (0.7, 0.25, 0.05)),
)
_NARROW = (((0.25, 0.75), (0.85, 0.15)), ((0.45, 0.55), (0.65, 0.35)))
"""For longer drafts. The draft is good enough here for a round to reach its last guesses often."""
_WIDE_UP_TO, _LONGEST = 3, 8
_TREES = ("3", "2,2", "1,2,1", "auto:4")
_EDGE_K = 3
_EDGE_TREES = ("2,2", "3", "auto:4")


def table_cases(own: Case, *, few: bool) -> list[Case]:
    """The same rule in other cases, whatever the user chose. `few` is for a rule that has to be sampled."""
    return [*_ordinary_cases(own, few), *_edge_cases(own, few)]


def _ordinary_cases(own: Case, few: bool) -> list[Case]:
    if shape := parse_shape(own.settings.tree):
        trees = [",".join(map(str, shape.widths[:_WIDE_UP_TO])) or str(shape), *(() if few else _TREES)]
        return [_ordinary(own, min(own.k, _WIDE_UP_TO), tree) for tree in dict.fromkeys(trees)]
    lengths = {3, min(own.k, _LONGEST), *(() if few else (1, 2, 5))}
    return [_ordinary(own, k) for k in sorted(lengths, key=lambda k: (k != own.k, k))]


def _ordinary(own: Case, k: int, tree: str = "") -> Case:
    target, draft = _WIDE if k <= _WIDE_UP_TO else _NARROW
    settings = checked(replace(own.settings, k=k, tree=tree))
    rule = auditable_rules()[settings.rule]
    return Case(rule, settings, target, draft, _labels(target), "a p and q that change with the text")


def _edge_cases(own: Case, few: bool) -> list[Case]:
    trees = _EDGE_TREES if own.settings.tree else ("",)
    if few:
        trees = trees[:1]
    return [_edge(own, edge, tree) for edge in EDGES for tree in trees]


def _edge(own: Case, edge: Edge, tree: str) -> Case:
    settings = checked(replace(own.settings, k=_EDGE_K, tree=tree, **edge.options))
    return Case(
        as_run(auditable_rules()[settings.rule], settings),
        settings,
        edge.target_model,
        edge.draft_model,
        _labels(edge.target_model),
        edge.name,
        edge.depths,
        edge=True,
    )


def _labels(rows: Rows) -> tuple[str, ...]:
    return tuple(ascii_uppercase[: len(rows)])
