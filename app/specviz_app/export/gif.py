"""Encodes a GIF a frame at a time. Pillow's `save` would hold every frame, and take them all in one go."""

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image
from PySide6.QtGui import QImage

from specviz.scene.core.colours import colour

_TRANSPARENT = 255
"""A pixel with this index stays as it was in the frame before."""
_PALETTE_BYTES = 3 * 256
_KEEP_FRAME = 1
"""This disposal method draws the next frame over this one."""
_HUES = ("target", "draft", "accepted", "rejected", "correction")
_HUE_STRENGTHS = (*range(8, 50, 3), *range(52, 101, 6))
_GREY_STRENGTHS = range(10, 101, 5)
_BLENDS = 8


def _rgb(name: str, dark: bool) -> bytes:
    return bytes.fromhex(colour(name, dark).removeprefix("#"))


def _blends(ink: str, background: str, dark: bool) -> list[bytes]:
    """Return the shades between two colours, which the edges of letters have."""
    shades = np.linspace(list(_rgb(ink, dark)), list(_rgb(background, dark)), _BLENDS + 2)
    return [bytes(shade.astype(np.uint8)) for shade in shades[1:-1]]


def _palette(dark: bool) -> Image.Image:
    """Every frame uses the theme's own shades, so that flat areas never flicker."""
    names = ["panel", "window", "line"]
    names += [f"{role}/ink" for role in _HUES]
    names += [f"{role}/{strength}" for role in _HUES for strength in _HUE_STRENGTHS]
    names += [f"{role}/{strength}" for role in ("text", "muted") for strength in _GREY_STRENGTHS]
    shades = [_rgb(name, dark) for name in names]
    for role in _HUES:
        shades += _blends(f"{role}/ink", "panel", dark)
        shades += _blends("text", f"{role}/30", dark)
    image = Image.new("P", (1, 1))
    image.putpalette(b"".join(shades[:_TRANSPARENT]))
    return image


class Gif:
    END = b";"

    def __init__(self, comment: str, dark: bool) -> None:
        self._comment = comment
        self._palette = _palette(dark)
        self._shown: NDArray[np.uint8] | None = None

    def frame(self, picture: QImage, seconds: float) -> bytes:
        """Return the bytes of one more frame, which holds only the pixels that changed."""
        size = (picture.width(), picture.height())
        image = Image.frombuffer("RGB", size, bytes(picture.constBits()), "raw", "BGRX", 0, 1)
        image = image.quantize(palette=self._palette, dither=Image.Dither.NONE)
        pixels = np.asarray(image)
        if self._shown is None:
            header = self._header(image)
            changed = np.ones(pixels.shape, bool)
        else:
            header = b""
            changed = pixels != self._shown
        self._shown = pixels
        if not changed.any():
            # A frame cannot be empty.
            changed[0, 0] = True
        rows = np.flatnonzero(changed.any(axis=1))
        columns = np.flatnonzero(changed.any(axis=0))
        area = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        patch = Image.fromarray(np.where(changed[area], pixels[area], _TRANSPARENT))
        corner = (int(columns[0]), int(rows[0]))
        chunks = GifImagePlugin.getdata(
            patch, corner, duration=round(seconds * 1000), transparency=_TRANSPARENT, disposal=_KEEP_FRAME
        )
        return header + b"".join(chunks)

    def _header(self, image: Image.Image) -> bytes:
        # The palette is filled up, so that it has an entry for the transparent index.
        image.putpalette(bytes(image.getpalette() or ()).ljust(_PALETTE_BYTES, b"\0"))
        chunks, _ = GifImagePlugin.getheader(image, info={"loop": 0, "comment": self._comment.encode()})
        return b"".join(chunks)
