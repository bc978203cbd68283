"""Acceptance and costs together: which draft and k to deploy, if any."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import msgspec

from specviz.replay.noise import TOO_CLOSE
from specviz.replay.prose.wording import counted, duration_text
from specviz.replay.speed import HOST_BOUND
from specviz.sweep.costs import Costs
from specviz.sweep.files.read_export import ExportedResults, Said
from specviz.sweep.intervals import Ratio
from specviz.sweep.judging.standing import WORTH_IT, Outcome, Standing, gives_too_few, lead, standing
from specviz.sweep.results import Results
from specviz.sweep.rows import Row
from specviz.trace.settings import MAX_K, NO_DRAFT, draft_shape


@dataclass(frozen=True)
class Recommendation:
    best: Row
    """Of the rows that pay, the one with the highest speed-up. If none pays, the highest of all."""
    speedup: Ratio
    with_prefill: Ratio
    """Has no value under typed costs."""
    outcome: Outcome
    """For the sweep: whether some row pays, or all lose, or it is too close to tell."""
    headline: str
    reason: str
    basis: str
    """Whose costs these are."""
    rivals: tuple[tuple[str, int], ...] = ()
    """If the best row pays: each draft and k that is too close to tell from it."""
    prompts_to_settle: int | None = None

    @property
    def speculate(self) -> bool:
        return self.outcome == "pays"


def short_names(drafts: Sequence[str]) -> dict[str, str]:
    """Each draft's last part, unless two would then read alike."""
    short = [PurePath(draft).name or draft for draft in drafts]
    return {
        draft: name if short.count(name) == 1 else draft for draft, name in zip(drafts, short, strict=True)
    }


def verdict(results: Results, costs: Costs | None, category: str | None = None) -> Recommendation | None:
    """None if there is no draft to judge, or no costs to judge it by."""
    rows = [row for row in results.rows(category) if row.draft != NO_DRAFT]
    if not (rows and costs):
        return None
    # Of two that show the same figure, the shorter draft wastes less on a busy server.
    ranked = sorted(rows, key=lambda row: (-round(row.speedup(costs).value or 0, 2), row.k))
    judging = _Judging(results, costs, {row: standing(row, costs) for row in ranked})
    # An export's choice stands, since it rested on counts for single prompts, which the export lacks.
    if (
        isinstance(results, ExportedResults)
        and (said := results.said)
        and (costs, category) == (results.costs, None)
    ):
        for row in rows:
            if (row.draft, row.k) == (said.draft, said.k):
                return _as_exported(said, judging.recommendation(row, pays=said.speculate))
    paying = judging.those("pays")
    return judging.recommendation((paying or ranked)[0], pays=bool(paying))


def _as_exported(said: Said, afresh: Recommendation) -> Recommendation:
    """An older export could not say "too close to tell", so it is put into words afresh."""
    if not said.outcome:
        return afresh
    return replace(
        afresh,
        outcome=said.outcome,
        headline=said.headline,
        reason=said.reason,
        basis=said.basis,
        rivals=tuple((rival.draft, rival.k) for rival in said.rivals),
        prompts_to_settle=said.prompts_to_settle,
    )


