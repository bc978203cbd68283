"""From a file to its bytes, and from those to its text."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from specviz.errors import SpecvizError, first_line
from specviz.prompts.swollen import SwellCheck

MAX_BYTES = 16 * 2**20
_BLOCK_BYTES = 2**20
# Left to choose among all code pages, the library misreads a third of short Windows-1252 prompts.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


@dataclass(frozen=True)
class Decoded:
    text: str
    """With every line end made a newline."""
    note: str | None
    """Set if the encoding is a guess that the user should check."""


def read_text(path: Path) -> Decoded:
    return decoded(read_bytes(path, MAX_BYTES), path)


def read_bytes(path: Path, most: int) -> bytes:
    """Unpacked, if it is gzip."""
    data, check = io.BytesIO(), SwellCheck(path)
    try:
        with path.open("rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            source = gzip.GzipFile(fileobj=file) if packed else file
            while data.tell() <= most and (block := source.read(_BLOCK_BYTES)):
                check.add(block, file.tell() if packed and file.seekable() else None)
                data.write(block)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise SpecvizError(f"“{path}” is a damaged or unfinished gzip file. Download it again.") from None
    except (OSError, ValueError) as error:
        raise SpecvizError(f"Cannot read “{path}”: {first_line(error)}. Check the path.") from None
    if data.tell() > most:
        raise SpecvizError(f"“{path}” is over {most // 2**20:,} MB, too long to read. Choose a shorter file.")
    return data.getvalue()


def decoded(data: bytes, path: Path) -> Decoded:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SpecvizError(
            f"“{path}” is not a text file but a workbook or an archive. Save it as UTF-8 text or CSV."
        )
    # A prompt may be all symbols, so no reading is too messy; and `best` would take "x²" for "xÂ²".
    readings = from_bytes(data, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    reading = min(readings, key=lambda each: each.encoding == "cp1252", default=None)

    unreadable = f"“{path}” is not a text file that specviz can read"
    if reading is None:
        raise SpecvizError(f"{unreadable}: it is not in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    # A CRLF that was written through a second translation has two returns.
    text = re.sub(r"\r\r\n|\r\n?", "\n", str(reading))
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise SpecvizError(
            f"{unreadable}: line {line} has a NUL byte, as in UTF-16 without a byte order mark. "
            "Save it as UTF-8, without any."
        )
    guess = f"“{path.name}” is not UTF-8, so it was read as Windows-1252. Check its accented letters."
    return Decoded(text, guess if reading.encoding == "cp1252" else None)


def lines_of(text: str) -> Iterator[str]:
    """As `text.split("\\n")` gives them, but without holding them all."""
    start = 0
    while (end := text.find("\n", start)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]
