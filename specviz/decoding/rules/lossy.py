"""Rules that keep near misses, and so change what the target would have written."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from specviz.decoding.interfaces import Floats
from specviz.decoding.randomness import Draws
from specviz.decoding.rules.base import Rule, Ruling, Verdict
from specviz.decoding.sampling import Prediction, Proposal, softmax
from specviz.trace.events import Evidence, RankEvidence, ThresholdEvidence
from specviz.trace.header import RuleInfo

_CHANGED = "so the text no longer has the target's distribution."


class Lenient(Rule):
    """Keep x if the target finds it good enough; otherwise sample p."""

    def good_enough(self, probs: Floats) -> NDArray[np.bool_]:
        """For every token, whether it would be kept."""
        raise NotImplementedError

    def evidence(self, probs: Floats, token: int) -> Evidence:
        raise NotImplementedError

    def judge(self, proposals: Sequence[Proposal], target: Sequence[Prediction], draws: Draws) -> Ruling:
        verdicts = []
        for node, proposal in enumerate(proposals):
            probs = _judged_on(target[node])
            accepted = bool(self.good_enough(probs)[proposal.token])
            verdicts.append(Verdict(accepted, self.evidence(probs, proposal.token)))
            if not accepted:
                return Ruling(verdicts, target[node].sample(draws.target(node)))
        return Ruling(verdicts, target[-1].sample(draws.target(len(proposals))))

    def emitted(self, target: Prediction, draft: Prediction) -> Floats:
        """The distribution of the token that the rule writes here, over all that the draft may guess."""
        kept = np.where(self.good_enough(_judged_on(target)), draft.probs, 0.0)
        emitted: Floats = kept + max(0.0, 1 - float(kept.sum())) * target.probs
        return emitted


def _judged_on(target: Prediction) -> Floats:
    # At temperature 0, p is one-hot and has no runners-up, so the softmax of the scores stands in.
    return softmax(target.scores) if target.greedy else target.probs


class TopN(Lenient):
    info = RuleInfo(
        title="Top-n",
        promise=f"Any guess among the target's few likeliest tokens is kept, {_CHANGED}",
        lossless=False,
    )

    def good_enough(self, probs: Floats) -> NDArray[np.bool_]:
        count = min(self.settings.accept_top, len(probs))
        floor = np.partition(probs, -count)[-count]
        good: NDArray[np.bool_] = probs > floor
        if floor > 0:
            # A tie goes to the lower id, as it does in greedy decoding.
            good[np.flatnonzero(probs == floor)[: count - np.count_nonzero(good)]] = True
        return good

    def evidence(self, probs: Floats, token: int) -> Evidence:
        own = probs[token]
        ahead = np.count_nonzero(probs > own) + np.count_nonzero(probs[:token] == own)
        top = min(self.settings.accept_top, len(probs))
        return RankEvidence(target_prob=float(own), rank=int(ahead) + 1, top=top)


class Threshold(Lenient):
    info = RuleInfo(
        title="Threshold",
        promise=f"Any guess that is likely enough beside the target's best token is kept, {_CHANGED}",
        lossless=False,
    )

    def good_enough(self, probs: Floats) -> NDArray[np.bool_]:
        # The slack keeps a token that is exactly on the line, whichever way the softmax rounded it.
        return probs >= self.settings.accept_threshold * float(probs.max()) * (1 - 1e-12)

    def evidence(self, probs: Floats, token: int) -> Evidence:
        return ThresholdEvidence(
            target_prob=float(probs[token]),
            best_prob=float(probs.max()),
            share=self.settings.accept_threshold,
        )
