"""What a real target's passes cost, as packaging/record_lessons.py measured them."""

from collections.abc import Sequence
from functools import cache

import msgspec
import numpy as np

from specviz.replay.costs import PassCosts
from specviz.replay.prose.wording import brief_name
from specviz_resources import MEASUREMENTS


class Measurements(msgspec.Struct, frozen=True, kw_only=True):
    """These ship with the code that reads them, so the file needs no version."""

    machine: str
    target: str
    draft: str
    layers: int
    read_bytes: int
    """What every pass reads: the weights of the target's linear layers, as they are stored."""
    cache_bytes: int
    """What each position adds to the target's KV cache."""
    draft_seconds: float
    costs: PassCosts

    @property
    def source(self) -> str:
        return f"Pass times, each the best of three: {brief_name(self.target)} on {self.machine}"

    @property
    def draft_cost(self) -> float:
        return self.draft_seconds / self.costs.by_positions[1]

    def pass_seconds(self, positions: int) -> float:
        """Returns the time of a pass over this many positions in all, of one sequence or of several."""
        costs = self.costs
        batched = {batch * costs.verified: seconds for batch, seconds in costs.verify_by_batch.items()}
        return interpolated_seconds(sorted({**batched, **costs.by_positions}.items()), positions)


def interpolated_seconds(passes: Sequence[tuple[int, float]], positions: int) -> float:
    """Estimates a pass's time from pairs of positions and measured seconds, in rising order.

    Past the largest measured pass, arithmetic is the whole cost, so the time grows in proportion.
    """
    sizes, seconds = zip(*passes, strict=True)
    return float(np.interp(positions, sizes, seconds)) * max(1.0, positions / sizes[-1])


@cache
def bundled_measurements() -> Measurements:
    return msgspec.json.decode(MEASUREMENTS.read_bytes(), type=Measurements)
