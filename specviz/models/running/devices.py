"""Chooses a device and a dtype, and knows how much fits there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from specviz.errors import SpecvizError
from specviz.installation import gpu_advice
from specviz.models.progress import size_text
from specviz.models.running.gpu import installed_gpu
from specviz.models.running.memory import free_memory, trim_heap

_REMEDY = "Choose smaller models, a shorter prompt or a half-precision dtype, or close other programs."


def choose_device(wanted: str) -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted == "auto":
        return torch.device(next(name for name, present in available.items() if present))
    kind, _, index = wanted.partition(":")
    if not available[kind] or (index and int(index) >= torch.cuda.device_count()):
        raise SpecvizError(f"The device {wanted} is not available to torch here. Use the device auto.")
    return torch.device(kind, int(index)) if index else torch.device(kind)


def unused_gpu_warning(device: torch.device) -> str | None:
    if device.type != "cpu":
        return None
    if choose_device("auto").type != "cpu":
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
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    return free_memory()


def choose_dtype(
    wanted: str, device: torch.device, need: Callable[[torch.dtype], int], room: int
) -> torch.dtype:
    """`need` gives the bytes that the models take in a dtype."""
    if wanted != "auto":
        dtype: torch.dtype = getattr(torch, wanted)
        return dtype
    if device.type == "cpu":
        return torch.float32 if need(torch.float32) * 1.1 <= room else torch.bfloat16
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    return torch.float16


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
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.empty_cache()
    elif torch.backends.mps.is_available():
        torch.mps.empty_cache()


@contextmanager
def memory_guard() -> Iterator[None]:
    """Turn each back end's way of running out of memory into one message."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        signs = ("out of memory", "can't allocate memory", "not enough memory", "cannot allocate memory")
        exhausted = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if exhausted or any(sign in str(error).lower() for sign in signs):
            raise SpecvizError(f"Out of memory. {_REMEDY}") from None
        raise
