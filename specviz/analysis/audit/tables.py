"""The audit's own cases, in which p and q depend on the token before.

While one p and one q hold everywhere, a rule that reads the wrong position's looks right.
"""

from msgspec.structs import replace

from specviz.analysis.audit.case import Case, auditable_rules
from specviz.trace.settings import checked
from specviz.trace.shapes import parse_shape

# Row i holds after token i. No two rows are alike, and each has a token that the draft overrates and one
# that it underrates. None holds a zero, which a rule may fairly divide by on the user's own p and q.
_WIDE = (
    ((0.6, 0.3, 0.1), (0.1, 0.2, 0.7), (0.15, 0.75, 0.1)),
    ((0.25, 0.2, 0.55), (0.35, 0.55, 0.1), (0.7, 0.25, 0.05)),
)
_NARROW = (((0.25, 0.75), (0.85, 0.15)), ((0.45, 0.55), (0.65, 0.35)))
"""For longer drafts. The draft is good enough here for a round to reach its last guesses often."""
_WIDE_UP_TO, _LONGEST = 3, 8
_TREES = ("3", "2,2", "1,2,1", "auto:4")


def table_cases(own: Case, *, few: bool) -> list[Case]:
    """The same rule at several k, whichever the user chose. `few` is for a rule that has to be sampled."""
    if shape := parse_shape(own.settings.tree):
        trees = [",".join(map(str, shape.widths[:_WIDE_UP_TO])) or str(shape), *(() if few else _TREES)]
        return [_table(own, min(own.k, _WIDE_UP_TO), tree) for tree in dict.fromkeys(trees)]
    lengths = {3, min(own.k, _LONGEST), *(() if few else (1, 2, 5))}
    return [_table(own, k) for k in sorted(lengths, key=lambda k: (k != own.k, k))]


def _table(own: Case, k: int, tree: str = "") -> Case:
    targets, drafts = _WIDE if k <= _WIDE_UP_TO else _NARROW
    rule = auditable_rules()[own.settings.rule]
    return Case(
        rule, checked(replace(own.settings, k=k, tree=tree)), targets, drafts, tuple("ABC"[: len(targets)])
    )
