"""How much main memory this process may still take. No torch."""

import ctypes
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

_VERSION_2 = ("memory.max", "memory.current", "")
_VERSION_1 = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_")


def free_memory(root: Path = Path("/")) -> int:
    """Return what the machine has available, or less if a container, job or service is limited."""
    return min([psutil.virtual_memory().available, *_cgroup_rooms(root)])


def trim_heap() -> None:
    """Hand freed memory back. glibc keeps blocks of up to 32 MB, as most of a small model's are."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _cgroup_rooms(root: Path) -> Iterator[int]:
    """Any group on the way up may set a limit. A container sees its own group at the top."""
    try:
        memberships = (root / "proc/self/cgroup").read_text(encoding="utf-8").splitlines()
    except (OSError, ValueError):
        return
    for line in memberships:
        controllers, _, path = line.partition(":")[2].partition(":")
        if controllers and "memory" not in controllers.split(","):
            continue
        # Only version 1 of cgroups names its controllers.
        if controllers:
            top = root / "sys/fs/cgroup/memory"
            names = _VERSION_1
        else:
            top = root / "sys/fs/cgroup"
            names = _VERSION_2
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            room = _room(top / folder, *names)
            if room is not None:
                yield room


def _room(group: Path, limit_file: str, usage_file: str, prefix: str) -> int | None:
    try:
        limit, usage = (int((group / file).read_bytes()) for file in (limit_file, usage_file))
        stats = dict(
            line.split() for line in (group / "memory.stat").read_text(encoding="ascii").splitlines()
        )
        # Cached files count as used, but the kernel drops them before it kills anything.
        cached = sum(int(stats.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))
    except (OSError, ValueError):
        # No such group, or a limit of "max".
        return None
    return max(0, limit - usage + cached)
