"""A teacher's picture, as a data URL that the window, a page and a deck can all show."""

import base64
import io
import warnings
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from specviz.errors import SpecvizError

MAX_BYTES = 20 * 2**20
_LARGEST = (1920, 1080)
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")


@dataclass(frozen=True)
class Image:
    address: str
    width: int
    height: int


def read_image(path: Path) -> Image:
    return _read(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _read(path: Path, _changed: int) -> Image:
    """Encodes the picture afresh, which drops its metadata, such as where a photograph was taken."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        with (
            warnings.catch_warnings(action="error", category=Pillow.DecompressionBombWarning),
            Pillow.open(path, formats=_FORMATS) as file,
        ):
            photograph = file.format in ("JPEG", "MPO")
            pixels = ImageOps.exif_transpose(file).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError, Warning):
        raise SpecvizError(
            f"“{path.name}” is damaged, too large, or not a picture. Save it as PNG or JPEG."
        ) from None
    pixels.thumbnail(_LARGEST)
    # Clear parts go on white, since black lines would vanish in the dark theme.
    flat = Pillow.new("RGB", pixels.size, "white")
    flat.paste(pixels, mask=pixels)
    kind = "jpeg" if photograph else "png"
    encoded = io.BytesIO()
    flat.save(encoded, kind, quality=88)
    return Image(f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}", *flat.size)
