"""Keeps an output from destroying an input, or what another run is writing."""

import contextlib
import os
import weakref
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path
from typing import Any

from specviz.errors import SpecvizError


def check_not_an_input(path: Path, inputs: Iterable[Path | None]) -> None:
    """Links and other spellings of a name count as the same file."""
    for source in filter(None, inputs):
        with contextlib.suppress(OSError):
            if path.is_file() and path.samefile(source):
                alias = "" if source == path else f" (as “{source}”)"
                raise SpecvizError(
                    f"“{path}” is one of the inputs{alias}, so it is left as it is. Choose another name."
                )


class Claim:
    """The sole right to write a file, among all of specviz's windows and processes.

    It ends with `release`, or with this object or process. Where no lock file can be made, it is granted.
    """

    def __init__(self, path: Path, locks: Path | None = None) -> None:
        """The lock file goes in the folder `locks`, or else beside the file."""
        from filelock import FileLock, Timeout

        real = Path(os.path.realpath(path))
        name = blake2b(os.fsencode(os.path.normcase(real.name)), digest_size=6).hexdigest()
        lock = FileLock((locks or real.parent) / f".specviz-{name}.lock", thread_local=False)
        try:
            if real.parent.is_dir() and (real.is_file() or not real.exists()):
                lock.acquire(timeout=0)
        except Timeout:
            raise SpecvizError(
                f"Another specviz run is writing “{path}”. Wait for it to end, or choose another name."
            ) from None
        except OSError:
            pass
        self._end = weakref.finalize(self, _release, lock)

    def release(self) -> None:
        self._end()

    def __enter__(self) -> "Claim":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def _release(lock: Any) -> None:
    if lock.is_locked:
        # The file goes before the release, since afterwards it may be another process's lock.
        # Windows refuses this, and removes the file itself on release.
        with contextlib.suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
