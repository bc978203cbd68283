"""One round of a rule's own code, with whatever draws the audit hands it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial

import numpy as np

from specviz.auditing.case import Case
from specviz.auditing.on_demand import DraftedOnDemand, PredictedOnDemand
from specviz.decoding.drafters.base import Ask
from specviz.decoding.drafters.growing import Growing
from specviz.decoding.randomness import Draws
from specviz.decoding.rules.base import Rule, check_ruling, decide, drafting_noise
from specviz.decoding.sampling import ROOT, Prediction, Proposal
from specviz.decoding.tables import TableModel, Words, logs, table_setup
from specviz.decoding.tree import Tree, siblings
from specviz.errors import Cancelled, SpecvizError, first_line
from specviz.trace.shapes import parse_shape

Tokens = tuple[int, ...]


class RoundPlayer:
    def __init__(self, case: Case, cancel: threading.Event) -> None:
        self.case = case
        self._shape = parse_shape(case.settings.tree)
        self._targets = case.predictions("target")
        self._drafts = case.predictions("draft")
        self._cancel = cancel
        self._likeliest = cache(self._grow_likeliest)

    def new_rule(self) -> Rule:
        return self.case.rule(self.case.settings)

    def play(self, rule: Rule, draws: Draws, row: int = 0) -> Tokens:
        """Drafts and judges as the loop does, from this row of the case. Returns the tokens committed."""
        if self._cancel.is_set():
            raise Cancelled
        tree = self._draft(rule, draws, row)

        def predict(node: int) -> Prediction:
            return self._targets[self._row_after(tree, node, row)]

        target: Sequence[Prediction]
        if isinstance(tree, DraftedOnDemand):
            target = PredictedOnDemand(tree, predict)
        else:
            target = [predict(node) for node in range(ROOT, len(tree))]
        # A rule may fairly take the log of 0, or divide by it. What it writes then is what counts.
        with np.errstate(divide="ignore", invalid="ignore"):
            ruling = check_ruling(decide(rule, tree, target, draws), tree, self.case.width)
        return (*tree.tokens(ruling.path), ruling.extra)

    def _row_after(self, tree: Tree, node: int, start: int) -> int:
        return start if node == ROOT else self.case.row_after(tree[node].token)

    def _draft(self, rule: Rule, draws: Draws, row: int) -> Tree:
        shape = self._shape
        limit = self.case.depth_from(row)

        def guess(tree: Tree, node: int) -> None:
            depth = tree.depth(node)
            if depth >= limit:
                return
            count = shape.widths[depth] if shape else 1
            noise = drafting_noise(rule, draws, depth, tree.branch(node) if shape else ())
            prediction = self._drafts[self._row_after(tree, node, row)]
            tree.add(siblings(prediction, count, node, noise))

        judges_whole_chain = type(rule).judge is not Rule.judge
        if shape and not shape.widths:
            tree = Tree(branching=True)
            tree.add(self._likeliest(row))
        elif shape or not judges_whole_chain:
            tree = DraftedOnDemand(guess)
        else:
            tree = Tree()
            for node in range(ROOT, limit - 1):
                guess(tree, node)
        return tree

    def _grow_likeliest(self, row: int) -> Sequence[Proposal]:
        """Grows an `auto` tree. It holds the likeliest guesses, so no draw has a say in it."""
        case = self.case
        depth = case.depth_from(row)
        table = TableModel(lambda text: logs(case.draft_model[case.row_after(text[-1])]))
        drafter = Growing(table, case.settings, table_setup(table, None, Words(case.labels), [row]))
        noise = partial(drafting_noise, self.new_rule(), Draws(0, 0, 0))
        return next(drafter.propose(Ask([row], depth, depth, noise, self._cancel))).proposals

    def plain(self, draws: Draws, count: int) -> Tokens:
        """Returns what the target alone writes with this noise."""
        tokens = []
        row = 0
        for node in range(count):
            tokens.append(self._targets[row].sample(draws.target(node)))
            row = self.case.row_after(tokens[-1])
        return tuple(tokens)


def _on_table(case: Case) -> str:
    return f"That was on the audit's own table with {case.name}, not on your p and q. {case.description}"


@contextmanager
def blaming(case: Case) -> Iterator[None]:
    """Turns any error of the rule's into a `SpecvizError` that says which case it happened on."""
    try:
        yield
    except Cancelled:
        raise
    except SpecvizError as error:
        if case.varies:
            raise SpecvizError(f"{error} {_on_table(case)}") from error
        raise
    except (Exception, SystemExit) as error:
        gist = f"{type(error).__name__}: {first_line(error)}"
        where = f" {_on_table(case)}" if case.varies else ""
        raise SpecvizError(f"The rule “{case.settings.rule}” failed in the audit ({gist}).{where}") from error
