"""`layers:N`: the target's own first layers, then its final norm and its head."""

import re
from dataclasses import replace

from specviz.decoding.drafters import flags
from specviz.decoding.drafters.base import Proposer
from specviz.decoding.drafters.flags import Flags
from specviz.decoding.drafters.growing import Growing
from specviz.decoding.drafters.kind import Kind, Need, Outline, Weights
from specviz.decoding.setup import Checkpoint, NamedModel, Setup
from specviz.decoding.traits import Traits
from specviz.errors import SpecvizError
from specviz.trace.drafting import first_layers_drafting
from specviz.trace.settings import LAYERS, Settings


class FirstLayers(Kind):
    family = "layers"
    scoring = "in one pass"

    def __init__(self, settings: Settings, checkpoint: Checkpoint | None = None) -> None:
        super().__init__(settings, checkpoint)
        count = settings.draft.removeprefix(LAYERS)
        if not re.fullmatch("[0-9]{1,5}", count) or int(count) == 0:
            raise SpecvizError(
                f"The draft “{settings.draft}” needs a number of layers, 1 or more, as in {LAYERS}8."
            )
        self._count = int(count)
        self.drafting = first_layers_drafting(f"{LAYERS}{self._count}")

    @classmethod
    def claims(cls, draft: str, checkpoint: Checkpoint | None) -> bool:
        return draft.startswith(LAYERS)

    def check(self, target: Outline, own: Outline | None) -> list[str]:
        target.check_layers(self._count)
        return []

    def model(self, target: Weights, own: Weights | None, need: Need) -> NamedModel:
        return target.first_layers(self._count, need)

    def traits(self, traits: Traits, target: Weights) -> Traits:
        return replace(traits, exits_early=target.exits_early)

    def proposer(self, setup: Setup) -> Proposer:
        assert setup.draft
        return Growing(setup.draft.model, self.settings, setup)

    def transformers(self, traits: Traits) -> Flags[tuple[list[str], str]] | str:
        if not traits.exits_early:
            return "cannot stop this model early: its code runs every layer, and `generate` then raises."
        return flags.assistant(self.settings, [], "model", f"assistant_early_exit={self._count}")
