"""Encodes a GIF a frame at a time. Pillow's `save` would hold every frame, and take them all in one go."""

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image
from PySide6.QtGui import QImage

from specviz.scene.core.colours import colour

_UNCHANGED = 255
"""The transparent index."""
_HUES = ("target", "draft", "accepted", "rejected", "correction")


def _palette(dark: bool) -> Image.Image:
    """The theme's own shades, the same for every frame, so that flat areas never flicker."""
    names = ["panel", "window", "line", *(f"{role}/ink" for role in _HUES)]
    names += [f"{role}/{share}" for role in _HUES for share in (*range(8, 50, 3), *range(52, 101, 6))]
    names += [f"{role}/{share}" for role in ("text", "muted") for share in range(10, 101, 5)]
    shades = [bytes.fromhex(colour(name, dark)[1:]) for name in names]
    # The edges of letters lie between their ink and whatever they are on.
    for role in _HUES:
        for ink, back in ((f"{role}/ink", "panel"), ("text", f"{role}/30")):
            ends = np.array([list(bytes.fromhex(colour(name, dark)[1:])) for name in (ink, back)])
            shades += [bytes(shade.astype(np.uint8)) for shade in np.linspace(ends[0], ends[1], 10)[1:-1]]
    image = Image.new("P", (1, 1))
    image.putpalette(b"".join(shades[:_UNCHANGED]))
    return image


class Gif:
    END = b";"

    def __init__(self, comment: str, dark: bool) -> None:
        self._comment, self._palette = comment, _palette(dark)
        self._shown: NDArray[np.uint8] | None = None

    def frame(self, picture: QImage, seconds: float) -> bytes:
        """The bytes for one more frame, which holds only the pixels that changed."""
        size = picture.width(), picture.height()
        whole = Image.frombuffer("RGB", size, bytes(picture.constBits()), "raw", "BGRX", 0, 1)
        whole = whole.quantize(palette=self._palette, dither=Image.Dither.NONE)
        pixels, chunks = np.asarray(whole), list[bytes]()
        if self._shown is None:
            whole.putpalette(bytes(whole.getpalette() or ()).ljust(768, b"\0"))
            chunks, _ = GifImagePlugin.getheader(whole, info={"loop": 0, "comment": self._comment.encode()})
        changed = np.ones(pixels.shape, bool) if self._shown is None else pixels != self._shown
        # A frame cannot be empty.
        changed[0, 0] |= not changed.any()
        rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
        area = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        part = Image.fromarray(np.where(changed[area], pixels[area], _UNCHANGED))
        self._shown, corner = pixels, (int(columns[0]), int(rows[0]))
        chunks += GifImagePlugin.getdata(
            part, corner, duration=round(seconds * 1000), transparency=_UNCHANGED, disposal=1
        )
        return b"".join(chunks)
