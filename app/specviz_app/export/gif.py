"""Encodes a GIF a frame at a time. Pillow's `save` would hold every frame, and take them all in one go."""

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image
from PySide6.QtGui import QImage

_UNCHANGED = 255
"""The transparent index. The other 255 are a frame's own colours."""
Pixels = NDArray[np.uint32]


class Gif:
    END = b";"

    def __init__(self, comment: str) -> None:
        self._comment = comment
        self._shown: Pixels | None = None

    def frame(self, picture: QImage, seconds: float) -> bytes:
        """The bytes for one more frame, which holds only the pixels that changed."""
        pixels = np.frombuffer(picture.constBits(), np.uint32).reshape(picture.height(), -1).copy()
        changed = np.ones(pixels.shape, bool) if self._shown is None else pixels != self._shown
        # A frame cannot be empty.
        changed[0, 0] |= not changed.any()
        rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
        area = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        part = _indexed(pixels[area], changed[area])
        chunks: list[bytes] = []
        if self._shown is None:
            chunks, _ = GifImagePlugin.getheader(
                part.copy(), info={"loop": 0, "comment": self._comment.encode()}
            )
        self._shown = pixels
        chunks += GifImagePlugin.getdata(
            part,
            (int(columns[0]), int(rows[0])),
            duration=round(seconds * 1000),
            transparency=_UNCHANGED,
            disposal=1,
            include_color_table=True,
        )
        return b"".join(chunks)


def _indexed(pixels: Pixels, changed: NDArray[np.bool_]) -> Image.Image:
    """The commonest colours stay exact, so flat areas never flicker. Pillow's quantisers would shift them."""
    colours, which, counts = np.unique(pixels[changed], return_inverse=True, return_counts=True)
    channels = np.stack([colours >> shift & 255 for shift in (16, 8, 0)], axis=1).astype(np.int32)
    kept = list(np.argsort(-counts, kind="stable")[:48])
    distances = ((channels[:, None] - channels[kept]) ** 2).sum(axis=2)
    nearest, error = distances.argmin(axis=1), distances.min(axis=1)
    # The rest of the palette goes wherever the picture is furthest off, which is at the edges of letters.
    while len(kept) < _UNCHANGED and error.any():
        kept.append((error * np.sqrt(counts)).argmax())
        distance = ((channels - channels[kept[-1]]) ** 2).sum(axis=1)
        nearest[distance < error] = len(kept) - 1
        error = np.minimum(error, distance)
    indices = np.full(pixels.shape, _UNCHANGED, np.uint8)
    indices[changed] = nearest[which]
    part = Image.fromarray(indices)
    part.putpalette(channels[kept].astype(np.uint8).tobytes().ljust(768, b"\0"))
    return part
