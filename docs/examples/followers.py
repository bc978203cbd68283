"""A tree: after each token, the few that have followed it most often so far."""

from collections import Counter
from itertools import pairwise

import specviz


@specviz.register("followers")
class Followers(specviz.Drafter):
    title = "a tree of common pairs"
    width = specviz.Parameter(2, "Guesses after each token")

    def guess_tree(self, tokens, depth):
        pairs = Counter(pairwise(tokens)).most_common()
        branches = [[tokens[-1]]]
        for _ in range(min(depth, 3)):
            grown = []
            for branch in branches:
                followers = [after for (before, after), _ in pairs if before == branch[-1]]
                grown += [[*branch, token] for token in followers[: self.width]] or [branch]
            branches = grown
        return [branch[1:] for branch in branches]
