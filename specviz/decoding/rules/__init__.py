"""The rules that decide which drafted tokens to keep. A new rule is one file and one entry here."""

from specviz.decoding.rules.base import Rule
from specviz.decoding.rules.block import Block
from specviz.decoding.rules.lossy import Threshold, TopN
from specviz.decoding.rules.match import Coupled, Greedy, Match
from specviz.decoding.rules.rejection import Rejection
from specviz.errors import SpecvizError
from specviz.trace.settings import Settings

RULES: dict[str, type[Rule]] = {
    "rejection": Rejection,
    "match": Match,
    "coupled": Coupled,
    "block": Block,
    "top-n": TopN,
    "threshold": Threshold,
}

# Only these are known to come down to greedy matching. Another rule's label is just a claim.
_GREEDY_AT_ZERO = (Rejection, Match, Coupled, Block)


def rule_for(settings: Settings) -> Rule:
    if settings.rule not in RULES:
        raise SpecvizError(f"rule is {settings.rule}, but must be one of {', '.join(RULES)}.")
    return as_run(RULES[settings.rule], settings)(settings)


def as_run(rule: type[Rule], settings: Settings) -> type[Rule]:
    """The class that judges when this rule is chosen with these settings."""
    return Greedy if settings.temperature == 0 and rule in _GREEDY_AT_ZERO else rule
