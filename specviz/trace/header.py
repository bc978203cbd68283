"""A trace: a header that says what ran, then the events."""

from typing import Annotated

from msgspec import Meta, Struct

from specviz.trace.events import Count, Event, Model
from specviz.trace.settings import Settings

FORMAT, COMPARISON = "specviz-trace", "specviz-comparison"
SUFFIX = ".specviz"
VERSION = 3
"""The newest that can be read. A file gets the oldest version whose readers would not misread it."""
RETOKENIZED = "retokenized"
NOT_REPORTED = "not reported"


class ModelInfo(Struct, frozen=True, kw_only=True):
    name: str
    """A hub name, or the last part of a folder's path."""
    revision: str | None = None
    fingerprint: str | None = None
    """Differs whenever the model's files do. None if specviz did not read them."""
    parameters: int | None = None
    context: int | None = None
    table_driven: bool = False
    tuned: bool = False
    path: str = ""
    """How its passes ran, and why not on a faster path, in words."""
    kind: str = "model"
    """For a draft, also "layers", "retokenized", "lookup", "plugin", "server" or a head's family."""
    weight_bytes: Annotated[int, Meta(ge=0, le=2**60)] | None = None
    """The memory that its own weights take: 0 if they are the target's."""
    host_bound: bool = False
    """Whether its GPU mostly waits for the host to start each operation."""
    faster_dtype: str = ""
    layers: int | None = None
    reads: tuple[int, ...] = ()
    """For a head: which of the target's hidden states."""
    words: str = ""
    """What a draft is, to follow "the draft," in a sentence."""
    varies: bool = False
    """Whether it chooses how much to draft in each round."""


class RuleInfo(Struct, frozen=True, kw_only=True):
    """Stored so that a trace can be shown by a program that lacks its rule."""

    title: str
    promise: str
    lossless: bool


class ServerInfo(Struct, frozen=True, kw_only=True):
    """The engine of a run that specviz only watched."""

    engine: str
    version: str = ""
    command: str = ""
    """If specviz started it: with file names in place of paths."""
    k: Annotated[int, Meta(ge=1, le=1024)] | None = None
    """None if it does not say. The k in the settings then means nothing."""
    own_clock: bool = True
    """False if it times no rounds, so that the times are those at which its tokens arrived."""


class Header(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    version: int = 1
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
    server: ServerInfo | None = None

    @property
    def caches(self) -> tuple[Model, ...]:
        """Those whose lengths are known."""
        if self.server:
            return ()
        return (
            ("target", "draft") if self.draft and self.draft.kind not in ("lookup", "plugin") else ("target",)
        )

    @property
    def k(self) -> int | None:
        return self.server.k if self.server else self.settings.k

    @property
    def host_bound(self) -> bool:
        return any(model.host_bound for model in (self.target, self.draft) if model)

    @property
    def in_blocks(self) -> bool:
        """Whether a round's guesses all come from one pass."""
        return self.draft is not None and self.draft.kind == "dflash"

    @property
    def own_tokens(self) -> bool:
        """Whether the draft's cache counts tokens that are not the target's."""
        return self.draft is not None and self.draft.kind == RETOKENIZED


class RawTrace(Struct, frozen=True):
    """A whole run. The last event is always `Stopped`."""

    header: Header
    events: tuple[Event, ...]
