"""What an audit found, in numbers and in words."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from specviz.auditing.case import Case
from specviz.auditing.exercises import EXPLANATIONS
from specviz.decoding.interfaces import Floats
from specviz.decoding.rules.base import takes_trees

CONFIDENCE = 0.999


def sequence_index(tokens: Sequence[int], width: int) -> int:
    """Sequences are numbered as in a dictionary: AA, AB, BA, BB."""
    index = 0
    for token in tokens:
        index = index * width + token
    return index


def sequence_at(index: int, width: int, length: int) -> tuple[int, ...]:
    """Returns the tokens whose `sequence_index` this is."""
    return tuple(index // width**place % width for place in reversed(range(length)))


def target_sequences(case: Case) -> Floats:
    """Returns the chance of each sequence of k + 1 tokens under the target alone."""
    following = np.array([case.targets[case.row_after(token)] for token in range(case.width)])
    chances = np.array(case.p)
    for _ in range(case.k):
        chances = (chances.reshape(-1, case.width, 1) * following).ravel()
    return chances


def marginal(sequences: Floats, width: int, position: int) -> Floats:
    """Returns the distribution of the token at one position."""
    probs: Floats = sequences.reshape(width**position, width, -1).sum(axis=(0, 2))
    return probs


def distance(first: Floats, second: Floats) -> float:
    """Returns the total variation: the share of probability that must move to make the two equal."""
    return min(1.0, float(np.abs(first - second).sum()) / 2)


@dataclass(frozen=True)
class SequenceOdds:
    """A sequence of k + 1 tokens, with its chance under the target alone and under the rule."""

    tokens: tuple[int, ...]
    target: float
    emitted: float


@dataclass(frozen=True)
class TableError:
    """The rule raised an error on one of the audit's own tables."""

    name: str
    message: str


