"""Where guesses come from. A new kind of draft is one file, and one entry in `KINDS`."""

from specviz.decoding.drafters.heads import DFlash, Eagle3, Mtp
from specviz.decoding.drafters.kind import Kind, NoDraft
from specviz.decoding.drafters.layers import FirstLayers
from specviz.decoding.drafters.lookup import Lookup
from specviz.decoding.drafters.model import SmallModel
from specviz.decoding.drafters.retokenized import OtherTokenizer
from specviz.decoding.setup import Checkpoint
from specviz.trace.settings import Settings

__all__ = ["DRAFTERS", "KINDS", "Kind", "NoDraft", "kind_named", "kind_of", "listed_drafts"]

KINDS: tuple[type[Kind], ...] = (
    NoDraft,
    Lookup,
    FirstLayers,
    Mtp,
    Eagle3,
    DFlash,
    OtherTokenizer,
    SmallModel,
)
"""The first that claims a draft has it. A folder called `lookup` is reached as `./lookup`."""
DRAFTERS: dict[str, type[Kind]] = {}
"""Those of plugins, by name."""


def kind_named(draft: str, checkpoint: Checkpoint | None = None) -> type[Kind]:
    """Until its checkpoint has been read, any hub name or folder counts as a small model."""
    return DRAFTERS.get(draft) or next(kind for kind in KINDS if kind.claims(draft, checkpoint))


def kind_of(settings: Settings, checkpoint: Checkpoint | None = None) -> Kind:
    return kind_named(settings.draft, checkpoint)(settings, checkpoint)


def listed_drafts() -> dict[str, type[Kind]]:
    """The drafts that go by a word."""
    return {kind.word: kind for kind in KINDS if kind.word} | DRAFTERS
