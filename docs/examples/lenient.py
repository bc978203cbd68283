"""Rejection sampling that doubles each guess's chance. The audit shows what that costs."""

import numpy as np

import specviz


@specviz.register("lenient")
class Lenient(specviz.Rule):
    info = specviz.RuleInfo(title="Lenient rejection", promise="Leans towards the draft.", lossless=False)

    def judge(self, proposals, target, draws):
        verdicts = []
        for i, proposal in enumerate(proposals):
            p, q, guess = target[i].probs, proposal.prediction.probs, proposal.token
            chance = min(1.0, 2 * p[guess] / q[guess])
            kept = draws.by_node("accept", i).uniform() < chance
            verdicts.append(specviz.Verdict(kept, specviz.NoteEvidence(f"Its chance was {chance:.2f}.")))
            if not kept:
                residual = np.maximum(p - q, 0)
                return specviz.Ruling(verdicts, draws.by_node("residual", i).choose(residual))
        return specviz.Ruling(verdicts, target[-1].sample(draws.target(len(proposals))))
