"""Keeps a load apart from other threads' loads, and from the calling program's settings of torch."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_lock = threading.RLock()


@contextmanager
def exclusive_load() -> Iterator[None]:
    """Build models inside this, or in a function that it decorates. It can be nested.

    While transformers loads a model, it changes torch's default dtype and replaces torch's initialisers, for
    the whole process. Two loads at once would each see the other's changes, and leave some behind.
    """
    with _lock:
        callers_dtype = torch.get_default_dtype()
        torch.set_default_dtype(torch.float32)
        try:
            yield
        finally:
            torch.set_default_dtype(callers_dtype)
