"""One round of a rule's own code, with whatever draws the audit hands it."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event as Flag

from specviz.analysis.audit.case import Case
from specviz.decoding.randomness import Draws
from specviz.decoding.rules.base import Rule, check_ruling
from specviz.decoding.sampling import Proposal, Sampler
from specviz.decoding.tables import logs
from specviz.errors import Cancelled, SpecvizError, first_line

Tokens = tuple[int, ...]
_ON_A_TABLE = "That was on a table of the audit's own, not on your p and q."


class Rounds:
    def __init__(self, case: Case, cancel: Flag) -> None:
        self.case = case
        self._targets = [Sampler(case.settings, "target").predict(logs(p), ()) for p in case.targets]
        self._drafts = [Sampler(case.settings, "draft").predict(logs(q), ()) for q in case.drafts]
        self._proposals = [[Proposal(token, q) for token in range(case.width)] for q in self._drafts]
        self._cancel = cancel

    def new_rule(self) -> Rule:
        return self.case.rule(self.case.settings)

    def play(self, rule: Rule, draws: Draws, row: int = 0) -> Tokens:
        """Draft and judge as the loop does, from this row of the case. Returns the tokens committed."""
        if self._cancel.is_set():
            raise Cancelled
        case, guesses, proposals, target = self.case, [], [], [self._targets[row]]
        for node in range(case.k):
            guesses.append(self._drafts[row].sample(rule.draft_noise(draws, node)))
            proposals.append(self._proposals[row][guesses[-1]])
            row = case.row_after(guesses[-1])
            target.append(self._targets[row])
        ruling = rule.judge(proposals, target, draws)
        return (*guesses[: check_ruling(ruling, case.k, case.width).accepted], ruling.extra)

    def plain(self, draws: Draws, count: int) -> Tokens:
        """What the target alone writes with this noise."""
        tokens, row = [], 0
        for node in range(count):
            tokens.append(self._targets[row].sample(draws.target(node)))
            row = self.case.row_after(tokens[-1])
        return tuple(tokens)


@contextmanager
def blaming(case: Case) -> Iterator[None]:
    try:
        yield
    except Cancelled:
        raise
    except SpecvizError as error:
        if case.varies:
            raise SpecvizError(f"{error} {_ON_A_TABLE} {case.description}") from error
        raise
    except (Exception, SystemExit) as error:
        gist = f"{type(error).__name__}: {first_line(error)}"
        where = f" {_ON_A_TABLE} {case.description}" if case.varies else ""
        raise SpecvizError(f"The rule “{case.settings.rule}” failed in the audit ({gist}).{where}") from error
