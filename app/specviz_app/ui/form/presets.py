"""Pairs of models to start from."""

import msgspec

from specviz.engines.torch.running.memory import free_memory
from specviz.replay.prose.wording import short_name
from specviz.trace.settings import Settings
from specviz_resources import PRESETS


class Preset(msgspec.Struct, frozen=True):
    target: str
    draft: str
    billions: float
    """Parameters in the two models together."""
    tested: bool
    gpu: bool

    @property
    def title(self) -> str:
        notes = [f"for a GPU, {self.billions * 2:.0f} GB of weights"] * self.gpu + ["untested"] * (
            not self.tested
        )
        pair = f"{short_name(self.target)} with {short_name(self.draft)}"
        return f"{pair}  ({', '.join(notes)})" if notes else pair


def presets() -> list[Preset]:
    return msgspec.json.decode(PRESETS.read_bytes(), type=list[Preset])


def default_settings() -> Settings:
    """The larger default pair if it fits in float32 with room to spare, else the smaller."""
    large, small = presets()[:2]
    pair = large if large.billions * 1e9 * 4 * 1.3 + 1e9 <= free_memory() else small
    return Settings(
        target=pair.target, draft=pair.draft, prompt="Explain why the sky is blue.", temperature=0.8
    )
