"""What is audited: a rule, k, and the p and q of every position."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from specviz.auditing.exercises import EXERCISES
from specviz.decoding.drafters import kind_of
from specviz.decoding.interfaces import Floats
from specviz.decoding.rules import RULES
from specviz.decoding.rules.base import Rule
from specviz.decoding.rules.lossy import Lenient
from specviz.decoding.run import check_tree
from specviz.decoding.sampling import Prediction, Sampler
from specviz.decoding.tables import logs
from specviz.errors import SpecvizError
from specviz.options import DEFAULTS, FILTERS, MAX_K
from specviz.trace.events import Model
from specviz.trace.settings import Settings, checked, draft_shape
from specviz.trace.shapes import parse_shape

MOST_BRANCHES = 150_000
"""Following this many takes about 20 s of one core."""
_MOST_BRANCHES_ACROSS_SUBTREES = 40_000
"""The limit for a rule that looks at several subtrees, whose branches multiply into millions."""

_SUM_TOLERANCE = 0.0101
"""How far from 1 a sum may be: enough for 0.33, 0.33, 0.33."""
_EXAMPLE = "such as 0.5,0.3,0.2 or 1/3,2/3"
_NEUTRAL_OPTIONS = {"temperature": 1, "draft_temperature": None, **{one.name: one.default for one in FILTERS}}
"""The value at which each sampling option leaves p and q as they are."""


def auditable_rules() -> dict[str, type[Rule]]:
    """Returns the engine's rules, plugins included, and then the exercises."""
    return RULES | {name: rule for name, rule in EXERCISES.items() if name not in RULES}


def parse_distribution(name: str, text: str) -> list[float]:
    """Reads numbers or fractions, separated by commas, semicolons or spaces."""
    text = " ".join(text.split())
    text = re.sub(r" ?/ ?", "/", text).strip("[](),; ")
    if not text:
        raise SpecvizError(f"{name} is empty. Give one probability for each token, {_EXAMPLE}.")
    numbers = []
    for entry in re.split(r" ?[,;] ?| ", text):
        top, slash, bottom = entry.partition("/")
        try:
            numbers.append(float(top) / float(bottom if slash else 1))
        except (ValueError, ZeroDivisionError):
            found = f"“{entry[:20]}”, which is not a number" if entry else "an empty entry"
            raise SpecvizError(f"{name} has {found}. Give probabilities {_EXAMPLE}.") from None
    return numbers


def _distribution(name: str, given: str | Sequence[float]) -> tuple[float, ...]:
    """Checks a distribution that the user gave, and scales it to add up to just 1."""
    probs = parse_distribution(name, given) if isinstance(given, str) else given
    for value in probs:
        if not 0 <= value <= 1:
            raise SpecvizError(f"{name} has {value:g}, but a probability must be from 0 to 1.")
    total = math.fsum(probs)
    if abs(total - 1) > _SUM_TOLERANCE:
        raise SpecvizError(f"{name} adds up to {total:.4g}, but must add up to 1, {_EXAMPLE}.")
    return tuple(float(value) / total for value in probs)


def _listed(probs: Sequence[float]) -> str:
    return ", ".join(f"{prob:g}" for prob in probs)


def _branches(width: int, k: int) -> int:
    """Counts a chain's branches: its possible drafts, times the places to stop, times the next tokens."""
    return int(width**k * (k + 1) * width)


def _tree_branches(width: int, widths: Sequence[int]) -> int:
    """Counts the branches of a rule that follows one path through a tree."""
    counts = [min(count, width) for count in widths]
    return width * math.prod(count * math.perm(width, count) for count in counts)


def _check_size(width: int, settings: Settings) -> None:
    k = settings.k
    shape = parse_shape(settings.tree)
    if shape and _tree_branches(width, shape.widths) > MOST_BRANCHES:
        raise SpecvizError(
            f"A vocabulary of {width:,} with the tree {shape} is too large to audit: it has more than "
            f"{MOST_BRANCHES:,} branches. Use fewer tokens, or a smaller tree."
        )
    if _branches(width, k) > MOST_BRANCHES:
        fitting = [size for size in range(1, MAX_K) if _branches(width, size) <= MOST_BRANCHES]
        advice = f"Use fewer tokens, or k up to {fitting[-1]}" if fitting else "Use fewer tokens"
        raise SpecvizError(
            f"A vocabulary of {width:,} with k = {k} is too large to audit: it has more than "
            f"{MOST_BRANCHES:,} branches. {advice}."
        )


def token_labels(width: int) -> tuple[str, ...]:
    """Names the tokens by letters, or by numbers if there are too few letters."""
    if width <= len(ascii_uppercase):
        return tuple(ascii_uppercase[:width])
    return tuple(map(str, range(width)))


class _Lumped(Lenient):
    """Keeps the sum of many unlikely tokens from passing for one likely token."""

    def good_enough(self, probs: Floats) -> NDArray[np.bool_]:
        return super().good_enough(np.append(probs[:-1], 0.0))


Rows = tuple[tuple[float, ...], ...]
"""A model as a table. Row i is the distribution after token i, and a text starts in row 0.

If there is just one row, it holds everywhere.
"""


