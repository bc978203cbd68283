"""An adaptive length for any drafter."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from threading import Event as Flag

from specviz.decoding.drafters.base import Drafter
from specviz.decoding.randomness import Noise
from specviz.decoding.sampling import Prediction, Proposal, softmax


class Adaptive:
    """Ends the draft after a guess that is less sure than `floor`.

    That guess still goes to the target, since its pass has been paid for.
    """

    def __init__(self, drafter: Drafter, floor: float) -> None:
        self.model = drafter.model
        self._drafter, self._floor = drafter, floor

    def room(self, length: int) -> int | None:
        return self._drafter.room(length)

    def propose(
        self, text: Sequence[int], count: int, noise: Callable[[int], Noise], cancel: Flag
    ) -> Iterator[Proposal]:
        for proposal in self._drafter.propose(text, count, noise, cancel):
            sure = (
                _top_probability(proposal.prediction) if proposal.confidence is None else proposal.confidence
            )
            yield replace(proposal, confidence=sure)
            if sure < self._floor:
                return


def _top_probability(prediction: Prediction) -> float:
    """A greedy draft's q is one-hot, which would always be sure, so its softmax stands in."""
    return min(1.0, float((softmax(prediction.scores) if prediction.greedy else prediction.probs).max()))
