"""Measures whether a rule keeps the target's distribution, by running its own code on a small vocabulary.

Start with `audit`, below. A `Case` (`case.py`) is a rule with a p and a q: the user's, and then the audit's
own (`tables.py`). `rounds.py` plays one round of the rule. `exact.py` follows every way that the round's
draws can fall (`branches.py`), and `sampling.py` takes over where that cannot be done. Both give `Findings`.
"""

import threading
from dataclasses import replace

from specviz.auditing.branches import NotEnumerable
from specviz.auditing.case import Case, auditable_rules
from specviz.auditing.exact import enumerated
from specviz.auditing.findings import Findings, TableError
from specviz.auditing.rounds import RoundPlayer, blaming
from specviz.auditing.sampling import sample_tokens, sampled
from specviz.auditing.tables import table_cases
from specviz.errors import Cancelled, SpecvizError

__all__ = ["Case", "Findings", "audit", "auditable_rules", "sample_tokens"]


def audit(case: Case, cancel: threading.Event | None = None) -> Findings:
    """Measures the user's case, and then the audit's own tables until one shows a loss."""
    cancel = cancel or threading.Event()
    findings = measure(case, cancel)
    for table in table_cases(case, few=not findings.exact):
        if not findings.lossless:
            break
        try:
            findings = replace(findings, tables=(*findings.tables, measure(table, cancel)))
        except SpecvizError as error:
            # A rule may be meant for sampling without filters only, and then still deserves its figures.
            if isinstance(error, Cancelled) or not table.is_edge:
                raise
            findings = replace(findings, errors=(*findings.errors, TableError(table.name, str(error))))
    return findings


def measure(case: Case, cancel: threading.Event) -> Findings:
    """Measures one case. It follows every branch of the rule, or samples where that cannot be done."""
    with blaming(case):
        rounds = RoundPlayer(case, cancel)
        try:
            return enumerated(rounds)
        except NotEnumerable as reason:
            return sampled(rounds, str(reason))
