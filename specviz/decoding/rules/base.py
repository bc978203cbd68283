"""What a rule is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from specviz.decoding.randomness import Draws, Noise
from specviz.decoding.sampling import Prediction, Proposal
from specviz.trace.events import Evidence
from specviz.trace.header import RuleInfo


@dataclass(frozen=True)
class Verdict:
    accepted: bool
    evidence: Evidence


@dataclass(frozen=True)
class Ruling:
    """Verdicts up to the first rejection, and the token that the target adds after the accepted ones."""

    verdicts: Sequence[Verdict]
    extra: int

    @property
    def accepted(self) -> int:
        return sum(verdict.accepted for verdict in self.verdicts)


class Rule(Protocol):
    info: RuleInfo
    uses_residual: bool

    def draft_noise(self, draws: Draws, node: int) -> Noise:
        """The noise with which the draft samples its token number `node`."""

    def judge(self, proposals: Sequence[Proposal], target: Sequence[Prediction], draws: Draws) -> Ruling:
        """Decide a round. `target` has one prediction for each proposal, and one for the bonus."""
