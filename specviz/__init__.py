"""Speculative decoding, one event at a time.

The names in `__all__` are the public interface. Every submodule is internal and may change.
"""

from specviz._api import decode
from specviz._version import __version__
from specviz.decoding.drafters.guessing import Guesser as Drafter
from specviz.decoding.rules.base import Rule, Ruling, Verdict
from specviz.errors import SpecvizError
from specviz.plugins.registry import register
from specviz.trace.events import (
    Committed,
    Drafted,
    Event,
    Judged,
    Noted,
    NoteEvidence,
    Prefilled,
    Rewound,
    Stopped,
    Verified,
)
from specviz.trace.files import read_trace
from specviz.trace.header import RuleInfo
from specviz.trace.settings import Settings

__all__ = [
    "Committed",
    "Drafted",
    "Drafter",
    "Event",
    "Judged",
    "NoteEvidence",
    "Noted",
    "Prefilled",
    "Rewound",
    "Rule",
    "RuleInfo",
    "Ruling",
    "Settings",
    "SpecvizError",
    "Stopped",
    "Verdict",
    "Verified",
    "__version__",
    "decode",
    "read_trace",
    "register",
]
