"""Acceptance and costs together: which draft and k to deploy, if any."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from specviz.analysis.sweep.costs import Costs
from specviz.analysis.sweep.intervals import Ratio
from specviz.analysis.sweep.results import Results, Row
from specviz.replay.wording import counted, duration_text
from specviz.trace.settings import MAX_K, NO_DRAFT

WORTH_IT = 1.05
"""A smaller forecast is no reason to run a draft: timing noise alone is as large."""
_TIE = 1.01


@dataclass(frozen=True)
class Verdict:
    best: Row
    """The fastest way to speculate, even if plain decoding beats it."""
    speedup: Ratio
    speculate: bool
    headline: str
    reason: str
    basis: str
    """Whose costs these are."""


def short_names(drafts: Sequence[str]) -> dict[str, str]:
    """Each draft's last part, unless two would then read alike."""
    short = [PurePath(draft).name or draft for draft in drafts]
    return {
        draft: name if short.count(name) == 1 else draft for draft, name in zip(drafts, short, strict=True)
    }


def verdict(results: Results, costs: Costs | None, category: str | None = None) -> Verdict | None:
    """None if there is no draft to judge, or no costs to judge it by."""
    rows = [row for row in results.rows(category) if row.draft != NO_DRAFT]
    if not (rows and costs):
        return None
    speeds = [row.speedup(costs).value or 0 for row in rows]
    fastest = max(speeds)
    speculate = fastest >= WORTH_IT
    floor = max(fastest / _TIE, WORTH_IT if speculate else 0)
    # Among near-equals, the shorter draft wastes less on a busy server.
    speed, best = min(((s, r) for s, r in zip(speeds, rows, strict=True) if s >= floor), key=lambda x: x[1].k)

    speedup, gives = best.speedup(costs), best.tokens_per_pass.value or 0
    choice = f"{short_names(results.drafts)[best.draft]} with k = {best.k}"
    kind = "estimated forecast" if best.method == "estimate" else "forecast"
    figure = f"{kind} {speed:.2f}× plain decoding"
    headline = f"Use {choice}: {figure}" if speculate else f"Don't speculate. At best, {choice}: {figure}"
    if not results.rule.lossless:
        headline = f"LOSSY · {headline}"

    reason = f"A round costs {gives / speed:.2f} plain passes and gives {gives:.2f} tokens."
    if speedup.interval:
        reason += f" 95% interval over {best.prompts} prompts: {speedup.range_text('.2f')}×"
        reason += ", so it may not pay." if speculate and speedup.interval[0] < 1 else "."
    else:
        reason += " An interval takes more prompts."
    if not speculate and speed > 1:
        reason += f" A gain under {WORTH_IT - 1:.0%} is too small to count on."
    if speculate and len(results.ks) > 1 and best.k == max(results.ks) < MAX_K:
        reason += " A larger k may do better."
    return Verdict(best, speedup, speculate, headline, reason, _basis(results, costs, speed))


def _basis(results: Results, costs: Costs, speed: float) -> str:
    plain = costs.batch_size / costs.plain_seconds
    rates = f"{plain:,.1f} → {plain * speed:,.1f} tokens a second, prefill left out."
    if not costs.measured:
        return f"From the costs that you typed, at batch size {costs.batch_size}: {rates}"
    assert results.began
    timed = counted(costs.timed_passes, "verifying pass")
    return (
        f"For specviz on this machine only ({results.began.device}, {results.began.dtype}, batch size 1; "
        f"plain pass {duration_text(costs.plain_seconds)}; {timed} timed): {rates}"
    )
