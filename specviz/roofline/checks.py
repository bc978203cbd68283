"""Real passes, and how far the calculation is from them."""

from dataclasses import dataclass
from functools import cache
from statistics import median

import msgspec

from specviz.roofline.hardware import HARDWARE, Hardware
from specviz.roofline.passes import Workload
from specviz.roofline.sizes import MODELS
from specviz_resources import FOLDER

PUBLISHED = FOLDER / "roofline" / "published.json"
MEASURED = FOLDER / "roofline" / "measured.json"


@dataclass(frozen=True)
class TimedPass:
    model: str
    """A key of `MODELS`."""
    bits: float
    context: int
    tokens_per_second: float
    """This counts all sequences and positions, as benchmarks do."""
    batch: int = 1
    positions: int = 1

    @property
    def seconds(self) -> float:
        return self.batch * self.positions / self.tokens_per_second


@dataclass(frozen=True)
class Check:
    """Passes that were timed on one machine."""

    title: str
    source: str
    hardware: str | Hardware
    """A key of `HARDWARE`, or the machine's peaks as they were measured without any model."""
    passes: tuple[TimedPass, ...]
    cache_bits: float = 16

    def calculated(self, timed: TimedPass) -> float:
        """Returns the seconds that the roofline gives for this pass."""
        hardware = HARDWARE[self.hardware] if isinstance(self.hardware, str) else self.hardware
        load = Workload(
            hardware, MODELS[timed.model], timed.bits, timed.context, timed.batch, self.cache_bits
        )
        return load.pass_time(timed.positions).seconds

    @property
    def ratios(self) -> list[float]:
        """Each real pass's time over the calculated one."""
        return [timed.seconds / self.calculated(timed) for timed in self.passes]


@cache
def bundled_checks() -> tuple[Check, ...]:
    files = (msgspec.json.decode(path.read_bytes(), type=list[Check]) for path in (MEASURED, PUBLISHED))
    return tuple(check for checks in files for check in checks)


def error_sentence() -> str:
    """Says how far off the calculation is. Show it beside every calculated figure."""
    ratios = [ratio for check in bundled_checks() for ratio in check.ratios]
    return (
        f"Calculated, not measured: {len(ratios)} real passes, on a CPU and two GPUs, took "
        f"{min(ratios):.1f} to {max(ratios):.1f} times as long (median {median(ratios):.1f})."
    )
