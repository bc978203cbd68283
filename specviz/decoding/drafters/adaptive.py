"""An adaptive length for any drafter."""

from collections.abc import Iterator
from dataclasses import replace

from specviz.decoding.drafters.base import Ask, Guesses, Proposer, Wrapper
from specviz.decoding.sampling import Proposal


class Adaptive(Wrapper):
    """Ends the draft after a pass whose every guess is less sure than `floor`.

    Those guesses still go to the target, since their pass has been paid for.
    """

    def __init__(self, inner: Proposer, floor: float) -> None:
        super().__init__(inner)
        self._floor = floor

    def propose(self, ask: Ask) -> Iterator[Guesses]:
        for guesses in self.inner.propose(ask):
            sure = [confidence(proposal) for proposal in guesses.proposals]
            rated = [
                replace(guess, confidence=each) for guess, each in zip(guesses.proposals, sure, strict=True)
            ]
            yield replace(guesses, proposals=rated)
            if max(sure) < self._floor:
                return


def confidence(proposal: Proposal) -> float:
    if proposal.confidence is not None:
        return proposal.confidence
    return min(1.0, float(proposal.prediction.likelihoods.max()))