@dataclass(frozen=True)
class _Judging:
    results: Results
    costs: Costs
    standings: dict[Row, Standing]
    """From the highest speed-up to the lowest."""

    def recommendation(self, best: Row, *, pays: bool) -> Recommendation:
        outcome: Outcome = "loses"
        rivals: list[Row] = []
        to_settle = None
        if pays:
            outcome, rivals = "pays", self._rivals(best)
            sentences = [self._tie(rivals), self._evidence(best), *self._other_leaders(best)]
            if len(self.results.ks) > 1 and best.k == max(self.results.ks) < MAX_K:
                sentences.append("A larger k may do better.")
        elif unsettled := self.those("too close"):
            likeliest = best if best in unsettled else unsettled[0]
            outcome, to_settle = "too close", self.standings[likeliest].prompts_to_settle
            sentences = [self._way_to_settle(best, likeliest), self._evidence(best)]
        else:
            sentences = [self._evidence(best)]
        if self.costs.measured and self.results.infos[best.draft].host_bound:
            sentences.append(f"{HOST_BOUND} An engine without that limit may gain more.")
        return Recommendation(
            best=best,
            speedup=best.speedup(self.costs),
            with_prefill=best.speedup_with_prefill(self.costs),
            outcome=outcome,
            headline=self._headline(best, outcome, len(rivals)),
            reason=" ".join(filter(None, sentences)),
            basis=_basis(self.results, self.costs, self._speed(best)),
            rivals=tuple((row.draft, row.k) for row in rivals),
            prompts_to_settle=to_settle,
        )

    def those(self, outcome: Outcome) -> list[Row]:
        return [row for row, found in self.standings.items() if found.outcome == outcome]

    def _speed(self, row: Row) -> float:
        return row.speedup(self.costs).value or 0

    def _name(self, row: Row) -> str:
        shape = draft_shape(msgspec.structs.replace(self.results.settings, k=row.k))
        return f"{short_names(self.results.drafts)[row.draft]} with {shape}"

    def _rivals(self, best: Row) -> list[Row]:
        others = (row for row in (*self.those("pays"), *self.those("too close")) if row is not best)
        return [row for row in others if lead(best, row, self.costs).too_close]

    def _headline(self, best: Row, outcome: Outcome, rivals: int) -> str:
        kind = "measured" if self.costs.engine else "calculated" if self.costs.calculated_for else "forecast"
        if best.method == "estimate":
            kind = f"estimated {kind}" if kind == "forecast" else f"estimated and {kind}"
        figure = f"{kind} {self._speed(best):.2f}× plain decoding"
        if gives_too_few(best) and self._speed(best) >= WORTH_IT:
            figure = f"{best.tokens_per_pass.text('.2f')} tokens a pass, so its {figure} is noise"
        elif whole := best.speedup_with_prefill(self.costs).value:
            figure += f", {whole:.2f}× with prefill"
        if rivals:
            figure += f" (level with {counted(rivals, 'other')})"
        opening = {"pays": "Use", "too close": f"{TOO_CLOSE}. So far,", "loses": "Don't speculate. At best,"}
        flags = [self.results.flag, "Partial" if self.results.shortfall() else ""]
        return " · ".join([*filter(None, flags), f"{opening[outcome]} {self._name(best)}: {figure}"])

    def _evidence(self, row: Row) -> str:
        speedup, gives = row.speedup(self.costs), row.tokens_per_pass.value or 0
        sentences = []
        if speedup.value:
            round_cost = gives / speedup.value
            sentences.append(f"A round costs {round_cost:.2f} plain passes and gives {gives:.2f} tokens.")
        if speedup.interval:
            sources = [counted(row.prompts, "prompt")] if row.prompts > 1 else []
            if self.costs.measured:
                sources.append("timing noise")
            sentences.append(f"95% interval over {' and '.join(sources)}: {speedup.range_text('.2f')}×.")
        if row.prompts == 1:
            sentences.append("One prompt says little of others.")
        return " ".join(filter(None, [*sentences, self.standings[row].why]))

    def _tie(self, rivals: Sequence[Row]) -> str:
        if not rivals:
            return ""
        ks: dict[str, list[int]] = {}
        for row in rivals:
            ks.setdefault(row.draft, []).append(row.k)
        names = short_names(self.results.drafts)
        listed = [f"{names[draft]} with k = {', '.join(map(str, sorted(ks[draft])))}" for draft in ks]
        return f"{TOO_CLOSE} it from {', or from '.join(listed)}."

    def _other_leaders(self, best: Row) -> list[str]:
        """Of rows with a higher figure than the recommended one, which a reader would otherwise wonder at."""
        sentences = []
        top = next(iter(self.standings))
        if top is not best and (found := self.standings[top]).outcome != "pays":
            why = found.why or "That may be no gain at all."
            sentences.append(f"{self._name(top)} shows {self._speed(top):.2f}×. {why}")
        wholes = {row: row.speedup_with_prefill(self.costs).value or 0 for row in (best, *self.those("pays"))}
        whole_top = max(wholes, key=wholes.__getitem__)
        if wholes[whole_top] > WORTH_IT * wholes[best]:
            sentences.append(f"With prefill, {self._name(whole_top)} shows {wholes[whole_top]:.2f}×.")
        return sentences

    def _way_to_settle(self, best: Row, unsettled: Row) -> str:
        found = self.standings[unsettled]
        opening = ""
        if unsettled is not best:
            opening = f"{self._name(unsettled)}, at {self._speed(unsettled):.2f}×, may yet pay. "
        if found.prompts_to_settle:
            wanted = f"{found.prompts_to_settle} prompts or more"
            return f"{opening}To settle it, sweep about {wanted}; this has {unsettled.prompts}."
        if found.why:
            return opening if unsettled is best else opening + found.why
        return f"{opening}It is so near the least gain worth having that more prompts would hardly settle it."


def _basis(results: Results, costs: Costs, speed: float) -> str:
    plain = costs.batch_size / costs.plain_seconds
    rates = f"{plain:,.1f} → {plain * speed:,.1f} tokens a second"
    if costs.calculated_for:
        where = f"{costs.calculated_for}, batch size {costs.batch_size}"
        return " ".join([f"For {where}: at most {rates}.", *costs.remarks])
    if not costs.measured:
        where = f"the costs that you typed, at batch size {costs.batch_size}"
        return f"From {where}: a forecast of {rates}, prefill left out."
    assert results.began
    began, timed = results.began, f"{counted(costs.timed_passes, 'verifying pass')} timed"
    facts = [began.machine, f"plain pass {duration_text(costs.plain_seconds)}"]
    if costs.engine:
        opening = f"Measured in {costs.engine}, one request at a time"
    else:
        opening, rates = "Only for specviz on the machine that swept it", f"a forecast of {rates}"
        facts = [f"{began.device}, {began.dtype}, batch size 1", *facts, timed]
    return f"{opening} ({'; '.join(filter(None, facts))}): {rates} after prefill."
