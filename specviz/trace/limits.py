"""How large a trace may be. A token takes about 1.3 kB, and real lines nest 6 deep."""

import numpy as np

MAX_FILE_BYTES = 2 * 2**30
MAX_LINE_BYTES = 64 * 2**20
MAX_NESTING = 200

_DEPTH = bytes.maketrans(b'[{]}"', bytes([1, 1, 255, 255, 0]))
_OTHER = bytes(set(range(256)) - set(b'[{]}"'))


def line_problem(line: bytes) -> str | None:
    if len(line) >= MAX_LINE_BYTES:
        return f"is longer than the limit of {MAX_LINE_BYTES >> 20} MB"
    if line.count(b"[") + line.count(b"{") > MAX_NESTING and _too_deep(line):
        return f"is nested deeper than the limit of {MAX_NESTING}"
    return None


def _too_deep(line: bytes) -> bool:
    unescaped = line.replace(b"\\\\", b"").replace(b'\\"', b"")
    steps = np.frombuffer(unescaped.translate(_DEPTH, _OTHER), dtype=np.int8)
    in_string = np.logical_xor.accumulate(steps == 0)
    # A depth that overflows has passed the limit on its way.
    return bool(np.cumsum(steps * ~in_string, dtype=np.int16).max(initial=0) > MAX_NESTING)
