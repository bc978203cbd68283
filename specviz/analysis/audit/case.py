"""What is audited: a rule, k, and the p and q of every position."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from specviz.analysis.audit.exercises import EXERCISES
from specviz.decoding.drafters import kind_of
from specviz.decoding.interfaces import Floats
from specviz.decoding.rules import RULES
from specviz.decoding.rules.base import Rule
from specviz.decoding.rules.lossy import Lenient
from specviz.decoding.run import check_tree
from specviz.errors import SpecvizError
from specviz.trace.settings import MAX_K, Settings, checked, draft_shape
from specviz.trace.shapes import parse_shape

MOST_BRANCHES = 150_000
"""About 20 s of one core."""

_SLACK = 0.0101
"""How far from 1 a sum may be: enough for 0.33, 0.33, 0.33."""
_EXAMPLE = "such as 0.5,0.3,0.2 or 1/3,2/3"


def auditable_rules() -> dict[str, type[Rule]]:
    """The engine's rules, plugins included, and then the exercises."""
    return RULES | {name: rule for name, rule in EXERCISES.items() if name not in RULES}


def parse_distribution(name: str, text: str) -> list[float]:
    """Read numbers or fractions, parted by commas, semicolons or spaces."""
    text = re.sub(r" ?/ ?", "/", " ".join(text.split())).strip("[](),; ")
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


def _distribution(name: str, probs: Sequence[float]) -> tuple[float, ...]:
    for value in probs:
        if not 0 <= value <= 1:
            raise SpecvizError(f"{name} has {value:g}, but a probability must be from 0 to 1.")
    total = math.fsum(probs)
    if abs(total - 1) > _SLACK:
        raise SpecvizError(f"{name} adds up to {total:.4g}, but must add up to 1, {_EXAMPLE}.")
    return tuple(float(value) / total for value in probs)


def _branches(width: int, k: int) -> int:
    """Every draft, times every place for it to end, times every token that may follow."""
    return int(width**k * (k + 1) * width)


def _check_size(width: int, settings: Settings) -> None:
    k, shape = settings.k, parse_shape(settings.tree)
    counts = [min(count, width) for count in shape.widths] if shape else []
    if counts and width * math.prod(count * math.perm(width, count) for count in counts) > MOST_BRANCHES:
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


class _Lumped(Lenient):
    """Keeps the sum of many unlikely tokens from passing for one likely token."""

    def good_enough(self, probs: Floats) -> NDArray[np.bool_]:
        return super().good_enough(np.append(probs[:-1], 0.0))


@dataclass(frozen=True)
class Case:
    """Make the user's with `Case.of`, which checks it."""

    rule: type[Rule]
    settings: Settings
    targets: tuple[tuple[float, ...], ...]
    drafts: tuple[tuple[float, ...], ...]
    """Like `targets`: one row that holds everywhere, or one for after each token. A text starts in row 0."""
    labels: tuple[str, ...]

    @staticmethod
    def of(
        rule: str,
        p: str | Sequence[float],
        q: str | Sequence[float],
        k: int,
        *,
        accept_top: int = 2,
        accept_threshold: float = 0.3,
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
        target = _distribution("p", parse_distribution("p", p) if isinstance(p, str) else p)
        draft = _distribution("q", parse_distribution("q", q) if isinstance(q, str) else q)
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
        letters = len(target) <= len(ascii_uppercase)
        names = labels or [ascii_uppercase[token] if letters else str(token) for token in range(len(target))]
        chosen = rules[rule]
        if lumped and issubclass(chosen, Lenient):
            chosen = type(chosen.__name__, (_Lumped, chosen), {})
        return Case(chosen, settings, (target,), (draft,), tuple(names))

    @property
    def p(self) -> tuple[float, ...]:
        """At the first position."""
        return self.targets[0]

    @property
    def q(self) -> tuple[float, ...]:
        return self.drafts[0]

    @property
    def varies(self) -> bool:
        return len(self.targets) > 1

    def row_after(self, token: int) -> int:
        return token if self.varies else 0

    @property
    def description(self) -> str:
        if not self.varies:
            return "The same p and q hold at every position."
        rows = (
            f"After {label}: p = {', '.join(map(str, p))}; q = {', '.join(map(str, q))}."
            for label, p, q in zip(self.labels, self.targets, self.drafts, strict=True)
        )
        return " ".join(
            [f"The table, with {draft_shape(self.settings)}, starts after {self.labels[0]}.", *rows]
        )

    @property
    def k(self) -> int:
        return self.settings.k

    @property
    def width(self) -> int:
        return len(self.p)

    @property
    def branches(self) -> int:
        return _branches(self.width, self.k)
