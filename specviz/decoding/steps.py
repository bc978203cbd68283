"""What the loop yields where an event needs summarising first. These hold whole distributions."""

from collections.abc import Sequence
from dataclasses import dataclass

from specviz.decoding.drafters.base import Guesses
from specviz.decoding.randomness import Draws
from specviz.decoding.rules.base import Ruling
from specviz.decoding.sampling import Prediction
from specviz.decoding.tree import Tree
from specviz.trace.events import Event


@dataclass(frozen=True)
class RoundBegins:
    draws: Draws


@dataclass(frozen=True)
class DraftPass:
    tree: Tree
    nodes: range
    guesses: Guesses
    limit: int


@dataclass(frozen=True)
class TargetPass:
    tree: Tree
    predictions: Sequence[Prediction]
    ruling: Ruling | None
    """The summary needs this to keep the tokens that were chosen. It is None if the rule failed."""


Step = RoundBegins | DraftPass | TargetPass | Event
