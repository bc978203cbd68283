"""Replays a pass as a CUDA graph, so that the host starts it once, and not once for each operation."""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from specviz.decoding.clock import off_the_clock
from specviz.models.running.fixed.network import Inputs

Outputs = tuple[Tensor, ...]
Replay = Callable[[], Outputs]


def capture(work: Callable[[], Outputs], device: torch.device, pool: object) -> Replay:
    """Each replay reads the tensors that `work` read, and writes over the same outputs."""
    with torch.cuda.device(device):
        side = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        side.wait_stream(torch.cuda.current_stream())
        # Libraries choose their kernels and take their workspaces at first use, which no graph may hold.
        with torch.cuda.stream(side):
            work()
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=pool, capture_error_mode="thread_local"):  # type: ignore[arg-type]
            outputs = work()

    def replay() -> Outputs:
        with torch.cuda.device(device):
            graph.replay()
        return outputs

    # The first replay uploads the graph.
    replay()
    torch.cuda.synchronize(device)
    return replay


class Graphs:
    """Those of one store, by the shapes of their inputs. They never run at once, so they share memory."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._pool = torch.cuda.graph_pool_handle() if device.type == "cuda" else None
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
