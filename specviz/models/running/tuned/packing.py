"""Swaps a model's linear layers for packed ones, a layer at a time."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from transformers.pytorch_utils import Conv1D

from specviz.models.running.tuned import checks
from specviz.models.running.tuned.kernels import KERNELS, CompactLinear, Packed

_log = logging.getLogger(__name__)
_SHARE_AN_INPUT = (("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj"))
_TRIAL_BYTES = 96e6
"""More than a CPU's cache holds, so that the trial reads memory as a real pass does."""


@dataclass(frozen=True)
class _Group:
    """One linear layer, or several siblings that will become one product."""

    parent: nn.Module
    names: Sequence[str]

    def layers(self) -> list[nn.Module]:
        return [self.parent.get_submodule(name) for name in self.names]

    def tensors(self, dtype: torch.dtype) -> tuple[Tensor, Tensor | None, list[int]]:
        layers = self.layers()
        weights = [
            m.get_parameter("weight").T if type(m) is Conv1D else m.get_parameter("weight") for m in layers
        ]
        sizes = [len(weight) for weight in weights]
        weight = torch.empty(sum(sizes), weights[0].shape[1], dtype=dtype)
        for rows, part in zip(weight.split(sizes), weights, strict=True):  # type: ignore[no-untyped-call]
            rows.copy_(part.detach())
        biases = [m.get_parameter("bias").detach() for m in layers if m.bias is not None]
        return weight, torch.cat(biases).to(dtype) if biases else None, sizes


class _Fused(nn.Module):
    """One product for sibling layers. Whichever is called first with an input computes it for all."""

    def __init__(self, product: Packed, sizes: list[int]) -> None:
        super().__init__()
        self.product = product
        self.sizes = sizes
        self.waiting: dict[int, tuple[Tensor, Tensor]] = {}

    def part(self, inputs: Tensor, index: int) -> Tensor:
        if index not in self.waiting or self.waiting[index][0] is not inputs:
            parts = self.product(inputs).split(self.sizes, -1)
            self.waiting = {i: (inputs, part) for i, part in enumerate(parts)}
        return self.waiting.pop(index)[1]


class _Part(nn.Module):
    def __init__(self, fused: _Fused, index: int) -> None:
        super().__init__()
        self.fused = fused
        self.index = index

    def forward(self, inputs: Tensor) -> Tensor:
        return self.fused.part(inputs, self.index)


def _groups(model: nn.Module) -> Iterator[_Group]:
    for parent in model.modules():
        layers = {name: m for name, m in parent.named_children() if type(m) in (nn.Linear, Conv1D)}
        for names in _SHARE_AN_INPUT:
            siblings = [layer for name in names if isinstance(layer := layers.get(name), nn.Linear)]
            if len(siblings) == len(names) and len({(m.in_features, m.bias is None) for m in siblings}) == 1:
                yield _Group(parent, names)
                layers = {name: layer for name, layer in layers.items() if name not in names}
        yield from (_Group(parent, [name]) for name in layers)


def _probe(weight: Tensor, positions: int) -> Tensor:
    generator = torch.Generator().manual_seed(0)
    return torch.randn(1, positions, weight.shape[1], generator=generator).to(weight.dtype)


def _pack(kernel: type[Packed], weight: Tensor, bias: Tensor | None) -> Packed | None:
    """The packed layer, if this torch has the kernel and its result agrees with the stock layer's."""
    try:
        if kernel.suits(weight):
            packed, inputs = kernel(weight, bias), _probe(weight, 2)
            if checks.agrees(packed(inputs), linear(inputs, weight, bias), weight.dtype, 2e-5):
                return packed
    except (AttributeError, RuntimeError):
        _log.debug("%s is unavailable", kernel.title, exc_info=True)
    return None


def _wins(kernel: type[Packed], trial: Sequence[Tensor]) -> bool:
    packed = [layer for weight in trial if (layer := _pack(kernel, weight, None))]
    if len(packed) < len(trial):
        return False
    inputs = [(_probe(weight, 1), _probe(weight, 5)) for weight in trial]
    return checks.is_faster(
        lambda: [layer(each[i]) for i in (0, 1) for layer, each in zip(packed, inputs, strict=True)],
        lambda: [linear(each[i], weight) for i in (0, 1) for weight, each in zip(trial, inputs, strict=True)],
    )


@torch.no_grad()
def choose_kernel(model: nn.Module, dtype: torch.dtype) -> type[Packed] | None:
    """None if no kernel beats the stock one here."""
    trial: list[Tensor] = []
    for group in _groups(model):
        if sum(weight.nbytes for weight in trial) < _TRIAL_BYTES:
            trial.append(group.tensors(dtype)[0])
    return next((kernel for kernel in KERNELS if trial and _wins(kernel, trial)), None)


@dataclass(frozen=True)
class Packing:
    title: str
    packed_bytes: int


def linear_bytes(model: nn.Module) -> int:
    """The weights of the linear layers that are still stock."""
    return sum(m.get_parameter("weight").nbytes for group in _groups(model) for m in group.layers())


def matrix_sizes(model: nn.Module) -> list[int]:
    """How many numbers each packed matrix will hold."""
    return [sum(m.get_parameter("weight").numel() for m in group.layers()) for group in _groups(model)]


def worker_count() -> int:
    """Packing a matrix runs on one core. Each worker holds a float32 copy of its matrix, so keep them few."""
    return min(4, torch.get_num_threads())


def pack_weights(
    model: nn.Module, chosen: type[Packed], dtype: torch.dtype, advance: Callable[[int, int], None]
) -> Packing:
    """Pack the model in place. A matrix that does not suit the chosen kernel gets the next."""
    groups = list(_groups(model))

    @torch.no_grad()
    def swap(group: _Group) -> int:
        weight, bias, sizes = group.tensors(dtype)
        tries = (_pack(kernel, weight, bias) for kernel in KERNELS[KERNELS.index(chosen) :])
        packed = next((layer for layer in tries if layer), None)
        if packed is None:
            return 0
        fused = _Fused(packed, sizes)
        for index, name in enumerate(group.names):
            group.parent.add_module(name, _Part(fused, index) if len(sizes) > 1 else packed)
        return weight.nbytes // 2 if isinstance(packed, CompactLinear) else weight.nbytes

    pool, total = ThreadPoolExecutor(worker_count()), 0
    try:
        for done, size in enumerate(pool.map(swap, groups), 1):
            total += size
            advance(done, len(groups))
    finally:
        pool.shutdown(cancel_futures=True)
    return Packing(chosen.title, total)
