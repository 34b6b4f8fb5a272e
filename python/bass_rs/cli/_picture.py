"""What a file is read into, and the limits that its header must meet first."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bass_rs.cli._grid import Grid
from bass_rs.cli._outputs import Format
from bass_rs.geo._place import Place
from bass_rs.geo._table import Band

MAX_MEGAPIXELS = 500
BYTES_A_PIXEL = 16


Report = Callable[[float], None]
"""Takes the share of a job that is done."""


@dataclass(frozen=True)
class Alpha:
    """The band that a file calls alpha. It is a mask only if it reaches `opaque`, where given."""

    band: int
    opaque: float | None = None

    @classmethod
    def of(cls, band: int, dtype: DTypeLike, bits: int | None = None) -> "Alpha":
        kind: np.dtype[Any] = np.dtype(dtype)
        if kind.kind not in "iu":
            return cls(band, 1)
        return cls(band, min(np.iinfo(kind).max, 2 ** max(bits or 64, 8) - 1))


@dataclass(frozen=True)
class Picture:
    """An upright image or a volume with its bands last, masked where there is no data.

    `pixels` may be lazy, and a box of them can be decoded by itself if the file is `seekable`.
    `locate` reads the georeferencing, which may fail without harm to the pixels. `grid` is what the
    file says, and `spacing` what the superpixels follow, which the user may override. `form` is the
    format of a volume's labels.
    """

    pixels: Any
    bands: Sequence[Band] = ()
    locate: Callable[[], Place] = Place
    grid: Grid = field(default_factory=Grid)
    form: Format = Format.tif
    alpha: Alpha | None = None
    seekable: bool = True
    spacing: tuple[float, ...] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.pixels.shape[:-1])

    @property
    def is_volume(self) -> bool:
        return len(self.shape) == 3

    @property
    def own_format(self) -> Format | None:
        """The labels of a volume or a scan have a format that keeps its geometry."""
        return self.form if self.is_volume or self.grid.scan else None

    def known_place(self) -> Place:
        """For the results that can do without it."""
        with suppress(ValueError, ImportError):
            return self.locate()
        return Place()

    def with_spacing(self, given: tuple[float, ...] | None) -> "Picture":
        """The labels keep the file's grid, so that they overlay it. `given` only fills its gaps."""
        if given is None:
            return replace(self, spacing=self.grid.spacing)
        if len(given) != len(self.shape):
            kind, names = ("a volume", "Z,Y,X") if self.is_volume else ("an image", "Y,X")
            raise ValueError(f"is {kind}, so --spacing must be {names}")
        return replace(self, spacing=given, grid=self.grid.completed(given))


@dataclass(frozen=True)
class Limit:
    """How much may be decoded at once."""

    megapixels: int = MAX_MEGAPIXELS

    def check(self, shape: Sequence[int], dtype: DTypeLike) -> None:
        """`shape` ends with the number of bands."""
        if math.prod(shape[:-1]) > self.megapixels * 10**6:
            raise ValueError(
                f"declares {describe_size(shape[:-1])} pixels, over the limit of "
                f"{self.megapixels:,} megapixels; raise --max-megapixels, or use --area on a "
                "tiled TIFF, a Zarr array or an uncompressed NIfTI file"
            )
        self.check_bytes(shape, dtype)

    def check_bytes(self, shape: Sequence[int], dtype: DTypeLike) -> None:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        most = self.megapixels * 10**6 * BYTES_A_PIXEL
        if size > most:
            raise ValueError(
                f"declares a block of shape {tuple(shape)} and {size:,} bytes, over the limit of "
                f"{most:,}; raise --max-megapixels, or use --area on a tiled TIFF or Zarr"
            )


@dataclass(frozen=True)
class Reading:
    """How to read a file.

    With `lazy`, the formats that can be read in parts are not read yet. With `stored`, a palette
    is not applied.
    """

    limit: Limit = Limit()
    channel_axis: int | None = None
    volume: bool = False
    lazy: bool = False
    stored: bool = False


def describe_size(shape: Sequence[int]) -> str:
    """With the width first, as viewers show it."""
    return " x ".join(f"{length:,}" for length in reversed(shape))


def without_alpha(pixels: NDArray[Any], band: int = -1) -> NDArray[Any]:
    """Drop a band, and mask the pixels at which it is zero."""
    clear = np.asarray(pixels)[..., band, None] == 0
    others = np.arange(pixels.shape[-1]) != band % pixels.shape[-1]
    colours = pixels[..., :-1] if not others[-1] else pixels[..., others]
    if not clear.any():
        return colours
    return np.ma.masked_array(colours, np.broadcast_to(clear, colours.shape))


def stack_error(found: str, advice: str = "save each page as a file of its own") -> ValueError:
    return ValueError(f"is a multi-page stack ({found}); {advice}")
