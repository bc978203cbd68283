"""Reads a prompt from a text file, however an editor saved it."""

import codecs
from pathlib import Path

from specviz.errors import SpecvizError, first_line

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_MAX_BYTES = 16 * 2**20


def read_prompt(path: Path) -> str:
    """The whole file, with its line ends made newlines and without the one that editors add."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise SpecvizError(f"Cannot read “{path}”: {first_line(error)}. Check the path.") from None
    if len(data) > _MAX_BYTES:
        raise SpecvizError(f"“{path}” is over 16 MB, too long for a prompt. Choose a shorter file.")
    marked = [encoding for mark, encoding in _MARKS if data.startswith(mark)]
    for encoding in marked[:1] or ["utf-8", "cp1252"]:
        try:
            text = data.decode(encoding)
        except UnicodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
    raise SpecvizError(f"“{path}” is not a text file that specviz can read. Save it as UTF-8.")
