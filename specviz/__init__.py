"""Speculative decoding, one event at a time.

The names in `__all__` are the public interface. Every submodule is internal and may change.
"""

from specviz._api import decode
from specviz._version import __version__
from specviz.errors import SpecvizError
from specviz.trace.events import (
    Committed,
    Drafted,
    Event,
    Judged,
    Noted,
    Prefilled,
    Rewound,
    Stopped,
    Verified,
)
from specviz.trace.files import read_trace
from specviz.trace.settings import Settings

__all__ = [
    "Committed",
    "Drafted",
    "Event",
    "Judged",
    "Noted",
    "Prefilled",
    "Rewound",
    "Settings",
    "SpecvizError",
    "Stopped",
    "Verified",
    "__version__",
    "decode",
    "read_trace",
]
