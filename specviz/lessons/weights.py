"""One read of the weights, for one position and for many."""

from dataclasses import dataclass

from specviz.lessons.measurements import Measurements, bundled_measurements
from specviz.lessons.stage import Stage
from specviz.progress import size_text
from specviz.replay.prose.wording import duration_text

_CHARTED = (1, 2, 3, 5, 8, 16, 32)


@dataclass(frozen=True)
class PassCost:
    positions: int
    seconds: float
    seconds_apart: float
    """What the same positions would take with a pass each."""
    bytes_each: float


@dataclass(frozen=True)
class WeightsRead:
    measured: Measurements
    positions: int

    def cost(self, positions: int) -> PassCost:
        measured = self.measured
        apart = positions * measured.pass_seconds(1)
        return PassCost(positions, measured.pass_seconds(positions), apart, measured.read_bytes / positions)

    @property
    def charted(self) -> list[PassCost]:
        return [self.cost(positions) for positions in _CHARTED]

    def facts(self) -> dict[str, str]:
        one, many = self.cost(1), self.cost(self.positions)
        return {
            "positions": str(many.positions),
            "many_time": duration_text(many.seconds),
            "many_ratio": f"{many.seconds / one.seconds:.1f}×",
            "apart_time": duration_text(many.seconds_apart),
            "bytes_each": size_text(many.bytes_each),
            "bytes_apart": size_text(one.bytes_each * many.positions),
        }


def weights(stage: Stage) -> WeightsRead:
    return WeightsRead(bundled_measurements(), stage.scene.positions)
