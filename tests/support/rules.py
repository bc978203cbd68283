import numpy as np

from specviz import Rule, RuleInfo, Ruling, Verdict


def _own(node):
    return node


def rejection_with(p=_own, q=_own, residual_p=None, residual_q=None, bonus=-1, stale=False, computes=False):
    """Rejection sampling that reads p and q where it is told to, and calls itself lossless."""

    class Misreading(Rule):
        info = RuleInfo(title="Misreading", promise="The target's distribution.", lossless=True)
        before = None

        def judge(self, proposals, target, draws):
            drafts = [proposal.prediction.probs for proposal in proposals]
            if stale:
                drafts, self.before = self.before or drafts, drafts
            verdicts = []
            for node, proposal in enumerate(proposals):
                ratio = target[p(node)].probs[proposal.token] / drafts[q(node)][proposal.token]
                draw = draws.by_node("accept", node).uniform()
                verdicts.append(Verdict(draw / ratio < 1 if computes else draw < ratio))
                if not verdicts[-1].accepted:
                    wanted = target[(residual_p or p)(node)].probs
                    missing = np.maximum(wanted - drafts[(residual_q or q)(node)], 0)
                    return Ruling(verdicts, draws.by_node("residual", node).choose(missing))
            return Ruling(verdicts, target[bonus].sample(draws.target(len(proposals))))

    return Misreading
