"""What the benchmark compares us with: transformers' own `generate`, and a bare read of memory."""

from collections.abc import Sequence
from time import perf_counter

import torch

from specviz.engines.torch.loading.planning import Plan
from specviz.engines.torch.loading.weights import read_module
from specviz.engines.torch.running import devices
from specviz.engines.torch.running.cached import TransformersModel


class Reference:
    """A second copy of a pair, on stock layers."""

    def __init__(self, plan: Plan) -> None:
        parameters = sum(blueprint.parameters for blueprint in plan.blueprints)
        devices.check_room(
            plan.dtype, plan.device, parameters * plan.dtype.itemsize, devices.free_bytes(plan.device)
        )
        self._target, self._draft = (read_module(b.source, plan.device, plan.dtype) for b in plan.blueprints)

    def draft_cache(self) -> TransformersModel:
        return TransformersModel(self._draft, None)

    def generate(self, prompt_ids: Sequence[int], count: int, *, assisted: bool) -> list[int]:
        """Decode greedily. Assisted generation keeps its own defaults for the draft's length."""
        ids = torch.tensor([prompt_ids], device=self._target.device)
        with devices.memory_guard():
            output = self._target.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                max_new_tokens=count,
                do_sample=False,
                repetition_penalty=1.0,
                assistant_model=self._draft if assisted else None,
            )
        tokens: list[int] = output[0, len(prompt_ids) :].tolist()
        return tokens


class MemoryReader:
    """Times a sum over a buffer: the least that a pass over as many bytes of weights could take."""

    def __init__(self, size: int, device: torch.device) -> None:
        self._buffer = torch.ones(max(1, size // 4), dtype=torch.float32, device=device)

    def __call__(self) -> float:
        started = perf_counter()
        self._buffer.sum().item()
        return perf_counter() - started
