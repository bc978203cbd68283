"""The cost of a round's parts, measured or typed, and what a tally of rounds then costs."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from specviz.decoding.drafters import kind_named
from specviz.errors import SpecvizError
from specviz.sweep.tally import Tally
from specviz.trace.settings import MAX_K

MAX_BATCH = 65_536
_LEAST_MS, _MOST_MS = 1e-3, 1e6


class DraftCost(Struct, frozen=True):
    per_guess: float = 0
    per_round: float = 0
    catch_up: float = 0
    """What a pass over two tokens costs beyond a pass over one."""
    live_rounds: dict[int, float] = {}
    """By k: all of a round's drafting, where that was run and timed. `per_guess` is then only a floor."""


class Costs(Struct, frozen=True, kw_only=True):
    """All but `plain_seconds` are in plain steps: the time that plain decoding takes for a token."""

    measured: bool
    """True if the sweep timed them; False if they were typed in, or calculated."""
    batch_size: int
    plain_seconds: Annotated[float, Meta(gt=0)]
    target_passes: dict[int, float]
    """By the number of positions."""
    per_token: float = 0
    """Sampling, judging and committing a token."""
    drafts: dict[str, DraftCost]
    timed_passes: int = 0
    prefill_scale: float = 1
    """A factor on the time that each draft took to read each prompt."""
    least: "Costs | None" = None
    most: "Costs | None" = None
    """If measured: the ends of the 95% intervals of all the above."""
    engine: str = ""
    """Set if whole answers were timed in that engine. Each `Score` then has its own time."""
    calculated_for: str = ""
    """Set if they come from the roofline: the hardware, the precision and the context."""
    remarks: tuple[str, ...] = ()

    @property
    def figure(self) -> str:
        """The key of the speed-up that they give."""
        return "measured_speedup" if self.engine else "forecast_speedup"

    def of(self, draft: str, k: int, tally: Tally) -> Any:
        """The plain steps that these rounds take."""
        passes, own = self._passes(tally.k + 1), self.drafts.get(draft, DraftCost())
        # A draft makes a pass for each depth, however many guesses a tree has there.
        drafting = tally.rounds * own.per_round + tally.drafted_at[..., :k].sum(-1) * own.per_guess
        drafting = np.maximum(
            drafting + tally.catch_ups * own.catch_up, tally.rounds * own.live_rounds.get(k, 0)
        )
        verifying = tally.rounds * passes[0] + tally.drafted_at @ np.diff(passes)
        return drafting + verifying + tally.tokens * self.per_token

    def _passes(self, most: int) -> Any:
        """Straight lines join the known sizes, and the last line goes on. None is cheaper than size 1."""
        sizes, costs = zip(*sorted(self.target_passes.items()), strict=True)
        slope = max(0, (costs[-1] - costs[-2]) / (sizes[-1] - sizes[-2]))
        wanted = np.arange(1, most + 1)
        joined = np.interp(wanted, sizes, costs) + slope * np.maximum(0, wanted - sizes[-1])
        return np.maximum(joined, costs[0])


def typed_costs(
    plain_ms: float, verify_ms: Mapping[int, float], draft_ms: Mapping[str, float], batch_size: int
) -> Costs:
    """From the user's own engine. `verify_ms` goes by the number of guesses checked."""
    if not verify_ms or not all(1 <= k <= MAX_K for k in verify_ms):
        raise SpecvizError(f"Give the time of a pass that checks k guesses, with k from 1 to {MAX_K}.")
    for name, times, least in (
        ("A plain pass", [plain_ms], _LEAST_MS),
        ("A verifying pass", verify_ms.values(), _LEAST_MS),
        ("A draft pass", draft_ms.values(), 0),
    ):
        for time in times:
            if not (math.isfinite(time) and least <= time <= _MOST_MS):
                raise SpecvizError(f"{name} cannot take {time:g} ms. Give {least:g} to {_MOST_MS:,.0f}.")
    if not 1 <= batch_size <= MAX_BATCH:
        raise SpecvizError(f"The batch size is {batch_size}, but must be from 1 to {MAX_BATCH:,}.")
    return Costs(
        measured=False,
        batch_size=batch_size,
        plain_seconds=plain_ms / 1000,
        target_passes={1: 1.0, **{k + 1: time / plain_ms for k, time in sorted(verify_ms.items())}},
        drafts={draft: DraftCost(per_guess=time / plain_ms) for draft, time in draft_ms.items()},
    )


def needs_a_pass(draft: str) -> bool:
    """Whether typed costs must include this draft's. Lookup's is next to nothing in any engine."""
    return kind_named(draft).needs_a_pass
