"""What the wheels of libvips leave out: BMP, Netpbm, a palette's indices, some TIFFs' colours."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bass_rs.cli._parts import whole
from bass_rs.cli._picture import Picture, Reading, without_alpha

Image.MAX_IMAGE_PIXELS = None  # `Limit` checks the size instead.


def describe(path: Path, reading: Reading) -> Picture:
    with _open(path) as image:
        size, mode = (image.height, image.width), image.mode
        if image.format == "PPM" and _is_deep(image):
            shape = *size, len(image.getbands())
            return Picture(whole(shape, "u2", partial(_netpbm, path, shape)), seekable=False)
    bands = 1 if mode in ("1", "L") or (mode == "P" and reading.stored) else 3
    decode = partial(_decode, path, reading.stored)
    return Picture(whole((*size, bands), bool if mode == "1" else "u1", decode), seekable=False)


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        try:
            with Image.open(file, formats=["BMP", "PPM", "PNG", "GIF", "TIFF"]) as image:
                yield image
        except (OSError, ValueError, SyntaxError) as error:
            raise ValueError(f"is truncated or damaged ({error})") from None


def _decode(path: Path, stored: bool) -> NDArray[Any]:
    with _open(path) as image:
        shown = image
        if image.mode in ("P", "L") and image.has_transparency_data:
            shown = np.dstack([image, image.convert("RGBA").getchannel("A")])
        elif image.mode in ("LAB", "YCbCr") or (image.mode == "P" and not stored):
            shown = image.convert("RGB")
        pixels = np.atleast_3d(np.asarray(shown))
    return without_alpha(pixels) if pixels.shape[2] in (2, 4) else pixels


def _is_deep(image: Any) -> bool:
    """Pillow takes any header of Netpbm, but cuts or rescales values of more than 8 bits."""
    decoding = image.tile[0][3]
    return image.mode == "I" or (isinstance(decoding, tuple) and decoding[-1] in range(256, 2**16))


def _netpbm(path: Path, shape: tuple[int, ...]) -> NDArray[Any]:
    import netpbmfile

    try:
        return netpbmfile.imread(path).reshape(shape).astype("u2", copy=False)
    except ValueError as error:
        raise ValueError(f"is truncated or damaged ({error})") from None
