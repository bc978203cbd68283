"""Rejection sampling (Leviathan et al., arXiv 2211.17192)."""

from collections.abc import Sequence

from specviz.decoding.interfaces import Floats
from specviz.decoding.randomness import ACCEPT, Draws
from specviz.decoding.rules.base import Rule, Ruling, Verdict
from specviz.decoding.sampling import ROOT, Prediction, Proposal, excess, normalised
from specviz.decoding.tree import Tree
from specviz.trace.events import RatioEvidence
from specviz.trace.header import RuleInfo


class Rejection(Rule):
    """Keep x with chance min(1, p(x) / q(x)); otherwise draw from the residual."""

    info = RuleInfo(
        title="Rejection sampling",
        promise="The text has exactly the target's own distribution.",
        lossless=True,
    )
    one_path = True

    def judge_tree(self, tree: Tree, target: Sequence[Prediction], draws: Draws) -> Ruling:
        """A guess that has siblings before it is held against what they left of p (arXiv 2402.12374)."""
        verdicts: dict[int, Verdict] = {}
        node = ROOT
        while guesses := tree.children(node):
            target_probs = target[node + 1].probs
            for guess in guesses:
                token, draft_probs = tree[guess].token, tree[guess].prediction.probs
                evidence = RatioEvidence(
                    target_prob=float(target_probs[token]),
                    draft_prob=float(draft_probs[token]),
                    draw=draws.by_node(ACCEPT, guess).uniform(),
                )
                verdicts[guess] = Verdict(
                    evidence.draw < evidence.target_prob / evidence.draft_prob, evidence
                )
                if verdicts[guess].accepted:
                    node = guess
                    break
                target_probs = normalised(self.residual(target_probs, draft_probs))
            else:
                return Ruling.on_tree(
                    verdicts, draws.by_node("residual", tree.depth(node)).choose(target_probs)
                )
        return Ruling.on_tree(verdicts, target[node + 1].sample(draws.target(tree.depth(node))))

    def weights(self, proposals: Sequence[Proposal], target: Sequence[Prediction]) -> list[float]:
        """For each prefix, the w in its residual max(0, w·p − q)."""
        return [1.0] * len(target)

    def residual(self, target_probs: Floats, draft_probs: Floats) -> Floats:
        weights = excess(target_probs, draft_probs)
        # Rounding can reject a token when p and q are equal, and then nothing is left over.
        return weights if weights.any() else target_probs
