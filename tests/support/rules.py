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


def _never(target, guess):
    return False


def rejection_that(keeps=_never, rejects=_never, probs=None, residual=None, bonus=None, computes=False):
    """Rejection sampling on chains and trees, with some of its parts replaced. It calls itself lossless.

    `keeps` and `rejects` overrule the draw. They are given the target's prediction and the proposal.
    """
    probs = probs or (lambda prediction: prediction.probs)
    residual = residual or (lambda p, q: np.maximum(p - q, 0))
    bonus = bonus or (lambda rule, tree, node: node + 1)

    class Altered(Rule):
        info = RuleInfo(title="Altered", promise="The target's distribution.", lossless=True)

        def judge_tree(self, tree, target, draws):
            verdicts, node = {}, -1
            while tree.children(node):
                p = probs(target[node + 1])
                for child in tree.children(node):
                    guess, draw = tree[child], draws.by_node("accept", child).uniform()
                    q, x = guess.prediction.probs, guess.token
                    kept = draw * q[x] < p[x] if computes else draw < p[x] / q[x]
                    kept = (kept or keeps(target[node + 1], guess)) and not rejects(target[node + 1], guess)
                    verdicts[child] = Verdict(kept)
                    if kept:
                        node = child
                        break
                    left = residual(p, q)
                    p = left / left.sum() if left.any() else p
                else:
                    return Ruling.on_tree(verdicts, draws.by_node("residual", node).choose(p))
            last = target[bonus(self, tree, node)]
            return Ruling.on_tree(verdicts, last.sample(draws.target(tree.depth(node))))

    return Altered


class Backtracking(Rule):
    """Traversal verification (arXiv 2505.12398): when a whole subtree fails, its next sibling is tried."""

    info = RuleInfo(title="Backtracking", promise="The target's distribution.", lossless=True)

    def judge_tree(self, tree, target, draws):
        probs, chances, tried = {-1: target[0].probs}, {-1: 1.0}, set()
        node = -1
        while True:
            waiting = [child for child in tree.children(node) if child not in tried]
            if waiting:
                child = waiting[0]
                guess = tree[child]
                ratio = probs[node][guess.token] / guess.prediction.probs[guess.token]
                probs[child], chances[child] = target[child + 1].probs, min(1.0, chances[node] * ratio)
                node = child
            elif node == -1 or draws.by_node("accept", node).uniform() < chances[node]:
                break
            else:
                tried.add(node)
                failed, node = tree[node], tree[node].parent
                left = np.maximum(chances[node] * probs[node] - failed.prediction.probs, 0)
                if left.any():
                    probs[node] = left / left.sum()
                    chances[node] = left.sum() / (left.sum() + 1 - chances[node])
                else:
                    chances[node] = 0.0
        verdicts = {each: Verdict(True) for each in tree.path(node)}
        verdicts |= {child: Verdict(False) for child in tree.children(node)}
        return Ruling.on_tree(verdicts, draws.by_node("residual", node).choose(probs[node]))
