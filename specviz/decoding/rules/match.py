"""Rules under which the target samples as if there were no draft."""

from collections.abc import Sequence

from specviz.decoding.randomness import Draws, Noise
from specviz.decoding.rules.base import Rule, Ruling, Verdict
from specviz.decoding.sampling import Prediction, Proposal
from specviz.trace.events import TokenEvidence
from specviz.trace.header import RuleInfo

_SAME_TEXT = "In float32, the text is the one that plain decoding writes with this seed."


class Match(Rule):
    """Keep x if it is the token that the target samples."""

    info = RuleInfo(title="Exact match", promise=_SAME_TEXT, lossless=True)

    def draft_noise(self, draws: Draws, node: int) -> Noise:
        return draws.by_position("draft", node)

    def judge(self, proposals: Sequence[Proposal], target: Sequence[Prediction], draws: Draws) -> Ruling:
        verdicts = []
        for node, proposal in enumerate(proposals):
            own = target[node].sample(draws.target(node))
            verdicts.append(Verdict(own == proposal.token, TokenEvidence(target_token=own)))
            if own != proposal.token:
                return Ruling(verdicts, own)
        return Ruling(verdicts, target[-1].sample(draws.target(len(proposals))))


class Coupled(Match):
    """`match`, but the draft samples with the target's noise, so the two agree more often."""

    info = RuleInfo(title="Coupled noise", promise=_SAME_TEXT, lossless=True)

    def draft_noise(self, draws: Draws, node: int) -> Noise:
        return draws.target(node)


class Greedy(Match):
    """What every lossless rule comes down to at temperature 0."""

    info = RuleInfo(
        title="Greedy match", promise="In float32, the text is the target's own greedy text.", lossless=True
    )
