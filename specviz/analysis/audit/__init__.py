"""Measures whether a rule keeps the target's distribution, by running its own code on a small vocabulary."""

from threading import Event as Flag

from specviz.analysis.audit.branches import NotEnumerable
from specviz.analysis.audit.case import Case, auditable_rules
from specviz.analysis.audit.exact import enumerated
from specviz.analysis.audit.findings import Findings
from specviz.analysis.audit.rounds import Rounds, blaming
from specviz.analysis.audit.sampling import sample_tokens, sampled

__all__ = ["Case", "Findings", "audit", "auditable_rules", "sample_tokens"]


def audit(case: Case, cancel: Flag | None = None) -> Findings:
    """Follow every branch of the rule, or sample where that cannot be done. Raises `SpecvizError`."""
    with blaming(case):
        rounds = Rounds(case, cancel or Flag())
        try:
            return enumerated(rounds)
        except NotEnumerable as reason:
            return sampled(rounds, str(reason))
