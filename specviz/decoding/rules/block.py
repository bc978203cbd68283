"""Block verification (Sun et al., arXiv 2403.10444)."""

from collections.abc import Sequence

from specviz.decoding.randomness import ACCEPT, Draws
from specviz.decoding.rules.base import Ruling, Verdict
from specviz.decoding.rules.rejection import Rejection
from specviz.decoding.sampling import Prediction, Proposal, excess
from specviz.trace.events import BlockEvidence
from specviz.trace.header import RuleInfo


class Block(Rejection):
    """Give every prefix of the draft a draw of its own, and keep the longest whose draw succeeds."""

    info = RuleInfo(
        title="Block verification",
        promise="The text has exactly the target's own distribution, and on average a round keeps "
        "at least as many guesses as under rejection sampling.",
        lossless=True,
    )

    def judge(self, proposals: Sequence[Proposal], target: Sequence[Prediction], draws: Draws) -> Ruling:
        count = len(proposals)
        weights = self.weights(proposals, target)
        chances = weights[1:]
        for node in range(1, count):
            if 0 < (weight := weights[node]) < 1:
                spare = float(excess(weight * target[node].probs, proposals[node].prediction.probs).sum())
                chances[node - 1] = min(1.0, spare / (spare + (1 - weight)))
        drawn = [draws.by_node(ACCEPT, node).uniform() for node in range(count)]
        kept = next((node + 1 for node in reversed(range(count)) if drawn[node] < chances[node]), 0)

        verdicts = []
        for node in range(min(kept + 1, count)):
            longer = zip(chances[node + 1 :], drawn[node + 1 :], strict=True) if node == kept else ()
            evidence = BlockEvidence(
                weight=weights[node + 1],
                chance=chances[node],
                draw=drawn[node],
                kept=kept,
                longer=tuple(longer),
            )
            verdicts.append(Verdict(node < kept, evidence))
        if kept == count:
            return Ruling(verdicts, target[-1].sample(draws.target(count)))
        residual = self.residual(weights[kept] * target[kept].probs, proposals[kept].prediction.probs)
        return Ruling(verdicts, draws.by_node("residual", kept).choose(residual))

    def weights(self, proposals: Sequence[Proposal], target: Sequence[Prediction]) -> list[float]:
        weights = [1.0]
        for proposal, prediction in zip(proposals, target, strict=False):
            target_prob = float(prediction.probs[proposal.token])
            draft_prob = float(proposal.prediction.probs[proposal.token])
            weights.append(min(1.0, weights[-1] * target_prob / draft_prob))
        return weights
