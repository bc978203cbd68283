"""Pairs of models to start from."""

import msgspec

from specviz.engines.torch.running.memory import free_memory
from specviz.replay.prose.wording import short_name
from specviz.trace.settings import Settings
from specviz_resources import PRESETS

_HALF_PRECISION_BYTES = 2
_FLOAT32_BYTES = 4
# Loading and running a pair takes more memory than its weights.
_OVERHEAD_FACTOR = 1.3
_SPARE_BYTES = 1e9


class Preset(msgspec.Struct, frozen=True):
    target: str
    draft: str
    billions: float
    """Parameters in the two models together."""
    tested: bool
    gpu: bool

    @property
    def title(self) -> str:
        notes = []
        if self.gpu:
            notes.append(f"for a GPU, {self.billions * _HALF_PRECISION_BYTES:.0f} GB of weights")
        if not self.tested:
            notes.append("untested")
        pair = f"{short_name(self.target)} with {short_name(self.draft)}"
        return f"{pair}  ({', '.join(notes)})" if notes else pair


def presets() -> list[Preset]:
    return msgspec.json.decode(PRESETS.read_bytes(), type=list[Preset])


def default_settings() -> Settings:
    """Choose the larger default pair if it fits in float32 with room to spare, or else the smaller."""
    large, small = presets()[:2]
    weight_bytes = large.billions * 1e9 * _FLOAT32_BYTES
    fits = weight_bytes * _OVERHEAD_FACTOR + _SPARE_BYTES <= free_memory()
    pair = large if fits else small
    return Settings(
        target=pair.target, draft=pair.draft, prompt="Explain why the sky is blue.", temperature=0.8
    )
