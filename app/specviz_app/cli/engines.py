"""The engines, set up for a command that has its process to itself."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from specviz.engines.registry import Engines


def command_engines() -> Engines:
    return Engines(quiet=True, importing=_without_collecting)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """torch's objects live for good. The collector would walk them for seconds, on import and at exit."""
    if "torch" in sys.modules:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
