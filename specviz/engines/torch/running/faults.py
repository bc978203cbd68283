"""The latest failure of a GPU in this process. No torch, so that the window can ask about it."""

from dataclasses import dataclass

from specviz.errors import GpuFailure


@dataclass(frozen=True)
class GpuFault:
    cause: str
    lost: bool
    """Whether it no longer computes. After an illegal memory access, CUDA refuses the process for good."""

    @property
    def summary(self) -> str:
        return f"The GPU failed ({self.cause})."

    @property
    def message(self) -> str:
        retry = "This process cannot use it any more. Start again" if self.lost else "Try again"
        return f"{self.summary} {retry} on the plain path (--stock), or else on the CPU (--device cpu)."


_latest: GpuFault | None = None


def record(fault: GpuFault) -> GpuFailure:
    """Remember a fault, and return the error to raise."""
    global _latest
    _latest = fault
    return GpuFailure(fault.message)


def fault_behind(message: str) -> GpuFault | None:
    """Return the fault that an error's message reports. Events and lanes carry only the message."""
    return _latest if _latest and _latest.message in message else None


def gpu_is_lost() -> bool:
    return _latest is not None and _latest.lost


def check_gpu_is_not_lost() -> None:
    if _latest and _latest.lost:
        raise GpuFailure(_latest.message)
