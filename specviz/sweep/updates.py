"""What a sweep yields as it goes, and what its file holds. Each is immutable, so it can cross threads."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from specviz.prompts.prompt import Prompt
from specviz.sweep.costs import Costs
from specviz.sweep.recipes import DraftFacts, Recipe
from specviz.sweep.trail import Trail
from specviz.trace.header import ModelInfo, RuleInfo
from specviz.trace.settings import MAX_K, Settings

Method = Literal["exact", "derived", "estimate", "live", "measured"]
"""How a draft's counts were found."""
Number = Annotated[int, Meta(ge=0)]
"""A prompt's place in the sweep, from 0."""


class _Update(Struct, frozen=True, kw_only=True, tag=str.lower, omit_defaults=True):
    pass


class Planned(_Update, frozen=True, kw_only=True):
    """Work to do. A later one adds drafts or prompts, or has a draft that failed tried again."""

    settings: Settings
    """As they were given, before any draft or parameter was filled in."""
    rule: RuleInfo
    lanes: dict[str, Settings]
    ks: Annotated[tuple[Annotated[int, Meta(ge=1, le=MAX_K)], ...], Meta(min_length=1)]
    prompts: tuple[Prompt, ...] = ()
    remarks: tuple[str, ...] = ()
    """What else the user has been told, as of the prompt file."""


class DraftInfo(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that a reader without the models or plugins needs to know of a draft."""

    method: Method
    settings: Settings
    """With whatever the checkpoint supplied."""
    recipes: dict[int, tuple[Recipe, ...]]
    """By k. Those in a file are for older readers: on reading, they are built again from `facts`."""
    model: ModelInfo | None = None
    host_bound: bool = False
    facts: DraftFacts | None = None
    """None only in an older file."""


class Began(_Update, frozen=True, kw_only=True):
    """The models are loaded. It comes once in each sitting."""

    drafts: Annotated[dict[str, DraftInfo], Meta(min_length=1)]
    rule: RuleInfo
    device: str
    dtype: str
    machine: str = ""
    target: ModelInfo | None = None


class Warned(_Update, frozen=True):
    message: str


class Score(Struct, frozen=True, omit_defaults=True, gc=False):
    """One draft at one k on one prompt. Times are in plain steps."""

    counts: Annotated[tuple[int | float, ...], Meta(min_length=6)]
    """A `Tally`'s."""
    trail: Trail
    prefill: float = 0
    """What the draft adds to reading the prompt."""
    steps: float = 0
    """The decoding's time, where an engine was timed."""


class Swept(_Update, frozen=True, kw_only=True):
    """A finished prompt. It may come again, with the scores of further drafts."""

    number: Number
    prompt: Prompt
    """With the target's own earlier answers, if it follows another."""
    prompt_tokens: Number
    token_ids: tuple[int, ...]
    pieces: tuple[str, ...]
    answer: str
    """The text of plain decoding: its tokens, what each adds, and the whole up to any stop string."""
    scores: dict[str, dict[int, Score]]
    """By draft, then by k."""
    prefill: float
    """The time that the target took to read the prompt, in plain steps."""
    repeats: bool
    """Whether much of the text is a copy of its own earlier part."""


class Skipped(_Update, frozen=True):
    number: Number
    prompt: Prompt
    reason: str


class Failed(_Update, frozen=True):
    """A draft that goes no further."""

    draft: str
    reason: str


class Timed(_Update, frozen=True):
    """The costs so far, and the timings that are new, from which a resumed sweep goes on."""

    costs: Costs | None
    samples: tuple[tuple[str, str | int, float], ...] = ()


class Priced(_Update, frozen=True):
    """Other costs to judge by; None for the measured ones again."""

    costs: Costs | None


Update = Planned | Began | Warned | Swept | Skipped | Failed | Timed | Priced
