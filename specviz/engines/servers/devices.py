"""Which of a llama-server's devices `--device cuda` means. Each backend has its own names for them."""

import re

from specviz.errors import SpecvizError

_LISTED = re.compile(r"^ +(\w+): (.*)$", re.MULTILINE)
_BACKENDS = ("CUDA", "ROCm", "Vulkan", "SYCL", "MUSA")
"""A build with several lists one GPU under each, so only the first that has any is counted."""


def gpu_name(listing: str, number: int) -> str:
    """`listing` is what `llama-server --list-devices` prints."""
    devices = dict(_LISTED.findall(listing))
    gpus = _gpus(devices)
    if number < len(gpus):
        return gpus[number]
    if gpus:
        choices = ", ".join(f"cuda:{place} ({name})" for place, name in enumerate(gpus))
        raise SpecvizError(f"llama-server has no GPU cuda:{number}. Choose one of {choices}.")
    raise SpecvizError(
        f"llama-server finds no GPU for the device cuda (it lists {', '.join(devices) or 'no devices'}). "
        "Choose the device auto, or install a build of llama.cpp for CUDA, ROCm or Vulkan."
    )


def _gpus(devices: dict[str, str]) -> list[str]:
    for backend in _BACKENDS:
        names = [name for name in devices if re.fullmatch(rf"{backend}\d+", name)]
        if names:
            # Vulkan may list a laptop's built-in graphics first, which nobody means by "cuda".
            return sorted(names, key=lambda name: "NVIDIA" not in devices[name])
    return []
