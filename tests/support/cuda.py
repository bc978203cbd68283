"""A stand-in for CUDA's streams and graphs, on the CPU, under torch's own `torch.cuda.graph`.

It follows these rules, which were read in torch's source and its issues, and not seen on a GPU:

- A replay repeats the captured operations on the same tensors. No Python runs.
- Reading a value on the host spoils a capture, and ending that capture raises too.
- Only one capture may be under way in the process.
- A matrix product uses its stream's cuBLAS workspace, which is made at first use. One that is made during
  a capture lies in the graph's pool, which lasts as long as any graph of that pool.
- A graph that goes drops the workspace of its stream (pytorch/pytorch#175276). Replaying a graph whose
  workspace is gone is an illegal memory access (pytorch/pytorch#193402).
- An illegal memory access is sticky: everything fails from then on.
"""

import weakref
from contextlib import nullcontext
from dataclasses import dataclass

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

ILLEGAL_ACCESS = "CUDA error: an illegal memory access was encountered"
_PRODUCTS = {"linear", "matmul", "mm", "addmm", "bmm"}
_READS = {"item", "_local_scalar_dense", "is_nonzero", "nonzero"}


class Stream:
    def wait_stream(self, other):
        pass

    def synchronize(self):
        pass


@dataclass(eq=False)
class Workspace:
    pool: object


class Graph:
    def __init__(self, cuda):
        self._cuda, self.stream, self.pool = cuda, None, None
        self.operations, self.workspaces, self.spoilt = [], set(), False

    def capture_begin(self, pool=None, **_):
        assert self._cuda.current is not self._cuda.default, "A capture needs a stream of its own."
        assert not self._cuda.capturing, "Another capture is under way."
        self.stream, self.pool = self._cuda.current, pool or object()
        self._cuda.capturing = self
        self._cuda.graphs.add(self)
        self._cuda.captures += 1

    def capture_end(self):
        self._cuda.capturing = None
        if self.spoilt:
            raise torch.AcceleratorError(
                "CUDA error: operation failed due to a previous error during capture"
            )

    def replay(self):
        if not all(map(self._cuda.holds, self.workspaces)):
            self._cuda.lost = True
        for operation, arguments, options, outputs in self.operations:
            again = operation(*arguments, **options)
            for kept, new in zip(tree_leaves(outputs), tree_leaves(again), strict=True):
                if isinstance(kept, torch.Tensor) and kept.data_ptr() != new.data_ptr():
                    kept.copy_(new)

    def __del__(self):
        self._cuda.workspaces.pop(self.stream, None)


class Cuda(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.default = self.current = Stream()
        self.graphs, self.workspaces, self.capturing = weakref.WeakSet(), {}, None
        self.streams = self.captures = 0
        self.lost = False

    def holds(self, workspace):
        in_a_pool = any(graph.pool is workspace.pool for graph in self.graphs)
        return in_a_pool or workspace in self.workspaces.values()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if self.lost:
            raise torch.AcceleratorError(ILLEGAL_ACCESS)
        name, graph, options = operation.overloadpacket.__name__, self.capturing, options or {}
        if graph and name in _READS:
            graph.spoilt = True
            raise torch.AcceleratorError("CUDA error: operation not permitted when stream is capturing")
        if name in _PRODUCTS:
            workspace = self.workspaces.setdefault(self.current, Workspace(graph.pool if graph else None))
            if graph:
                graph.workspaces.add(workspace)
        outputs = operation(*arguments, **options)
        if graph:
            graph.operations.append((operation, arguments, options, outputs))
        return outputs


class _StreamContext:
    """Like torch's, it restores the stream only when it is exited, and not when it is dropped."""

    def __init__(self, cuda, stream):
        self._cuda, self._stream = cuda, stream

    def __enter__(self):
        self._before, self._cuda.current = self._cuda.current, self._stream

    def __exit__(self, *_):
        self._cuda.current = self._before


@pytest.fixture
def cuda(monkeypatch):
    from specviz.engines.torch.running import faults
    from specviz.engines.torch.running.fixed import graphs

    fake = Cuda()

    # Classes, since modules that are imported meanwhile use them in annotations.
    class ItsGraph(Graph):
        def __init__(self):
            super().__init__(fake)

    class ItsStream(Stream):
        def __init__(self, device=None):
            fake.streams += 1

    replacements = {
        "CUDAGraph": ItsGraph,
        "Stream": ItsStream,
        "current_device": lambda: 0,
        "current_stream": lambda device=None: fake.current,
        "device": nullcontext,
        "empty_cache": lambda: None,
        "graph_pool_handle": object,
        "stream": lambda stream: _StreamContext(fake, stream),
        "synchronize": lambda device=None: None,
    }
    for name, replacement in replacements.items():
        monkeypatch.setattr(torch.cuda, name, replacement)
    monkeypatch.setattr(torch.cuda.graph, "default_capture_stream", None)
    monkeypatch.setattr(torch._C, "_cuda_clearCublasWorkspaces", fake.workspaces.clear, raising=False)
    monkeypatch.setattr(torch._C, "_host_emptyCache", lambda: None, raising=False)
    monkeypatch.setattr(faults, "_latest", None)
    graphs._capture_stream.cache_clear()
    with fake:
        yield fake
    graphs._capture_stream.cache_clear()


@pytest.fixture
def failing_gpu(monkeypatch):
    """The CPU plays a GPU. Set `after` to a number of tuned passes, and `sticky` if it never recovers."""
    from specviz.engines.torch.running import devices, faults
    from specviz.engines.torch.running.fixed.model import FixedModel
    from specviz.engines.torch.running.tuned import checks

    gpu, run = FailingGpu(), FixedModel._run

    def run_or_fail(model, inputs):
        gpu.count_a_pass()
        return run(model, inputs)

    monkeypatch.setattr(FixedModel, "_run", run_or_fail)
    monkeypatch.setattr(checks, "is_faster", lambda *_: True)
    monkeypatch.setattr(devices, "_compute_on", gpu.probe)
    monkeypatch.setattr(devices, "_probed", {torch.device("cuda"): None})
    monkeypatch.setattr(faults, "_latest", None)
    return gpu


@dataclass
class FailingGpu:
    after: float = float("inf")
    sticky: bool = True

    def count_a_pass(self):
        self.after -= 1
        if self.after < 0:
            raise torch.AcceleratorError(ILLEGAL_ACCESS if self.sticky else "CUDA error: invalid argument")

    def probe(self, device):
        if self.sticky and self.after < 0:
            raise torch.AcceleratorError(ILLEGAL_ACCESS)
