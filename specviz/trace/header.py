"""A trace: a header that says what ran, then the events."""

from typing import Annotated

from msgspec import Meta, Struct

from specviz.trace.events import Count, Event, Model
from specviz.trace.settings import Settings

FORMAT, COMPARISON = "specviz-trace", "specviz-comparison"
SUFFIX = ".specviz"
VERSION = 1


class ModelInfo(Struct, frozen=True, kw_only=True):
    name: str
    """A hub name, or the last part of a folder's path."""
    revision: str | None = None
    parameters: int | None = None
    context: int | None = None
    table_driven: bool = False
    tuned: bool = False
    path: str = ""
    """How its passes ran, and why not on a faster path, in words."""
    kind: str = "model"
    """For a draft, also "layers" (part of the target), "lookup" or "plugin". The last two keep no cache."""
    weight_bytes: Annotated[int, Meta(ge=0, le=2**60)] | None = None
    """The memory that its own weights take: 0 if they are the target's."""


class RuleInfo(Struct, frozen=True, kw_only=True):
    """Stored so that a trace can be shown by a program that lacks its rule."""

    title: str
    promise: str
    lossless: bool


class Header(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    settings: Settings
    rule: RuleInfo
    target: ModelInfo
    draft: ModelInfo | None
    device: str
    dtype: str
    libraries: dict[str, str]
    chat: bool
    """Whether the prompt went through the target's chat template."""
    prompt_ids: Annotated[tuple[Count, ...], Meta(min_length=1)]
    labels: dict[int, str]

    @property
    def caches(self) -> tuple[Model, ...]:
        return ("target", "draft") if self.draft and self.draft.kind in ("model", "layers") else ("target",)


class Trace(Struct, frozen=True):
    """A whole run. The last event is always `Stopped`."""

    header: Header
    events: tuple[Event, ...]
