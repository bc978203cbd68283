"""How a token that is not plain text is written in a trace's labels."""

import re

PART = "⟨part⟩"
"""The label of a token that holds part of a character, when a server does not give its bytes."""
UNSAID = "⟨not reported⟩"
_BYTES = re.compile(rf"(⟨[0-9A-F]{{2}}(?: [0-9A-F]{{2}})*⟩|{PART}|{UNSAID})")


def bytes_label(data: bytes) -> str:
    """Whole characters stay as they are; the bytes of a split one are spelt out, as in `a⟨E4 B8⟩`."""

    def spell(match: re.Match[str]) -> str:
        undecoded = match[0].encode("utf-8", "surrogateescape")
        return f"⟨{undecoded.hex(' ').upper()}⟩"

    return re.sub("[\udc80-\udcff]+", spell, data.decode("utf-8", "surrogateescape"))


def is_partial(label: str) -> bool:
    """Whether the token holds part of a character. Those are the ones that a server leaves out."""
    return _BYTES.search(label) is not None


def split_at_bytes(label: str) -> list[str]:
    """Splits a label so that the even parts are ordinary text, and the odd parts are spelt-out bytes."""
    return _BYTES.split(label)


def unknown_label(token: int) -> str:
    return f"⟨id {token}⟩"
