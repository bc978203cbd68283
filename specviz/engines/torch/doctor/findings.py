"""One line of what `specviz doctor` reports."""

from typing import Literal

from msgspec import Struct


class Finding(Struct, frozen=True):
    key: str
    name: str
    detail: str
    status: Literal["ok", "note", "problem"] = "ok"
    """A note limits what specviz can do here; a problem is something broken."""
    fix: str = ""
