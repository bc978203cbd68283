"""From a file's bytes to its text."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from specviz.errors import SpecvizError, first_line

MAX_BYTES = 16 * 2**20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# Accented Latin letters and punctuation in UTF-8. Text in Windows-1252 hardly ever holds these pairs.
_SURELY_UTF8 = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]")


@dataclass(frozen=True)
class Decoded:
    text: str
    """With every line end made a newline."""
    note: str | None
    """Set if the encoding is a guess that the user should check."""


def read_text(path: Path) -> Decoded:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise SpecvizError(f"Cannot read “{path}”: {first_line(error)}. Check the path.") from None
    if len(data) > MAX_BYTES:
        raise SpecvizError(f"“{path}” is over 16 MB, too long for prompts. Choose a shorter file.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SpecvizError(
            f"“{path}” is not a text file but a workbook or an archive. Save it as UTF-8 text or CSV."
        )

    unreadable = f"“{path}” is not a text file that specviz can read"
    encoding = _encoding(data)
    try:
        text = _newlines(data.decode(encoding))
    except UnicodeDecodeError as error:
        line = _newlines(data[: error.start].decode(encoding, errors="replace")).count("\n") + 1
        raise SpecvizError(f"{unreadable}: line {line} has stray bytes. Save it as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise SpecvizError(f"{unreadable}: line {line} has a NUL byte. Save it as UTF-8, without any.")
    guess = f"“{path.name}” is not UTF-8, so it was read as Windows-1252. Check its accented letters."
    return Decoded(text, guess if encoding == "cp1252" else None)


def _newlines(text: str) -> str:
    # A CRLF that was written through a second translation has two returns.
    return re.sub(r"\r\r\n|\r\n?", "\n", text)


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero beside each Latin letter.
    even, odd = data[::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) / 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return "utf-8" if _SURELY_UTF8.search(data) else "cp1252"
    return "utf-8"
