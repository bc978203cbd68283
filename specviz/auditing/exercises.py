"""Two classic mistakes, to be caught by the audit. Like real mistakes, they call themselves lossless."""

from dataclasses import dataclass

from specviz.decoding.interfaces import Floats
from specviz.decoding.randomness import Draws, Noise, highest
from specviz.decoding.rules.base import Rule
from specviz.decoding.rules.rejection import Rejection
from specviz.trace.header import RuleInfo


class ResampleFromP(Rejection):
    info = RuleInfo(
        title="Exercise: resample from p",
        promise="Rejection sampling, but after a rejection the token is drawn from p, not from the residual.",
        lossless=True,
    )

    def residual(self, target_probs: Floats, draft_probs: Floats) -> Floats:
        return target_probs


@dataclass(frozen=True)
class _NoNoise(Noise):
    def choose(self, weights: Floats) -> int:
        return int(weights.argmax())

    def choose_several(self, weights: Floats, count: int) -> list[int]:
        return [token for token in highest(weights, count) if weights[token]]


class SoftQ(Rejection):
    info = RuleInfo(
        title="Exercise: greedy draft, soft q",
        promise="Rejection sampling, but the draft always guesses its top token and is judged against q.",
        lossless=True,
    )

    def draft_noise(self, draws: Draws, node: int) -> Noise:
        return _NoNoise(0, "draft", ())


EXERCISES: dict[str, type[Rule]] = {"resample-p": ResampleFromP, "soft-q": SoftQ}

EXPLANATIONS: dict[type[Rule], str] = {
    ResampleFromP: "Acceptance has already given each token min(p, q). A correction must supply only what is "
    "still missing, max(0, p − q); drawing from p pays some tokens twice.",
    SoftQ: "The ratio p / q must use the q that the guess was really drawn from. A greedy draft's q is 1 on "
    "its top token, so the soft q keeps that token too often.",
}
