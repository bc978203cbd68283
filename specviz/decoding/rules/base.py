"""What a rule is. Plugins build on `Rule`, `Ruling` and `Verdict`, so no name may be removed from them."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from specviz.decoding.randomness import Draws, Noise
from specviz.decoding.sampling import ROOT, Prediction, Proposal
from specviz.decoding.tree import Tree
from specviz.trace.events import Evidence, NoteEvidence
from specviz.trace.header import RuleInfo
from specviz.trace.settings import Settings

_NO_REASON = NoteEvidence("")


@dataclass(frozen=True)
class Verdict:
    """Whether one guess is kept, and why."""

    accepted: bool
    evidence: Evidence = _NO_REASON

    def __post_init__(self) -> None:
        # Comparing numpy's numbers gives numpy's truth values, which a trace cannot hold.
        if type(self.accepted) is not bool:
            object.__setattr__(self, "accepted", bool(self.accepted))


@dataclass(frozen=True)
class Ruling:
    """Verdicts up to the first rejection, and the token that the target adds after the accepted ones."""

    verdicts: Sequence[Verdict]
    extra: int
    nodes: Sequence[int] = field(default=(), init=False)
    """The guess that each verdict is about."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "verdicts", tuple(self.verdicts))
        object.__setattr__(self, "extra", operator.index(self.extra))
        object.__setattr__(self, "nodes", tuple(range(len(self.verdicts))))

    @classmethod
    def on_tree(cls, verdicts: Mapping[int, Verdict], extra: int) -> Self:
        """`verdicts` are by node, in the order in which they were reached."""
        ruling = cls(tuple(verdicts.values()), extra)
        object.__setattr__(ruling, "nodes", tuple(map(operator.index, verdicts)))
        return ruling

    @property
    def accepted(self) -> int:
        return sum(verdict.accepted for verdict in self.verdicts)

    @property
    def path(self) -> tuple[int, ...]:
        return tuple(
            node for node, verdict in zip(self.nodes, self.verdicts, strict=True) if verdict.accepted
        )


class Rule:
    """Decides which guesses to keep. A subclass sets `info`, and writes `judge` or `judge_tree`."""

    info: ClassVar[RuleInfo]
    one_path: ClassVar[bool] = False
    """True if `judge_tree` never looks below a guess that it does not keep."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def draft_noise(self, draws: Draws, node: int) -> Noise:
        """The noise with which the draft samples after `node` other guesses. By default it is its own."""
        return draws.by_node("draft", node)

    def judge(self, proposals: Sequence[Proposal], target: Sequence[Prediction], draws: Draws) -> Ruling:
        """Decide a chain. `target` has one prediction for each proposal, and one for the bonus."""
        return self.judge_tree(Tree.chain(proposals), target, draws)

    def judge_tree(self, tree: Tree, target: Sequence[Prediction], draws: Draws) -> Ruling:
        """Decide a tree. `target[node + 1]` follows a node, and the text is the node -1."""
        raise NotImplementedError(f"{type(self).__name__} has no judge method")


def takes_trees(rule: type[Rule]) -> bool:
    """A subclass that judges chains in its own way does not inherit its base's way with trees."""
    own = next(vars(each) for each in rule.__mro__ if {"judge", "judge_tree"} & vars(each).keys())
    return own.get("judge_tree", Rule.judge_tree) is not Rule.judge_tree


def follows_one_path(rule: type[Rule]) -> bool:
    """A subclass that judges trees in its own way does not inherit its base's `one_path`."""
    own = next(vars(each) for each in rule.__mro__ if {"judge_tree", "one_path"} & vars(each).keys())
    return own.get("one_path") is True


def drafting_noise(rule: Rule, draws: Draws, depth: int, branch: tuple[int, ...] = ()) -> Noise:
    """The noise that draws the children of the node at this depth and `Tree.branch`.

    A rule that sees two subtrees needs them to be independent, so each gets noise of its own. The first
    has a chain's noise. A rule that follows one path sees only one, so all may have that noise.
    """
    if any(branch) and not follows_one_path(type(rule)):
        draws = replace(draws, branch=branch)
    return rule.draft_noise(draws, depth)


def decide(rule: Rule, tree: Tree, target: Sequence[Prediction], draws: Draws) -> Ruling:
    return rule.judge_tree(tree, target, draws) if tree.branching else rule.judge(tuple(tree), target, draws)


def _follows_the_tree(ruling: Ruling, tree: Tree) -> bool:
    """Whether each verdict is on a child of the last accepted node, and they end at a leaf or a rejection."""
    tip = ROOT
    rejected = False
    for node, verdict in zip(ruling.nodes, ruling.verdicts, strict=True):
        if node not in tree.children(tip):
            return False
        rejected = not verdict.accepted
        if verdict.accepted:
            tip = node
    return rejected or not tree.children(tip)


def check_ruling(ruling: object, tree: Tree, width: int) -> Ruling:
    """Return the ruling if a round of these guesses could end in it, or raise ValueError."""
    if not isinstance(ruling, Ruling):
        raise ValueError(f"judge must return a Ruling, not {type(ruling).__name__}")
    for verdict in ruling.verdicts:
        if not (isinstance(verdict, Verdict) and isinstance(verdict.evidence, Evidence)):
            raise ValueError(
                "each verdict must be Verdict(accepted) or Verdict(accepted, NoteEvidence(text))"
            )
        if isinstance(verdict.evidence, NoteEvidence) and not isinstance(verdict.evidence.text, str):
            raise ValueError("a NoteEvidence must hold a string")
    if not _follows_the_tree(ruling, tree):
        if tree.branching:
            raise ValueError(
                "each verdict must be on a child of the last accepted node, up to a leaf or a rejection"
            )
        raise ValueError("a Ruling needs one verdict for each guess up to the first rejection, and no more")
    if not 0 <= ruling.extra < width:
        raise ValueError(f"the extra token is {ruling.extra}, but ids run from 0 to {width - 1}")
    return ruling
