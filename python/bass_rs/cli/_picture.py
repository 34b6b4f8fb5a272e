"""What a file is read into, and the limits that its header must meet first."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bass_rs.geo._place import Place

MAX_MEGAPIXELS = 500
BYTES_A_PIXEL = 16


@dataclass(frozen=True)
class Picture:
    """Upright pixels as (height, width, bands), masked where there is no data, and perhaps lazy.

    `locate` reads the georeferencing, which only some results need.
    """

    pixels: Any
    band_names: Sequence[str | None] = ()
    locate: Callable[[], Place] = Place


@dataclass(frozen=True)
class Limit:
    """How much may be decoded at once."""

    megapixels: int = MAX_MEGAPIXELS

    def check(self, height: int, width: int, bands: int, dtype: DTypeLike) -> None:
        if height * width > self.megapixels * 10**6:
            raise ValueError(
                f"declares {width:,} x {height:,} pixels, over the limit of {self.megapixels:,} "
                "megapixels; raise --max-megapixels, or use --area on a tiled TIFF or Zarr"
            )
        self.check_bytes((height, width, bands), dtype)

    def check_bytes(self, shape: Sequence[int], dtype: DTypeLike) -> None:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        most = self.megapixels * 10**6 * BYTES_A_PIXEL
        if size > most:
            raise ValueError(
                f"declares a block of shape {tuple(shape)} and {size:,} bytes, over the limit of "
                f"{most:,}; raise --max-megapixels, or use --area on a tiled TIFF or Zarr"
            )


def upright(array: Any, orientation: int) -> Any:
    """Undo an EXIF or TIFF orientation."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        array = array[:, ::-1]
    if orientation in (3, 4, 7, 8):
        array = array[::-1]
    return array


def without_alpha(pixels: NDArray[Any], band: int = -1) -> NDArray[Any]:
    """Drop a band, and mask the pixels at which it is zero."""
    clear = np.asarray(pixels)[..., band, None] == 0
    others = np.arange(pixels.shape[2]) != band % pixels.shape[2]
    colours = pixels[..., :-1] if not others[-1] else pixels[..., others]
    if not clear.any():
        return colours
    return np.ma.masked_array(colours, np.broadcast_to(clear, colours.shape))


def stack_error(found: str) -> ValueError:
    return ValueError(f"is a multi-page stack ({found}); save each page as a file of its own")
