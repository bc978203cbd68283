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


class Rounds:
    def __init__(self, case: Case, cancel: Flag) -> None:
        self.case = case
        self.target = Sampler(case.settings, "target").predict(logs(case.p), ())
        self._draft = Sampler(case.settings, "draft").predict(logs(case.q), ())
        self._proposals = [Proposal(token, self._draft) for token in range(case.width)]
        self._cancel = cancel

    def new_rule(self) -> Rule:
        return self.case.rule(self.case.settings)

    def play(self, rule: Rule, draws: Draws) -> Tokens:
        """Draft and judge as the loop does, and return the tokens that the round commits."""
        if self._cancel.is_set():
            raise Cancelled
        k = self.case.k
        guesses = [self._draft.sample(rule.draft_noise(draws, node)) for node in range(k)]
        ruling = rule.judge([self._proposals[guess] for guess in guesses], [self.target] * (k + 1), draws)
        return (*guesses[: check_ruling(ruling, k, self.case.width).accepted], ruling.extra)


@contextmanager
def blaming(case: Case) -> Iterator[None]:
    try:
        yield
    except SpecvizError:
        raise
    except (Exception, SystemExit) as error:
        gist = f"{type(error).__name__}: {first_line(error)}"
        raise SpecvizError(f"The rule “{case.settings.rule}” failed in the audit ({gist}).") from error
