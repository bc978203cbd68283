"""What a rule is. Plugins build on `Rule`, `Ruling` and `Verdict`, so these may gain but never lose."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from specviz.decoding.randomness import Draws, Noise
from specviz.decoding.sampling import Prediction, Proposal
from specviz.trace.events import Evidence, NoteEvidence
from specviz.trace.header import RuleInfo
from specviz.trace.settings import Settings

_NO_REASON = NoteEvidence("")


@dataclass(frozen=True)
class Verdict:
    """Whether one guess is kept, and why."""

    accepted: bool
    evidence: Evidence = _NO_REASON

    def __post_init__(self) -> None:
        # Comparing numpy's numbers gives numpy's truth values, which a trace cannot hold.
        if type(self.accepted) is not bool:
            object.__setattr__(self, "accepted", bool(self.accepted))


@dataclass(frozen=True)
class Ruling:
    """Verdicts up to the first rejection, and the token that the target adds after the accepted ones."""

    verdicts: Sequence[Verdict]
    extra: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "verdicts", tuple(self.verdicts))
        object.__setattr__(self, "extra", operator.index(self.extra))

    @property
    def accepted(self) -> int:
        return sum(verdict.accepted for verdict in self.verdicts)


class Rule:
    """Decides which guesses to keep. A subclass sets `info` and writes `judge`."""

    info: ClassVar[RuleInfo]

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def draft_noise(self, draws: Draws, node: int) -> Noise:
        """The noise with which the draft samples its guess number `node`. By default it is its own."""
        return draws.by_node("draft", node)

    def judge(self, proposals: Sequence[Proposal], target: Sequence[Prediction], draws: Draws) -> Ruling:
        """Decide a round. `target` has one prediction for each proposal, and one for the bonus."""
        raise NotImplementedError(f"{type(self).__name__} has no judge method")


def check_ruling(ruling: object, guesses: int, width: int) -> Ruling:
    """Return the ruling if a round of so many guesses could end in it, or raise ValueError."""
    if not isinstance(ruling, Ruling):
        raise ValueError(f"judge must return a Ruling, not {type(ruling).__name__}")
    kept = 0
    for verdict in ruling.verdicts:
        if not (isinstance(verdict, Verdict) and isinstance(verdict.evidence, Evidence)):
            raise ValueError(
                "each verdict must be Verdict(accepted) or Verdict(accepted, NoteEvidence(text))"
            )
        if isinstance(verdict.evidence, NoteEvidence) and not isinstance(verdict.evidence.text, str):
            raise ValueError("a NoteEvidence must hold a string")
        kept += verdict.accepted
    count = len(ruling.verdicts)
    if count > guesses or count != min(kept + 1, guesses) or (kept < count and ruling.verdicts[-1].accepted):
        raise ValueError("a Ruling needs one verdict for each guess up to the first rejection, and no more")
    if not 0 <= ruling.extra < width:
        raise ValueError(f"the extra token is {ruling.extra}, but ids run from 0 to {width - 1}")
    return ruling
