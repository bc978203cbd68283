"""The rules that decide which drafted tokens to keep. A new rule is one file and one entry here."""

from specviz.decoding.rules.base import Rule
from specviz.decoding.rules.match import Coupled, Greedy, Match
from specviz.decoding.rules.rejection import Rejection
from specviz.errors import SpecvizError
from specviz.trace.settings import Settings

RULES: dict[str, Rule] = {"rejection": Rejection(), "match": Match(), "coupled": Coupled()}


def rule_for(settings: Settings) -> Rule:
    if settings.rule not in RULES:
        raise SpecvizError(f"rule is {settings.rule}, but must be one of {', '.join(RULES)}.")
    rule = RULES[settings.rule]
    return Greedy() if settings.temperature == 0 and rule.info.lossless else rule
