"""Tokens such as `<0xE4>`, with which some tokenizers spell a character that their vocabulary lacks."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from specviz.decoding.text import UNFINISHED

_BYTE_PIECE = re.compile(r"<0x([0-9A-Fa-f]{2})>")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


class ByteTokens:
    def __init__(self, pieces: Mapping[int, str]) -> None:
        matches = ((token, _BYTE_PIECE.fullmatch(piece)) for token, piece in pieces.items())
        self.byte_of = {token: int(match[1], 16) for token, match in matches if match}
        self._token_of = {byte: token for token, byte in self.byte_of.items()}

    def mended(self, tokens: Sequence[int]) -> list[int]:
        """Return the same tokens, with each byte that is part of no whole character spelt as U+FFFD.

        The `tokenizers` library decodes a run of byte tokens as one. If the run has one bad byte, or ends
        inside a character, all of it becomes U+FFFD, whole characters included.
        """
        if not all(byte in self._token_of for byte in UNFINISHED.encode()):
            return list(tokens)
        mended: list[int] = []
        for are_bytes, run in groupby(tokens, self.byte_of.__contains__):
            if are_bytes:
                text = bytes(self.byte_of[token] for token in run).decode(errors="surrogateescape")
                mended.extend(self._token_of[byte] for byte in _ESCAPED_BYTE.sub(UNFINISHED, text).encode())
            else:
                mended.extend(run)
        return mended
