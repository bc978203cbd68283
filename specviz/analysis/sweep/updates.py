"""What a sweep yields as it goes. Each piece is immutable, so it can cross to another thread."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from numpy import int32
from numpy.typing import NDArray

from specviz.analysis.prompts.prompt import Prompt
from specviz.analysis.sweep.costs import Costs
from specviz.analysis.sweep.tally import Tally
from specviz.decoding.setup import Checkpoint
from specviz.decoding.traits import Traits
from specviz.trace.settings import Settings

Method = Literal["exact", "derived", "estimate", "live"]
"""How a draft's counts were found."""


@dataclass(frozen=True)
class Began:
    methods: Mapping[str, Method]
    device: str
    dtype: str
    lanes: Mapping[str, Settings]
    """With whatever the checkpoint supplied."""
    traits: Mapping[str, Traits]
    checkpoints: Mapping[str, Checkpoint | None]

    @property
    def settings(self) -> Settings:
        return next(iter(self.lanes.values()))


@dataclass(frozen=True)
class Warned:
    message: str


@dataclass(frozen=True, slots=True)
class Swept:
    prompt: Prompt
    token_ids: NDArray[int32]
    """The text of plain decoding."""
    tallies: Mapping[str, Mapping[int, Tally]]
    """By draft, then by k."""
    prefill: float
    draft_prefills: Mapping[str, float]
    """The time that the target and each draft took to read the prompt, in plain steps."""
    repeats: bool
    """Whether much of the text is a copy of its own earlier part."""


@dataclass(frozen=True)
class Skipped:
    prompt: Prompt
    reason: str


@dataclass(frozen=True)
class Failed:
    """A draft that leaves the sweep, with all its counts, so that every total is over the same prompts."""

    draft: str
    reason: str


Update = Began | Warned | Swept | Skipped | Failed | Costs
