"""Compiles LLVM's assembly for this very CPU, in the process. No C compiler is needed."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

ATTRIBUTES = 'attributes #0 = { nounwind "prefer-vector-width"="512" "min-legal-vector-width"="512" }'
_machines: list[object] = []
"""Each of these owns some compiled code, which would be freed with it."""


def can_compile() -> bool:
    """llvmlite is imported only here and on use, since a run on a GPU has no need of it."""
    try:
        import llvmlite.binding  # noqa: F401
    except (ImportError, OSError):
        return False
    return True


@cache
def features() -> dict[str, bool]:
    """Return the CPU's instruction sets. Without llvmlite, none are known."""
    if not can_compile():
        return {}
    import llvmlite.binding as llvm

    return dict(llvm.get_host_cpu_features())


def compile_functions(source: str, **signatures: list[Any]) -> list[Callable[..., None]]:
    """Compile the source, and return the named functions. A call lets go of the interpreter's lock."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    flags = ",".join(f"{'+' if on else '-'}{name}" for name, on in features().items())
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(cpu=llvm.get_host_cpu_name(), features=flags, opt=2, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(f"{source}\n{ATTRIBUTES}"), machine)
    engine.finalize_object()
    _machines.append(engine)
    return [
        ctypes.CFUNCTYPE(None, *types)(engine.get_function_address(name))
        for name, types in signatures.items()
    ]
