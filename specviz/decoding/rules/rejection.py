"""Rejection sampling (Leviathan et al., arXiv 2211.17192)."""

from collections.abc import Sequence

from specviz.decoding.interfaces import Floats
from specviz.decoding.randomness import ACCEPT, Draws
from specviz.decoding.rules.base import Rule, Ruling, Verdict
from specviz.decoding.sampling import Prediction, Proposal, excess
from specviz.trace.events import RatioEvidence
from specviz.trace.header import RuleInfo


class Rejection(Rule):
    """Keep x with chance min(1, p(x) / q(x)); otherwise draw from the residual."""

    info = RuleInfo(
        title="Rejection sampling",
        promise="The text has exactly the target's own distribution.",
        lossless=True,
    )

    def judge(self, proposals: Sequence[Proposal], target: Sequence[Prediction], draws: Draws) -> Ruling:
        verdicts = []
        for node, proposal in enumerate(proposals):
            target_probs, draft_probs = target[node].probs, proposal.prediction.probs
            evidence = RatioEvidence(
                target_prob=float(target_probs[proposal.token]),
                draft_prob=float(draft_probs[proposal.token]),
                draw=draws.by_node(ACCEPT, node).uniform(),
            )
            accepted = evidence.draw < evidence.target_prob / evidence.draft_prob
            verdicts.append(Verdict(accepted, evidence))
            if not accepted:
                weights = self.residual(target_probs, draft_probs)
                return Ruling(verdicts, draws.by_node("residual", node).choose(weights))
        return Ruling(verdicts, target[-1].sample(draws.target(len(proposals))))

    def weights(self, proposals: Sequence[Proposal], target: Sequence[Prediction]) -> list[float]:
        """For each prefix, the w in its residual max(0, w·p − q)."""
        return [1.0] * len(target)

    def residual(self, target_probs: Floats, draft_probs: Floats) -> Floats:
        weights = excess(target_probs, draft_probs)
        # Rounding can reject a token when p and q are equal, and then nothing is left over.
        return weights if weights.any() else target_probs
