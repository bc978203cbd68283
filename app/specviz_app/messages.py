"""What the window and the worker say to each other. Every message names its run."""

from dataclasses import dataclass, field
from threading import Event as Flag

from specviz.models.progress import Progress
from specviz.replay.costs import PassCosts
from specviz.trace.events import Event
from specviz.trace.header import Header
from specviz.trace.settings import Settings

UNPACED = 2**62


@dataclass(frozen=True)
class Start:
    run: int
    settings: Settings
    may_download: bool
    measure: bool = False
    """Time the target's passes instead of starting a run."""
    cancel: Flag = field(default_factory=Flag)


@dataclass(frozen=True)
class Demand:
    """Compute until the run has this many events in all."""

    run: int
    events: int


@dataclass(frozen=True)
class NeedsDownload:
    run: int
    sizes: dict[str, int]


@dataclass(frozen=True)
class Working:
    run: int
    progress: Progress


@dataclass(frozen=True)
class Failed:
    run: int
    message: str


@dataclass(frozen=True)
class Started:
    run: int
    header: Header


@dataclass(frozen=True)
class Measured:
    run: int
    costs: PassCosts


@dataclass(frozen=True)
class Warned:
    run: int
    message: str


@dataclass(frozen=True)
class Produced:
    run: int
    event: Event


Reply = NeedsDownload | Working | Failed | Started | Measured | Warned | Produced
