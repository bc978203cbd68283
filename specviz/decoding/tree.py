"""A round's guesses. A chain is the tree in which each node has one child."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from specviz.decoding.randomness import Noise
from specviz.decoding.sampling import ROOT, Prediction, Proposal


class Tree:
    """Nodes count from 0, parents first. The text itself is the node -1."""

    def __init__(self, branching: bool = False) -> None:
        self.branching = branching
        """Whether its drafter may branch, even if it has not in this round."""
        self._proposals: list[Proposal] = []
        self._paths: dict[int, tuple[int, ...]] = {ROOT: ()}
        self._children: dict[int, list[int]] = {ROOT: []}

    @staticmethod
    def chain(proposals: Iterable[Proposal]) -> "Tree":
        tree = Tree()
        for parent, proposal in enumerate(proposals, ROOT):
            tree.add([proposal if proposal.parent == parent else replace(proposal, parent=parent)])
        return tree

    def add(self, proposals: Iterable[Proposal]) -> range:
        """Returns the new nodes."""
        start = len(self._proposals)
        for node, proposal in enumerate(proposals, start):
            self._proposals.append(proposal)
            self._paths[node] = (*self._paths[proposal.parent], node)
            self._children[node] = []
            self._children[proposal.parent].append(node)
        return range(start, len(self._proposals))

    def __len__(self) -> int:
        return len(self._proposals)

    def __iter__(self) -> Iterator[Proposal]:
        return iter(self._proposals)

    def __getitem__(self, node: int) -> Proposal:
        return self._proposals[node]

    def children(self, node: int) -> Sequence[int]:
        """A node's children, in the order in which they were drawn."""
        return tuple(self._children[node])

    def path(self, node: int) -> tuple[int, ...]:
        """The nodes from the text to this one."""
        return self._paths[node]

    def depth(self, node: int) -> int:
        return len(self._paths[node])

    def branch(self, node: int) -> tuple[int, ...]:
        """For each node on the path to this one, how many of its siblings were drawn before it."""
        return tuple(self._children[self._proposals[each].parent].index(each) for each in self._paths[node])

    def tokens(self, nodes: Iterable[int]) -> list[int]:
        return [self._proposals[node].token for node in nodes]


def siblings(prediction: Prediction, count: int, parent: int, noise: Noise) -> list[Proposal]:
    """Up to `count` different guesses at one place, each with the q that it really came from."""
    if count == 1:
        return [Proposal(prediction.sample(noise), prediction, parent=parent)]
    if prediction.greedy:
        return [Proposal(t, prediction.picking(t), parent=parent) for t in prediction.likeliest(count)]
    drawn = noise.choose_several(prediction.probs, count)
    return [Proposal(t, prediction.without(drawn[:rank]), parent=parent) for rank, t in enumerate(drawn)]


def by_depth(tree: Tree, nodes: Iterable[int] | None = None) -> list[list[Proposal]]:
    """Some of a tree's nodes, or all, as the levels of a new tree."""
    order = sorted(range(len(tree)) if nodes is None else nodes, key=lambda node: (tree.depth(node), node))
    numbers = {ROOT: ROOT} | {node: number for number, node in enumerate(order)}
    levels: dict[int, list[Proposal]] = {}
    for node in order:
        levels.setdefault(tree.depth(node), []).append(replace(tree[node], parent=numbers[tree[node].parent]))
    return list(levels.values())
