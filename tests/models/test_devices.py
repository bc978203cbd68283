import pytest
import torch

from specviz import SpecvizError, installation
from specviz.engines.torch.doctor import diagnosis
from specviz.engines.torch.running import devices

CPU = torch.device("cpu")


@pytest.fixture
def machine(monkeypatch):
    def pretend(cuda=False, mps=False, gpu=None, kernels=True):
        def compute(device):
            if not kernels:
                raise torch.AcceleratorError("CUDA error: no kernel image is available for execution")

        monkeypatch.setattr(devices, "_compute_on", compute)
        monkeypatch.setattr(devices, "_probed", {})
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        monkeypatch.setattr(devices, "installed_gpu", lambda: gpu)

    return pretend


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_picks_cuda_then_mps_then_cpu(machine, cuda, mps, chosen):
    machine(cuda, mps)
    assert devices.choose_device("auto").type == chosen


def test_an_absent_device_is_refused(machine):
    machine()
    with pytest.raises(SpecvizError, match="cuda is not available"):
        devices.choose_device("cuda")


def test_a_card_that_torch_has_no_kernels_for_is_passed_over_with_the_reason(machine):
    machine(cuda=True, kernels=False)
    assert devices.choose_device("auto") == CPU
    assert "no kernel image" in devices.unused_gpu_warning(CPU)
    with pytest.raises(SpecvizError, match=r"cannot compute on cuda \(CUDA error: no kernel image"):
        devices.choose_device("cuda")
    (finding,) = (each for each in diagnosis.check_torch() if each.key == "gpu")
    assert (finding.status, "no kernel image" in finding.detail) == ("problem", True)


def test_a_tensor_too_large_for_mps_is_reported_as_a_lack_of_memory():
    with pytest.raises(SpecvizError, match="Out of memory"), devices.memory_guard():
        raise RuntimeError("Invalid buffer size: 14.42 GiB")


def test_an_unused_gpu_gets_a_warning_with_its_fix(machine):
    machine()
    assert devices.unused_gpu_warning(CPU) is None
    machine(gpu="GeForce")
    assert "GPU driver" in devices.unused_gpu_warning(CPU)
    machine(cuda=True)
    assert "device to auto" in devices.unused_gpu_warning(CPU)
    assert devices.unused_gpu_warning(torch.device("cuda")) is None


def test_auto_is_float32_on_a_cpu_with_room_and_half_precision_otherwise():
    def need(dtype):
        return 10**9 * dtype.itemsize

    assert devices.choose_dtype("auto", CPU, need, 8 * 10**9) == torch.float32
    assert devices.choose_dtype("auto", CPU, need, 4 * 10**9) == torch.bfloat16
    assert devices.choose_dtype("auto", torch.device("mps"), need, 80 * 10**9) == torch.float16


def test_mps_has_no_more_room_than_the_machine(monkeypatch):
    monkeypatch.setattr(torch.mps, "recommended_max_memory", lambda: 100)
    monkeypatch.setattr(torch.mps, "driver_allocated_memory", lambda: 10)
    monkeypatch.setattr(devices, "free_memory", lambda: 40)
    assert devices.free_bytes(torch.device("mps")) == 40


def test_a_missing_runtime_on_windows_is_named(monkeypatch):
    monkeypatch.setattr(installation.sys, "platform", "win32")
    assert "Visual C++" in installation.import_advice(OSError("[WinError 126] Error loading c10.dll"))
