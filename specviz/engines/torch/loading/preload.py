"""Loads torch's native library without holding the interpreter's lock."""

import ctypes
import importlib.util
import os
import sys
from pathlib import Path


def preload_torch() -> None:
    """`import torch` holds the lock while it maps some hundred megabytes, which freezes a window.

    A call through ctypes lets go of the lock. If anything here fails, the import does the work itself.
    """
    if sys.platform != "linux" or "torch" in sys.modules:
        return
    spec = importlib.util.find_spec("torch")
    dlopen = getattr(ctypes.CDLL(None), "dlopen", None)
    if spec is None or spec.origin is None or dlopen is None:
        return
    dlopen.argtypes = [ctypes.c_char_p, ctypes.c_int]
    dlopen.restype = ctypes.c_void_p
    # The order and the visibility are torch's own.
    for name, scope in (("libtorch_global_deps.so", os.RTLD_GLOBAL), ("libtorch_cpu.so", os.RTLD_LOCAL)):
        if not dlopen(os.fsencode(Path(spec.origin).parent / "lib" / name), os.RTLD_NOW | scope):
            return
