"""What a draft's settings for other engines are built from. A file holds these, and is never quoted."""

from os.path import expanduser
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from specviz.decoding.drafters import Kind
from specviz.decoding.drafters.heads import DFlash, Eagle3, Mtp
from specviz.decoding.drafters.layers import FirstLayers
from specviz.decoding.drafters.lookup import Lookup
from specviz.decoding.drafters.model import SmallModel
from specviz.decoding.drafters.retokenized import OtherTokenizer
from specviz.decoding.traits import Traits
from specviz.sweep.engines import LOADER as LOADER
from specviz.sweep.engines import QUOTING as QUOTING
from specviz.sweep.engines import Recipe as Recipe
from specviz.sweep.engines import measured_recipe as measured_recipe
from specviz.sweep.engines import recipes as recipes
from specviz.trace.header import ModelInfo, RuleInfo
from specviz.trace.launch import Launch
from specviz.trace.settings import Settings

Family = Literal["model", "retokenized", "layers", "lookup", "eagle3", "mtp", "dflash", "other"]
"""A kind of draft. No engine has an equivalent of `other`, which stands for plugins and plain decoding."""
_KINDS: dict[Family, type[Kind]] = {
    "model": SmallModel,
    "retokenized": OtherTokenizer,
    "layers": FirstLayers,
    "lookup": Lookup,
    "eagle3": Eagle3,
    "mtp": Mtp,
    "dflash": DFlash,
}


class DraftFacts(Struct, frozen=True, kw_only=True, omit_defaults=True):
    draft: str
    """As the settings name it. A row's name may add the values of a plugin's parameters."""
    family: Family
    traits: Traits = Traits()
    launch: Launch | None = None
    """Only if the draft was measured in llama.cpp."""

    def recipes(self, settings: Settings, k: int, rule: RuleInfo) -> tuple[Recipe, ...]:
        """Needs no model, plugin or program."""
        settings = replace(settings, draft=self.draft, k=k)
        if not (settings.target + settings.draft).isprintable():
            # Pasted into a terminal, a control character acts even between quotes.
            return (Recipe("Any engine", None, ("A model's name holds a character that cannot be typed.",)),)
        if self.launch:
            # A shell does not expand a quoted tilde.
            named = replace(settings, target=expanduser(settings.target), draft=expanduser(self.draft))  # noqa: PTH111
            command = self.launch.command(named, ModelInfo(name=self.draft, kind=self.family))
            return (measured_recipe(command, settings, unset=self.launch.variables),)
        kind = _KINDS.get(self.family, Kind)
        return tuple(recipes(kind(settings), self.traits, rule))


def family_of(kind: Kind) -> Family:
    return next((family for family, known in _KINDS.items() if type(kind) is known), "other")


def family_named(name: str) -> Family:
    """From a `ModelInfo`'s kind."""
    return next((family for family in _KINDS if family == name), "other")
