"""Where guesses come from. A drafter that needs no model is one file and one entry here."""

from specviz.decoding.drafters.base import Drafter, NoDrafter
from specviz.decoding.drafters.guessing import Guesser
from specviz.decoding.drafters.lookup import Lookup
from specviz.decoding.drafters.model import ModelDrafter
from specviz.trace.settings import LOOKUP, NO_DRAFT, layers_of

__all__ = ["DRAFTERS", "Drafter", "ModelDrafter", "NoDrafter", "names_a_model"]

DRAFTERS: dict[str, type[Guesser]] = {LOOKUP: Lookup}


def names_a_model(draft: str) -> bool:
    """Whether the draft is a hub name or a folder. A folder called `lookup` is reached as `./lookup`."""
    return draft != NO_DRAFT and draft not in DRAFTERS and layers_of(draft) is None
