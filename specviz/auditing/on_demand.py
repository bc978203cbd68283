"""A tree that is drafted only where the rule looks.

Noise is keyed, so a branch is the same whenever it is drafted. One that the rule never visits would only
multiply the ways for the audit to follow.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import overload

from specviz.decoding.sampling import ROOT, Prediction, Proposal
from specviz.decoding.tree import Tree


class DraftedOnDemand(Tree):
    def __init__(self, guess: Callable[[Tree, int], None]) -> None:
        """`guess` adds a node's children to the tree."""
        super().__init__(branching=True)
        self._guess = guess
        self._grown: set[int] = set()

    def children(self, node: int) -> Sequence[int]:
        if node not in self._grown:
            self._reach(node)
            self._grown.add(node)
            self._guess(self, node)
        return super().children(node)

    def path(self, node: int) -> tuple[int, ...]:
        self._reach(node)
        return super().path(node)

    def depth(self, node: int) -> int:
        return len(self.path(node))

    def __getitem__(self, node: int) -> Proposal:
        if node < 0:
            return super().__getitem__(len(self) + node)
        self._reach(node)
        return super().__getitem__(node)

    def __len__(self) -> int:
        """Drafts the whole tree, since only then is its size known."""
        node = ROOT
        while node < super().__len__():
            self.children(node)
            node += 1
        return node

    def __iter__(self) -> Iterator[Proposal]:
        return (self[node] for node in range(len(self)))

    def _reach(self, node: int) -> None:
        """Drafts until there is such a node, since a rule may name one without asking for children."""
        parent = ROOT
        while parent < super().__len__() <= node:
            self.children(parent)
            parent += 1


class PredictedOnDemand(Sequence[Prediction]):
    """The target's predictions for such a tree: one for the text, then one for each node."""

    def __init__(self, tree: DraftedOnDemand, predict: Callable[[int], Prediction]) -> None:
        self._tree = tree
        self._predict = predict

    def __len__(self) -> int:
        return len(self._tree) + 1

    @overload
    def __getitem__(self, index: int) -> Prediction: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Prediction]: ...

    def __getitem__(self, index: int | slice) -> Prediction | Sequence[Prediction]:
        if isinstance(index, slice) or index < 0:
            return list(self)[index]
        return self._predict(index - 1)
