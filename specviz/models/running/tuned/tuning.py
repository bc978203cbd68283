"""Puts a model on the fastest path that proves right, and says which that is."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from specviz.decoding.interfaces import CachedModel
from specviz.errors import SpecvizError, first_line
from specviz.models.finding.folders import are_pickles, tensor_types
from specviz.models.finding.hub import Source
from specviz.models.running.cached import TransformersModel
from specviz.models.running.tuned import checks
from specviz.models.running.tuned.kernels import CompactLinear
from specviz.models.running.tuned.packing import Packing, choose_kernel, pack_weights
from specviz.models.running.tuned.traced import TracedModel, TracedPass, Untraceable, record

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuning:
    description: str
    packing: Packing | None = None
    recording: TracedPass | None = None


def load_tuned(
    read: Callable[[torch.dtype], Any],
    source: Source,
    dtype: torch.dtype,
    advance: Callable[[int, int], None],
    check_full_width: Callable[[], None],
) -> tuple[Any, Tuning]:
    """`read` loads the stock model in a dtype. `check_full_width` raises unless it fits uncompacted."""
    module = _read_compactly(read, source, dtype)
    widen = dtype == torch.float32 and module.dtype != dtype
    kernel = choose_kernel(module, dtype)
    if kernel is not CompactLinear:
        check_full_width()
    packing = pack_weights(module, kernel, dtype, advance) if kernel else None
    if widen:
        module.float()
        module.config.dtype = dtype
    elif packing:
        # What is left of the weights would otherwise keep the whole checkpoint mapped.
        for parameter in module.parameters():
            parameter.data = parameter.data.clone()
    return module, traced(module, packing)


def traced(module: Any, packing: Packing | None) -> Tuning:
    """With a recording of the module's pass, if one proves right and faster."""
    weights = (
        f"packed weights ({packing.title})" if packing else "stock weights (packing is absent or no faster)"
    )
    try:
        return Tuning(f"{weights}, traced pass", packing, _proven_recording(module))
    except SpecvizError:
        raise
    except Exception as error:
        _log.debug("Not traced", exc_info=True)
        return Tuning(f"{weights}, not traced: {first_line(error)}", packing)


def can_widen_later(module: Any) -> bool:
    """A constant that the model worked out in 16 bits (Gemma's embedding scale) is not float32's."""
    return module.dtype.itemsize == 2 and not any(buffer.dtype == module.dtype for buffer in module.buffers())


def _read_compactly(read: Callable[[torch.dtype], Any], source: Source, dtype: torch.dtype) -> Any:
    """Leave a 16-bit checkpoint as it is for now, rather than build a float32 copy only to pack it."""
    stored = set()
    for shard in () if are_pickles(source.weights) else source.weights:
        stored |= set(tensor_types(source.folder / shard).values())
    if dtype != torch.float32 or stored not in ({"BF16"}, {"F16"}):
        return read(dtype)
    module = read(torch.bfloat16 if stored == {"BF16"} else torch.float16)
    if can_widen_later(module):
        return module
    del module
    return read(dtype)


def _exercise(model: CachedModel) -> torch.Tensor:
    """Logits from passes of other lengths than the recorded one, with a rewind between them."""
    tokens = [token % model.width for token in (5, 11, 7, 13, 3, 17, 2, 19)]
    logits = [model.extend(tokens[:6], 1), model.extend(tokens[3:], 5)]
    model.rewind(7)
    logits.append(model.extend(tokens[:1], 1))
    return torch.cat([torch.from_numpy(rows) for rows in logits])


def _proven_recording(module: Any) -> TracedPass:
    recording = record(module)
    traced, stock = TracedModel(recording, None), TransformersModel(module, None)
    if not checks.agrees(_exercise(traced), _exercise(stock), module.dtype, 1e-4):
        raise Untraceable("the traced pass gave other logits")
    if not checks.is_faster(lambda: traced.extend([0], 1), lambda: stock.extend([0], 1)):
        raise Untraceable("tracing is no faster")
    return recording
