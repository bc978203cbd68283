"""Machines, by their published peaks. docs/roofline.md has the sources."""

from dataclasses import dataclass

from specviz.errors import SpecvizError
from specviz.roofline.amounts import require

GB = 1e9
TFLOP = 1e12


@dataclass(frozen=True)
class Hardware:
    name: str
    bandwidth: float
    """The memory's bandwidth, in bytes a second."""
    flops: float
    """Operations a second on dense 16-bit matrices. Quantized weights are widened to that."""
    memory: float | None = None
    """The memory's size in bytes. If it is None, everything fits."""

    def __post_init__(self) -> None:
        require("The bandwidth", self.bandwidth / GB, 0.1, 1e7, "GB/s")
        require("The arithmetic", self.flops / TFLOP, 0.001, 1e7, "TFLOP/s")
        if self.memory is not None:
            require("The memory", self.memory / GB, 0.1, 1e7, "GB")


HARDWARE = {
    "laptop": Hardware("MacBook Air (M2)", 100 * GB, 3.58 * TFLOP, 24 * GB),
    "mac": Hardware("Mac Studio (M2 Ultra)", 800 * GB, 27.2 * TFLOP, 192 * GB),
    "rtx4090": Hardware("GeForce RTX 4090", 1008 * GB, 165.15 * TFLOP, 24 * GB),
    "a100": Hardware("A100 SXM", 2039 * GB, 312 * TFLOP, 80 * GB),
    "h100": Hardware("H100 SXM", 3350 * GB, 989.4 * TFLOP, 80 * GB),
}


def typed_hardware(gb_per_second: float, teraflops: float, memory_gb: float | None = None) -> Hardware:
    name = f"{gb_per_second:,g} GB/s and {teraflops:,g} TFLOP/s"
    memory = None if memory_gb is None else memory_gb * GB
    return Hardware(name, gb_per_second * GB, teraflops * TFLOP, memory)


def hardware_named(text: str) -> Hardware:
    """Reads a key of `HARDWARE`, or "GB/s,TFLOP/s" with perhaps ",GB" of memory."""
    if known := HARDWARE.get("".join(text.casefold().split())):
        return known
    try:
        return typed_hardware(*map(float, text.split(",")))
    except (TypeError, ValueError):
        raise SpecvizError(
            f"“{text}” is not a known machine. Choose from {', '.join(HARDWARE)}; "
            "or give its GB/s, TFLOP/s and GB of memory, as in 1008,165,24."
        ) from None
