"""What torch can do on this machine, for `specviz doctor`."""

import torch

from specviz.engines.torch.doctor.findings import Finding
from specviz.engines.torch.running.devices import choose_device, free_bytes, listed_gpus, why_unusable
from specviz.engines.torch.running.gpu import installed_gpu
from specviz.engines.torch.running.tuned import checks
from specviz.engines.torch.running.tuned.kernels import BlockedLinear, Packed, StreamedLinear
from specviz.errors import first_line
from specviz.installation import gpu_advice, reinstall_advice
from specviz.progress import size_text


def check_torch() -> list[Finding]:
    return [_transformers(), *_devices(), _tuned_path()]


def _transformers() -> Finding:
    try:
        from transformers import AutoModelForCausalLM, DynamicCache  # noqa: F401
    except Exception as error:
        detail = f"transformers does not load: {first_line(error)}"
        return Finding("engine", "Engine", detail, "problem", reinstall_advice())
    return Finding("engine", "Engine", "torch and transformers load")


def _devices() -> list[Finding]:
    device = choose_device("auto")
    if device.type == "cpu":
        detail = f"cpu ({torch.backends.cpu.get_cpu_capability()}), {torch.get_num_threads()} threads"
        return [Finding("device", "Device", detail), _unused_gpu()]
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else installed_gpu() or device.type
    gpu = Finding("gpu", "GPU", f"{name}, {size_text(free_bytes(device))} free")
    return [Finding("device", "Device", str(device)), gpu]


def _unused_gpu() -> Finding:
    build = f"torch {torch.__version__}"
    for gpu in listed_gpus():
        if reason := why_unusable(gpu):
            return Finding("gpu", "GPU", f"{build} cannot compute on it: {reason}", "problem", gpu_advice())
    if name := installed_gpu():
        return Finding("gpu", "GPU", f"{name}, which {build} cannot use", "problem", gpu_advice())
    return Finding("gpu", "GPU", "none found; runs use the CPU")


def _tuned_path() -> Finding:
    if _works(StreamedLinear):
        detail = "streamed weights work on the CPU; each model is checked when it loads"
        return Finding("tuned_path", "Tuned path", detail)
    instead = "speculation gains less"
    if _works(BlockedLinear):
        instead = "oneDNN stands in, and loads and runs more slowly"
    return Finding(
        "tuned_path",
        "Tuned path",
        f"streamed weights do not work with this torch on this CPU, so there {instead}",
        "note",
        "Results are the same. For speed, use a GPU, or torch's own build for Linux.",
    )


def _works(kernel: type[Packed]) -> bool:
    generator = torch.Generator().manual_seed(0)
    weight, inputs = (torch.randn(rows, 64, generator=generator).bfloat16().float() for rows in (64, 5))
    try:
        with torch.inference_mode():
            ours = kernel([weight.bfloat16()], None, torch.float32)(inputs)
            return checks.agrees(ours, inputs @ weight.T, torch.float32, 1e-4)
    except Exception:
        # A kernel may be absent, or fail in any way.
        return False
