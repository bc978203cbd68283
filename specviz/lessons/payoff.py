"""When speculation pays: Leviathan et al.'s formula (arXiv 2211.17192), with a measured cost of checking."""

from dataclasses import dataclass, replace

from specviz.errors import SpecvizError
from specviz.lessons.facts import yes_or_no
from specviz.lessons.format import MAX_K
from specviz.lessons.measurements import Measurements, bundled_measurements
from specviz.lessons.stage import Stage
from specviz.replay.speed import expected_tokens, predicted_speedup


@dataclass(frozen=True)
class Payoff:
    """Costs are in plain target passes at the same batch size."""

    measured: Measurements
    alpha: float
    k: int
    draft_cost: float
    batch: int
    free_checking: bool
    """The paper's assumption: a pass over k + 1 positions costs what a pass over one does."""

    @property
    def tokens(self) -> float:
        return expected_tokens(self.alpha, self.k)

    @property
    def verify_cost(self) -> float:
        if self.free_checking:
            return 1.0
        seconds = self.measured.pass_seconds
        # A larger pass that timed quicker is noise, and would make a guess cost less than nothing.
        return max(1.0, seconds(self.batch * (self.k + 1)) / seconds(self.batch))

    @property
    def drafting_cost(self) -> float:
        return self.k * self.draft_cost

    @property
    def speedup(self) -> float:
        return predicted_speedup(self.alpha, self.k, self.draft_cost, self.verify_cost)

    @property
    def operations(self) -> float:
        """The target's arithmetic for each token, over plain decoding's."""
        return (self.k + 1) / self.tokens

    @property
    def by_k(self) -> dict[int, float]:
        return {k: replace(self, k=k).speedup for k in range(1, MAX_K + 1)}

    @property
    def best_k(self) -> int:
        speedups = self.by_k
        return max(speedups, key=lambda k: speedups[k])

    def facts(self) -> dict[str, str]:
        return {
            "alpha": f"{self.alpha:.0%}",
            "k": str(self.k),
            "draft_cost": f"{self.draft_cost:.0%}",
            "batch": str(self.batch),
            "expected_tokens": f"{self.tokens:.2f}",
            "verify_cost": f"{self.verify_cost:.2f}",
            "round_cost": f"{self.drafting_cost + self.verify_cost:.2f}",
            "operations": f"{self.operations:.2f}×",
            "speedup": f"{self.speedup:.2f}×",
            "pays": yes_or_no(self.speedup > 1),
            "best_k": str(self.best_k),
            "best_speedup": f"{self.by_k[self.best_k]:.2f}×",
        }


def payoff(stage: Stage) -> Payoff:
    scene, measured = stage.scene, bundled_measurements()
    alpha, k = scene.alpha, None if scene.k == "best" else scene.k
    if stage.runs:
        alpha = stage.replay.metrics.alpha if alpha is None else alpha
        k = k or min(MAX_K, max(1, stage.replay.header.settings.k))
    if alpha is None:
        raise SpecvizError("this view needs α. Give “alpha”, or a “run” that has a draft.")
    cost = min(1.0, measured.draft_cost) if scene.draft_cost is None else scene.draft_cost
    # The sliders move by hundredths, and the figures must be those of the values that they show.
    chosen = Payoff(measured, round(alpha, 2), k or 4, round(cost, 2), scene.batch, scene.free_checking)
    return replace(chosen, k=chosen.best_k) if scene.k == "best" else chosen
