"""Chooses a device and a dtype, and knows how much fits there."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from statistics import median

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from specviz.decoding.clock import perf_counter
from specviz.decoding.interfaces import Floats
from specviz.engines.torch.running import faults
from specviz.engines.torch.running.gpu import installed_gpu
from specviz.engines.torch.running.memory import free_memory, trim_heap
from specviz.errors import SpecvizError, first_line
from specviz.installation import gpu_advice
from specviz.progress import size_text

_REMEDY = "Choose smaller models, a shorter prompt or a half-precision dtype, or close other programs."
_UNPLANNED = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_OUT_OF_MEMORY = (
    "out of memory",
    "can't allocate memory",
    "not enough memory",
    "cannot allocate memory",
    "cublas_status_alloc_failed",
    # MPS, for one tensor that is larger than the GPU allows.
    "invalid buffer size",
)
_GPU_ERROR = re.compile(r"(CUDA|CUDA driver|HIP|cuDNN) error|(CU|HIP)BLAS_STATUS_|\bMPS\b")
_FLOAT32_MARGIN = 1.1
"""On a CPU, `auto` chooses float32 only if this many times its need is free."""
_HOST_BOUND_WAIT = 0.2
"""A pass is bound by the host if it waits for the device for less than this share of its time."""
_waits = threading.local()
_probed: dict[torch.device, str | None] = {}
"""Why each GPU failed its latest probe, or None if it passed."""


def choose_device(wanted: str) -> torch.device:
    """`auto` is the first GPU that computes, or else the CPU."""
    if wanted == "cpu":
        return torch.device("cpu")
    faults.check_gpu_is_not_lost()
    if wanted == "auto":
        return next((gpu for gpu in listed_gpus() if not why_unusable(gpu)), torch.device("cpu"))
    kind, _, index = wanted.partition(":")
    if torch.device(kind) not in listed_gpus() or (index and int(index) >= torch.cuda.device_count()):
        raise SpecvizError(f"The device {wanted} is not available to torch here. Use the device auto.")
    device = torch.device(kind, int(index)) if index else torch.device(kind)
    if reason := why_unusable(device):
        raise SpecvizError(
            f"torch {torch.__version__} cannot compute on {wanted} ({reason}), so use the device cpu. "
            f"{gpu_advice()}"
        )
    return device


def listed_gpus() -> list[torch.device]:
    """List the GPUs that torch calls available. It does so even if it has no kernels for the card."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [torch.device(kind) for kind, present in available.items() if present]


def why_unusable(gpu: torch.device) -> str | None:
    """Try one real operation on the GPU, and return the error if it fails."""
    try:
        _compute_on(gpu)
    except RuntimeError as error:
        _probed[gpu] = first_line(error)
    else:
        _probed[gpu] = None
    return _probed[gpu]


def _compute_on(gpu: torch.device) -> None:
    ones = torch.ones(2, 2, dtype=torch.float32, device=gpu)
    (ones @ ones).cpu()


def unused_gpu_warning(device: torch.device) -> str | None:
    if device.type != "cpu" or faults.gpu_is_lost():
        return None
    if gpus := listed_gpus():
        # Not probed here, since a probe takes GPU memory from one who has asked for the CPU.
        if reason := _probed.get(gpus[0]):
            return (
                f"torch {torch.__version__} cannot compute on this machine's GPU ({reason}), so the run is "
                f"on the CPU. {gpu_advice()}"
            )
        return "A GPU is available, but this run is on the CPU. Set the device to auto to use it."
    if gpu := installed_gpu():
        return (
            f"This machine has a GPU ({gpu}) that torch {torch.__version__} cannot use, so the run is on "
            f"the CPU. {gpu_advice()}"
        )
    return None


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + spare
    if device.type == "mps":
        # It shares the main memory with every other program.
        return min(torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory(), free_memory())
    return free_memory()


def choose_dtype(
    wanted: str, device: torch.device, need: Callable[[torch.dtype], int], room: int
) -> torch.dtype:
    """`need` gives the bytes that the models take in a dtype."""
    if wanted != "auto":
        dtype: torch.dtype = getattr(torch, wanted)
        return dtype
    if device.type == "cpu":
        return torch.float32 if need(torch.float32) * _FLOAT32_MARGIN <= room else torch.bfloat16
    return torch.bfloat16 if _has_bfloat16(device) else torch.float16


def _has_bfloat16(device: torch.device) -> bool:
    """Some models, such as Gemma 3, overflow in float16."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    try:
        ones = torch.ones(2, 2, dtype=torch.bfloat16, device=device)
        return float((ones @ ones).sum()) == 8
    except (RuntimeError, TypeError):
        return False


@contextmanager
def passing(device: torch.device) -> Iterator[None]:
    """Enclose a pass. This leaves out cuDNN's attention, which would stop to plan each new shape."""
    kernels = sdpa_kernel(_UNPLANNED) if device.type == "cuda" else nullcontext()
    with torch.inference_mode(), memory_guard(), kernels:
        yield


def to_host(values: torch.Tensor) -> Floats:
    """The copy also waits for the device, so a pass is timed to its end."""
    started = perf_counter()
    copied: Floats = values.float().to("cpu", copy=True).numpy()
    _waits.latest = perf_counter() - started
    return copied


def is_bound_by_host(one_pass: Callable[[], object]) -> bool:
    """Whether the device has all but finished by the time that the host has started the last operation."""
    shares = []
    for _ in range(5):
        started = perf_counter()
        one_pass()
        shares.append(_waits.latest / (perf_counter() - started))
    return float(median(shares)) < _HOST_BOUND_WAIT


def check_room(dtype: torch.dtype, device: torch.device, need: int, room: int, remedy: str = _REMEDY) -> None:
    """Refuse models that cannot fit, since Linux would sooner kill the process than say so."""
    if need > room:
        raise SpecvizError(
            f"Not enough memory: the models need up to {size_text(need)} in {dtype_name(dtype)}, and "
            f"{size_text(room)} is free on the {device} device. {remedy}"
        )


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def release_memory() -> None:
    """Hand memory that torch has freed back to the system and the GPU."""
    trim_heap()
    if faults.gpu_is_lost():
        # Every call to it raises, and only the end of the process frees its memory.
        return
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.empty_cache()
    elif torch.backends.mps.is_available():
        torch.mps.empty_cache()


@contextmanager
def memory_guard() -> Iterator[None]:
    """Turn each back end's way of running out of memory into one message, and a GPU's errors into another."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        said = str(error).lower()
        exhausted = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if exhausted or any(sign in said for sign in _OUT_OF_MEMORY):
            raise SpecvizError(f"Out of memory. {_REMEDY}") from None
        if isinstance(error, torch.AcceleratorError) or _GPU_ERROR.search(str(error)):
            in_use = [gpu for gpu, reason in _probed.items() if reason is None]
            lost = faults.gpu_is_lost() or any(why_unusable(gpu) for gpu in in_use)
            raise faults.record(faults.GpuFault(first_line(error), lost)) from error
        raise
