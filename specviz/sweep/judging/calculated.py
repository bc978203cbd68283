"""A sweep's costs on a machine that it never ran on, from the roofline."""

from statistics import fmean

from specviz.errors import SpecvizError
from specviz.roofline.checks import error_sentence
from specviz.roofline.hardware import Hardware
from specviz.roofline.passes import Workload
from specviz.roofline.sizes import MODELS, ModelSize, typed_size
from specviz.sweep.costs import Costs, DraftCost
from specviz.sweep.results import Results
from specviz.trace.header import ModelInfo
from specviz.trace.settings import LOOKUP, NO_DRAFT

_OWN_ALL_THEY_READ = ("model", "retokenized", "layers", "eagle3")
"""Other heads borrow the target's output layer, or draft a block in one pass."""
_ALIKE = 0.005


def mean_context(results: Results) -> int:
    return round(fmean(one.prompt_tokens + len(one.token_ids) / 2 for one in results.swept))


def calculated_costs(
    results: Results, hardware: Hardware, bits: float = 16, batch: int = 1, context: int | None = None
) -> Costs:
    """Without a `context`, it is the mean one of the sweep's own passes."""
    target = _size("the target", results.began.target if results.began else None)
    work = Workload(hardware, target, bits, mean_context(results) if context is None else context, batch)
    free = [draft for draft in results.drafts if draft in (LOOKUP, NO_DRAFT)]
    sizes = {d: _size(f"the draft “{d}”", results.infos[d].model) for d in results.drafts if d not in free}
    plain, widest = work.pass_time().seconds, max(row.each.k for row in results.rows())
    guessed = any(size not in MODELS.values() for size in (target, *sizes.values()))
    remarks = [
        work.memory_warning(max(sizes.values(), key=lambda size: size.parameters, default=0)),
        error_sentence(),
        "The KV cache's size is guessed from the number of weights." * guessed,
    ]
    return Costs(
        measured=False,
        batch_size=batch,
        plain_seconds=plain,
        target_passes={size: work.pass_time(size).seconds / plain for size in range(1, widest + 2)},
        drafts={
            draft: DraftCost(per_guess=work.guess_seconds(sizes.get(draft, 0)) / plain)
            for draft in results.drafts
        },
        calculated_for=f"{hardware.name}, {bits:g}-bit weights, a context of {work.context:,} tokens",
        remarks=tuple(filter(None, remarks)),
    )


def _size(name: str, info: ModelInfo | None) -> ModelSize:
    if not (info and info.parameters and info.kind in _OWN_ALL_THEY_READ):
        raise SpecvizError(
            f"This sweep does not say how many weights a pass of {name} reads, so its cost cannot be "
            "calculated. Type your own engine's times instead."
        )
    for known in MODELS.values():
        if info.layers in (None, known.layers) and abs(known.parameters / info.parameters - 1) < _ALIKE:
            return known
    return typed_size(info.parameters, info.layers)
