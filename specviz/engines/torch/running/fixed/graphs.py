"""Replays a pass as a CUDA graph, so that the host starts it once, and not once for each operation."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor

from specviz.decoding.clock import off_the_clock
from specviz.engines.torch.running.fixed.network import Inputs

Outputs = tuple[Tensor, ...]
Replay = Callable[[], Outputs]

_one_capture = threading.Lock()
"""torch allows one capture at a time in a process, and each window and Session has a thread of its own."""


@cache
def _capture_stream(index: int) -> torch.cuda.Stream:
    """Return the one stream for a GPU. The libraries keep a workspace for every stream that they meet."""
    return torch.cuda.Stream(index)  # type: ignore[no-untyped-call]


@contextmanager
def _on_the_capture_stream() -> Iterator[torch.cuda.Stream]:
    """Switch streams, and switch back even after a failed capture, which `torch.cuda.graph` does not."""
    main = torch.cuda.current_stream()
    side = _capture_stream(torch.cuda.current_device())
    side.wait_stream(main)
    try:
        with torch.cuda.stream(side):
            yield side
    finally:
        main.wait_stream(side)


@contextmanager
def _own_workspace() -> Iterator[None]:
    """Make cuBLAS take a new workspace, which a capture puts in the memory of its own graph.

    Otherwise all graphs of a stream use one workspace, and torch frees it with the first of them to go
    (pytorch/pytorch#193402). torch's inductor guards its captures with the same private call.
    """
    torch._C._cuda_clearCublasWorkspaces()
    try:
        yield
    finally:
        torch._C._cuda_clearCublasWorkspaces()


def capture(work: Callable[[], Outputs], device: torch.device, pool: Any) -> Replay:
    """Each replay reads the tensors that `work` read, and writes over the same outputs."""
    with _one_capture, torch.cuda.device(device), _on_the_capture_stream() as side:
        # Libraries choose their kernels at first use, which no graph may hold.
        work()
        graph = torch.cuda.CUDAGraph()
        with _own_workspace(), torch.cuda.graph(graph, pool, side, capture_error_mode="thread_local"):
            outputs = work()

    def replay() -> Outputs:
        with torch.cuda.device(device):
            graph.replay()
        return outputs

    # The first replay uploads the graph.
    replay()
    torch.cuda.current_stream(device).synchronize()
    return replay


class Graphs:
    """The graphs of one store, by their inputs' shapes. They never run at once, so they share memory."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._pool = torch.cuda.graph_pool_handle()
        self._captured: dict[Hashable, tuple[Inputs, Replay]] = {}

    def run(self, work: Callable[[Inputs], Outputs], inputs: Inputs, purpose: Hashable) -> Outputs:
        """`inputs` are on the host. The outputs last until the next call."""
        key = purpose, inputs.hidden.shape, len(inputs.keep)
        if key not in self._captured:
            with off_the_clock():
                fixed = Inputs(*(each.to(self._device, copy=True) for each in inputs))
                # A pass only writes its own slots, so running it more than once does no harm.
                self._captured[key] = fixed, capture(lambda: work(fixed), self._device, self._pool)
        fixed, replay = self._captured[key]
        for there, here in zip(fixed, inputs, strict=True):
            there.copy_(here, non_blocking=True)
        return replay()
