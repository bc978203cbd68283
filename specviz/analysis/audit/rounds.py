"""One round of a rule's own code, with whatever draws the audit hands it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from threading import Event as Flag

from specviz.analysis.audit.case import Case
from specviz.decoding.drafters.base import Ask
from specviz.decoding.drafters.growing import Growing
from specviz.decoding.randomness import Draws
from specviz.decoding.rules.base import Rule, check_ruling, decide
from specviz.decoding.sampling import ROOT, Proposal, Sampler
from specviz.decoding.tables import TableModel, Words, logs, table_setup
from specviz.decoding.tree import Tree, siblings
from specviz.errors import Cancelled, SpecvizError, first_line
from specviz.trace.shapes import parse_shape

Tokens = tuple[int, ...]
_ON_A_TABLE = "That was on a table of the audit's own, not on your p and q."


class Rounds:
    def __init__(self, case: Case, cancel: Flag) -> None:
        self.case, self._shape = case, parse_shape(case.settings.tree)
        self._targets = [Sampler(case.settings, "target").predict(logs(p), ()) for p in case.targets]
        self._drafts = [Sampler(case.settings, "draft").predict(logs(q), ()) for q in case.drafts]
        self._cancel = cancel
        self._likeliest = cache(self._grow_likeliest)

    def new_rule(self) -> Rule:
        return self.case.rule(self.case.settings)

    def play(self, rule: Rule, draws: Draws, row: int = 0) -> Tokens:
        """Draft and judge as the loop does, from this row of the case. Returns the tokens committed."""
        if self._cancel.is_set():
            raise Cancelled
        shape, target = self._shape, [self._targets[row]]

        def guess(tree: Tree, node: int) -> None:
            depth, its = tree.depth(node), row if node == ROOT else self.case.row_after(tree[node].token)
            if depth < self.case.k:
                count = shape.widths[depth] if shape else 1
                add(tree, siblings(self._drafts[its], count, node, rule.draft_noise(draws, depth)))

        def add(tree: Tree, proposals: Sequence[Proposal]) -> None:
            tree.add(proposals)
            target.extend(self._targets[self.case.row_after(each.token)] for each in proposals)

        if shape and not shape.widths:
            add(tree := Tree(branching=True), self._likeliest(row))
        elif shape or type(rule).judge is Rule.judge:
            tree = _DraftedOnDemand(guess)
        else:
            tree = Tree()
            for node in range(ROOT, self.case.k - 1):
                guess(tree, node)
        ruling = check_ruling(decide(rule, tree, target, draws), tree, self.case.width)
        return (*tree.tokens(ruling.path), ruling.extra)

    def _grow_likeliest(self, row: int) -> Sequence[Proposal]:
        """They are picked, so no draw has a say in them."""
        case = self.case
        table = TableModel(lambda text: logs(case.drafts[case.row_after(text[-1])]))
        drafter = Growing(table, case.settings, table_setup(table, None, Words(case.labels), [row]))
        return next(
            drafter.propose(Ask([row], case.k, case.k, Draws(0, 0, 0).target, self._cancel))
        ).proposals

    def plain(self, draws: Draws, count: int) -> Tokens:
        """What the target alone writes with this noise."""
        tokens, row = [], 0
        for node in range(count):
            tokens.append(self._targets[row].sample(draws.target(node)))
            row = self.case.row_after(tokens[-1])
        return tuple(tokens)


class _DraftedOnDemand(Tree):
    """Noise is keyed, so a branch is the same whenever it is drafted. One that the rule never visits would
    only multiply the ways to follow.
    """

    def __init__(self, guess: Callable[[Tree, int], None]) -> None:
        super().__init__(branching=True)
        self._guess, self._grown = guess, set[int]()

    def children(self, node: int) -> Sequence[int]:
        if node not in self._grown:
            self._grown.add(node)
            self._guess(self, node)
        return super().children(node)

    def __len__(self) -> int:
        node = ROOT
        while node < super().__len__():
            self.children(node)
            node += 1
        return node

    def __iter__(self) -> Iterator[Proposal]:
        return (self[node] for node in range(len(self)))


@contextmanager
def blaming(case: Case) -> Iterator[None]:
    try:
        yield
    except Cancelled:
        raise
    except SpecvizError as error:
        if case.varies:
            raise SpecvizError(f"{error} {_ON_A_TABLE} {case.description}") from error
        raise
    except (Exception, SystemExit) as error:
        gist = f"{type(error).__name__}: {first_line(error)}"
        where = f" {_ON_A_TABLE} {case.description}" if case.varies else ""
        raise SpecvizError(f"The rule “{case.settings.rule}” failed in the audit ({gist}).{where}") from error
