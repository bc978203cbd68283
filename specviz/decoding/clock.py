"""The clock for compute time. It stops for work that is done once, such as capturing a CUDA graph."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Pauses(threading.local):
    seconds = 0.0


_pauses = _Pauses()


def perf_counter() -> float:
    return time.perf_counter() - _pauses.seconds


@contextmanager
def off_the_clock() -> Iterator[None]:
    started = perf_counter()
    try:
        yield
    finally:
        _pauses.seconds += perf_counter() - started