@dataclass(frozen=True, eq=False)
class Findings:
    """The result of an audit. Its figures are those of `case`, and its verdict also counts `tables`."""

    case: Case
    emitted: Floats
    """The chance of each sequence of k + 1 tokens under the rule, by `sequence_index`."""
    total_variation: float
    interval: tuple[float, float]
    """It holds the true distance, with `CONFIDENCE` if it was sampled."""
    tokens_per_round: float
    runs: int
    """The number of branches followed, or of runs sampled."""
    sampled_because: str = ""
    """If the case was sampled, the reason, in words that can follow "the rule"."""
    same_as_plain: bool = False
    """Whether every sampled run wrote what plain decoding writes with the same noise."""
    tokens_margin: float = 0.0
    tables: tuple["Findings", ...] = ()
    """The findings on the audit's own cases, up to the first that fails."""
    errors: tuple[TableError, ...] = ()

    @property
    def exact(self) -> bool:
        return not self.sampled_because

    @property
    def failing(self) -> "Findings | None":
        """The findings of the first case whose distance is known to be over 0."""
        return next((each for each in (self, *self.tables) if each.interval[0] > 0), None)

    @property
    def shown(self) -> "Findings":
        """The findings to draw: those of the failing case if there is one, or else the user's."""
        return self.failing or self

    @property
    def lossless(self) -> bool:
        """Whether no case showed a loss. That is a proof only if `proved` is true too."""
        return self.failing is None

    @property
    def proved(self) -> bool:
        return not self.errors and all(each.exact for each in (self, *self.tables))

    @property
    def mislabelled(self) -> bool:
        return self.case.rule.info.lossless and not self.lossless

    def token_probs(self, position: int = 0) -> list[float]:
        """Returns the distribution that the rule gives to one of the k + 1 tokens."""
        return list(map(float, marginal(self.emitted, self.case.width, position)))

    def target_probs(self, position: int = 0) -> list[float]:
        if not self.case.varies:
            return list(self.case.p)
        return list(map(float, marginal(target_sequences(self.case), self.case.width, position)))

    @property
    def telling_position(self) -> int:
        """The position that shows a loss best: the first, unless a later one is over twice as far out."""
        if self.lossless:
            return 0
        gaps = [
            distance(np.array(self.token_probs(position)), np.array(self.target_probs(position)))
            for position in range(self.case.k + 1)
        ]
        return int(np.argmax(gaps)) if max(gaps) > 2 * gaps[0] + 1e-9 else 0

    def outcomes(self, count: int) -> list[SequenceOdds]:
        """Returns the likeliest sequences, or those that a lossy rule moves most.

        They are in order of their chance under the target. A sequence that cannot occur is left out.
        """
        target = target_sequences(self.case)
        interest = target if self.lossless else np.abs(self.emitted - target)
        # Rounding keeps equal chances in dictionary order.
        ranked = np.argsort(-interest.round(12), kind="stable")
        possible = (target > 0) | (self.emitted > 0)
        picked = ranked[possible[ranked]][:count].tolist()
        picked.sort(key=lambda index: (-round(float(target[index]), 12), index))
        return [
            SequenceOdds(
                tokens=sequence_at(index, self.case.width, self.case.k + 1),
                target=float(target[index]),
                emitted=float(self.emitted[index]),
            )
            for index in picked
        ]

    @property
    def verdict(self) -> str:
        if not self.lossless:
            return "Lossy"
        return "Lossless" if self.proved else "No loss found"

    @property
    def only_raises(self) -> bool:
        """Whether errors are all that the audit holds against the rule."""
        return self.lossless and bool(self.errors)

    @property
    def headline(self) -> str:
        return "Raises an error" if self.only_raises else self.verdict

    def selection(self, shown: int) -> str:
        """Says which sequences `outcomes` gave."""
        possible = int(np.count_nonzero((target_sequences(self.case) > 0) | (self.emitted > 0)))
        if shown == len(self.emitted):
            return f"All {shown} sequences."
        if shown == possible:
            return "No other sequence occurs."
        which = "likeliest" if self.lossless else "most moved"
        return f"The {shown} {which} of {len(self.emitted):,} sequences."

    @property
    def meaning(self) -> str:
        if failing := self.failing:
            amount = f"{100 * failing.interval[0]:.3g}%"
            if not failing.exact:
                amount = f"at least {amount}"
            moved = f"it puts {amount} of the probability on the wrong sequences."
            if failing is self:
                return f"The rule changes the text: {moved}"
            return f"Your p and q hide the loss. The rule fails with {failing.case.name}: {moved}"
        if self.errors:
            more = f", and on {len(self.errors) - 1} more of the tables" if len(self.errors) > 1 else ""
            return (
                f"The rule raises an error with {self.errors[0].name}{more}. A real run would stop there. "
                "Where the rule does run, no loss was found."
            )
        if self.proved:
            return (
                f"Every sequence of {self.case.k + 1} tokens is exactly as likely as with the target alone. "
                f"The same holds on {len(self.tables)} tables, which include zeros in p and q, ties, top-k "
                "and greedy decoding."
            )
        if self.exact:
            table = next(each for each in self.tables if not each.exact)
            return (
                "With your p and q the distance is exactly 0, and no table shows a loss. But the table with "
                f"{table.case.name} could only be sampled, since the rule {table.sampled_because}."
            )
        found = "No difference from the target stands out from luck."
        if all(each.same_as_plain for each in (self, *self.tables) if not each.exact):
            found = "Every run wrote just what the target alone writes with the same noise."
        return f"{found} Sampling can bound the distance, but cannot prove that it is 0."

    @property
    def distance_text(self) -> str:
        low, high = self.interval
        if self.exact:
            return f"{self.total_variation:.4g}"
        # Rounded outwards, so that the interval stays true.
        upper = f"{math.ceil(high * 1e4) / 1e4:g}"
        lower = f"{math.floor(low * 1e4) / 1e4:g}"
        return f"at most {upper}" if low == 0 else f"{lower} to {upper}"

    @property
    def tokens_text(self) -> str:
        if self.exact:
            return f"{self.tokens_per_round:.4f}"
        return f"{self.tokens_per_round:.2f} ± {self.tokens_margin:.2f}"

    @property
    def method(self) -> str:
        if self.exact:
            return f"Exact: all {self.runs:,} branches of the rule's own code were followed."
        return (
            f"Sampled in {self.runs:,} runs, since the rule {self.sampled_because}. "
            f"Intervals hold with {CONFIDENCE:.1%} confidence."
        )

    @property
    def remark(self) -> str:
        """A sentence on how the measurement differs from the rule's own label, or on what was not tried."""
        if self.mislabelled:
            return EXPLANATIONS.get(self.case.rule, "The rule calls itself lossless, but it is not.")
        if self.lossless and (self.case.rule in EXPLANATIONS or not self.case.rule.info.lossless):
            return "That holds for these cases only. Try others: this rule makes no such promise."
        if self.lossless and takes_trees(self.case.rule) and not self.case.settings.tree:
            return "Only chains were tried: give a tree to audit trees."
        return ""

    def report(self) -> dict[str, Any]:
        """Returns the JSON. `lossless` and the keys about tables cover every case; the rest, the user's."""
        failing_table = None
        if self.failing and self.failing is not self:
            failing_table = self.failing._figures() | self.failing._table()
        return self._figures() | {
            "tables_audited": len(self.tables),
            "table_errors": [asdict(error) for error in self.errors],
            "failing_table": failing_table,
        }

    def _table(self) -> dict[str, Any]:
        case = self.case
        return {
            "name": case.name,
            "options": case.options,
            "p_after": list(map(list, case.targets)),
            "q_after": list(map(list, case.drafts)),
            "target_model_after": list(map(list, case.target_model)),
            "draft_model_after": list(map(list, case.draft_model)),
            "depth_after": [case.depth_from(row) for row in range(case.width)],
        }

    def _figures(self) -> dict[str, Any]:
        case = self.case
        return {
            "lossless": self.lossless,
            "total_variation": self.total_variation,
            "tokens_per_round": self.tokens_per_round,
            "exact": self.exact,
            "total_variation_interval": list(self.interval),
            "tokens_per_round_margin": self.tokens_margin,
            "confidence": 1.0 if self.exact else CONFIDENCE,
            "runs": self.runs,
            "claims_lossless": case.rule.info.lossless,
            "rule": case.settings.rule,
            "k": case.k,
            "tree": case.settings.tree or None,
            "p": list(case.p),
            "q": list(case.q),
            "first_token": self.token_probs(),
            "distribution": self.emitted.tolist(),
            "target_distribution": target_sequences(case).tolist(),
        }
