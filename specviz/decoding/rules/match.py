"""Rules under which the target samples as if there were no draft."""

from collections.abc import Sequence

from specviz.decoding.randomness import Draws, Noise
from specviz.decoding.rules.base import Rule, Ruling, Verdict
from specviz.decoding.sampling import ROOT, Prediction
from specviz.decoding.tree import Tree
from specviz.trace.events import TokenEvidence
from specviz.trace.header import RuleInfo

_SAME_TEXT = "In float32, the text is the one that plain decoding writes with this seed."


class Match(Rule):
    """Keep x if it is the token that the target samples."""

    info = RuleInfo(title="Exact match", promise=_SAME_TEXT, lossless=True)
    one_path = True

    def draft_noise(self, draws: Draws, node: int) -> Noise:
        return draws.by_position("draft", node)

    def judge_tree(self, tree: Tree, target: Sequence[Prediction], draws: Draws) -> Ruling:
        verdicts: dict[int, Verdict] = {}
        node = ROOT
        while True:
            own = target[node + 1].sample(draws.target(tree.depth(node)))
            for guess in tree.children(node):
                verdicts[guess] = Verdict(own == tree[guess].token, TokenEvidence(target_token=own))
                if verdicts[guess].accepted:
                    node = guess
                    break
            else:
                return Ruling.on_tree(verdicts, own)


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
