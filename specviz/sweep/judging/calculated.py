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

_SAME_SIZE = 0.005
"""A model is taken to be a known one if their numbers of weights differ by less than this share."""


def mean_context(results: Results) -> int:
    """Returns the mean length of the text, prompt included, over the sweep's passes."""
    return round(fmean(one.prompt_tokens + len(one.token_ids) / 2 for one in results.swept))


def calculated_costs(
    results: Results, hardware: Hardware, bits: float = 16, batch: int = 1, context: int | None = None
) -> Costs:
    """Prices the sweep's models on that hardware. The `context` defaults to the sweep's own mean."""
    target_size = _size("the target", results.began.target if results.began else None)
    if context is None:
        context = mean_context(results)
    work = Workload(hardware, target_size, bits, context, batch)
    draft_sizes = {
        draft: _size(f"the draft “{draft}”", results.infos[draft].model)
        for draft in results.drafts
        if draft not in (LOOKUP, NO_DRAFT)
    }

    largest_draft = max(draft_sizes.values(), key=lambda size: size.parameters, default=0)
    remarks = [work.memory_warning(largest_draft), error_sentence()]
    if any(size not in MODELS.values() for size in (target_size, *draft_sizes.values())):
        remarks.append("The KV cache's size is guessed from the number of weights.")

    plain_seconds = work.pass_time().seconds
    largest_pass = max(row.each.k for row in results.rows()) + 1
    return Costs(
        measured=False,
        batch_size=batch,
        plain_seconds=plain_seconds,
        target_passes={
            positions: work.pass_time(positions).seconds / plain_seconds
            for positions in range(1, largest_pass + 1)
        },
        drafts={
            draft: DraftCost(per_guess=work.guess_seconds(draft_sizes.get(draft, 0)) / plain_seconds)
            for draft in results.drafts
        },
        calculated_for=f"{hardware.name}, {bits:g}-bit weights, a context of {work.context:,} tokens",
        remarks=tuple(filter(None, remarks)),
    )


def _size(name: str, info: ModelInfo | None) -> ModelSize:
    if not (info and info.parameters and info.drafting.cost_follows_size):
        raise SpecvizError(
            f"This sweep does not say how many weights a pass of {name} reads, so its cost cannot be "
            "calculated. Type your own engine's times instead."
        )
    for known in MODELS.values():
        same_weights = abs(known.parameters / info.parameters - 1) < _SAME_SIZE
        if same_weights and info.layers in (None, known.layers):
            return known
    return typed_size(info.parameters, info.layers)