@dataclass(frozen=True)
class Case:
    """A rule and the two models to try it on. Make the user's case with `Case.of`, which checks it."""

    rule: type[Rule]
    settings: Settings
    target_model: Rows
    draft_model: Rows
    """Like `target_model`, this is before the sampling options of `settings`."""
    labels: tuple[str, ...]
    name: str = "your p and q"
    """What the case tries, in words that can follow "with"."""
    depths: tuple[int, ...] = ()
    """For each row, how many guesses a round that starts there makes. If it is empty, that is always k."""
    is_edge: bool = False
    """Whether it is one of the edge cases in `tables.py`. There are many, so each gets fewer runs."""

    @staticmethod
    def of(
        rule: str,
        p: str | Sequence[float],
        q: str | Sequence[float],
        k: int,
        *,
        accept_top: int = DEFAULTS["accept_top"],
        accept_threshold: float = DEFAULTS["accept_threshold"],
        seed: int = 0,
        labels: Sequence[str] = (),
        lumped: bool = False,
        tree: str = "",
        parameters: dict[str, str | int | float | bool] | None = None,
    ) -> "Case":
        """`lumped` says that the last token stands for many unlikely ones."""
        rules = auditable_rules()
        if rule not in rules:
            raise SpecvizError(f"rule is {rule}, but must be one of {', '.join(rules)}.")
        target = _distribution("p", p)
        draft = _distribution("q", q)
        if len(target) != len(draft):
            raise SpecvizError(
                f"p has {len(target)} entries and q has {len(draft)}. Give each one number for every token."
            )
        if not 1 <= k <= MAX_K:
            raise SpecvizError(f"k is {k}, but must be from 1 to {MAX_K}.")
        settings = Settings(
            target="p",
            draft="q",
            prompt="audit",
            rule=rule,
            k=k,
            temperature=1.0,
            seed=seed,
            accept_top=accept_top,
            accept_threshold=accept_threshold,
            tree=tree,
            parameters=parameters,
        )
        settings = checked(settings)
        check_tree(kind_of(settings), rules[rule])
        _check_size(len(target), settings)
        chosen = rules[rule]
        if lumped and issubclass(chosen, Lenient):
            chosen = type(chosen.__name__, (_Lumped, chosen), {})
        return Case(chosen, settings, (target,), (draft,), tuple(labels) or token_labels(len(target)))

    @cached_property
    def targets(self) -> Rows:
        """Each row's p, which is after the sampling options."""
        return self._after_options(self.target_model, "target")

    @cached_property
    def drafts(self) -> Rows:
        """Each row's q."""
        return self._after_options(self.draft_model, "draft")

    def predictions(self, model: Model) -> list[Prediction]:
        """Returns the prediction that a rule is given for each row."""
        sampler = Sampler(self.settings, model)
        rows = self.target_model if model == "target" else self.draft_model
        return [sampler.predict(logs(row), ()) for row in rows]

    def _after_options(self, rows: Rows, model: Model) -> Rows:
        if not self.options:
            return rows
        return tuple(tuple(each.probs.tolist()) for each in self.predictions(model))

    @property
    def options(self) -> dict[str, float]:
        """The sampling options that change p or q."""
        values = {name: getattr(self.settings, name) for name in _NEUTRAL_OPTIONS}
        return {name: value for name, value in values.items() if value != _NEUTRAL_OPTIONS[name]}

    def depth_from(self, row: int) -> int:
        """Returns how many guesses a round makes if it starts in this row."""
        return min(self.k, self.depths[row]) if self.depths else self.k

    @property
    def p(self) -> tuple[float, ...]:
        """The target's distribution at the first position."""
        return self.targets[0]

    @property
    def q(self) -> tuple[float, ...]:
        """The draft's distribution at the first position."""
        return self.drafts[0]

    @property
    def varies(self) -> bool:
        """Whether p and q depend on the token before."""
        return len(self.targets) > 1

    def row_after(self, token: int) -> int:
        return token if self.varies else 0

    @property
    def description(self) -> str:
        if not self.varies:
            return "The same p and q hold at every position."
        settings = [draft_shape(self.settings)]
        settings += [f"{name.replace('_', '-')} {value:g}" for name, value in self.options.items()]
        sentences = [f"The table, with {', '.join(settings)}, starts after {self.labels[0]}."]
        if self.options:
            sentences.append("Its rows are the models' own, before those options.")
        target, draft = ("target", "draft") if self.options else ("p =", "q =")
        for row, label in enumerate(self.labels):
            parts = [
                f"{target} {_listed(self.target_model[row])}",
                f"{draft} {_listed(self.draft_model[row])}",
            ]
            if self.depths:
                parts.append(f"a round drafts {self.depth_from(row)}")
            sentences.append(f"After {label}: {'; '.join(parts)}.")
        return " ".join(sentences)

    @property
    def k(self) -> int:
        return self.settings.k

    @property
    def width(self) -> int:
        """The size of the vocabulary."""
        return len(self.p)

    @property
    def most_branches(self) -> int:
        """How many branches of one round are worth following. A rule that has more is sampled."""
        shape = parse_shape(self.settings.tree)
        if shape and shape.widths:
            return max(_MOST_BRANCHES_ACROSS_SUBTREES, 2 * _tree_branches(self.width, shape.widths))
        return 2 * MOST_BRANCHES
