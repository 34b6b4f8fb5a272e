"""Converts any image to 8-bit RGB for display. `draw` states the rules."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs._inputs.images import Image
from bass_rs._inputs.label_maps import row_blocks

_SAMPLES = 2**17


@dataclass(frozen=True)
class Display:
    """The one or three bands that are shown, and the values that are shown as black and as white.

    `black` and `white` are arrays if each band is stretched on its own.
    """

    image: Image
    black: NDArray[np.float64] | float
    white: NDArray[np.float64] | float

    @classmethod
    def of(cls, image: Image) -> "Display":
        filled = _bands_with_data(image)
        shown = Image(image.pixels[..., _shown_bands(filled)], image.mask)
        if len(filled) <= 4 or shown.pixels.dtype.kind == "b":
            return cls(shown, *_common_range(shown))
        bands = (Image(shown.pixels[..., band, None], shown.mask) for band in range(3))
        black, white = np.array([_value_range(band) for band in bands]).T
        return cls(shown, black, white)

    def part(self, index: tuple[Any, ...]) -> "Display":
        """Some of the pixels, shown with the same black and white."""
        mask = None if self.image.mask is None else self.image.mask[index]
        return Display(Image(self.image.pixels[index], mask), self.black, self.white)

    def to_rgb(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        """Convert pixels or means of the shown bands."""
        rgb = np.empty((*values.shape[:-1], 3), np.uint8)
        for rows in row_blocks(rgb.shape):
            rgb[rows] = self._to_bytes(values[rows])
        return rgb

    def _to_bytes(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        if values.dtype == np.uint8 and np.all((self.black == 0) & (self.white == 255)):
            return values
        # Everything is halved, because the difference of two float64 values can overflow.
        with np.errstate(all="ignore"):
            span = self.white / 2 - self.black / 2
            shares = (values.astype(np.float64) / 2 - self.black / 2) / span
            shares[np.isinf(values)] = 0
            return np.asarray(np.rint(255 * np.fmin(np.fmax(shares, 0), 1)), np.uint8)


def _bands_with_data(image: Image) -> list[int]:
    """The bands that have any finite value, or all bands if none has."""
    filled = np.full(image.pixels.shape[-1], image.pixels.dtype.kind != "f")
    for rows in row_blocks(image.pixels.shape):
        if not filled.all():
            present = True if image.mask is None else image.mask[rows, ..., None]
            filled |= np.isfinite(image.pixels[rows]).any(
                tuple(range(len(image.shape))), where=present
            )
    return np.flatnonzero(filled).tolist() or list(range(len(filled)))


def _shown_bands(filled: list[int]) -> slice | list[int]:
    """Choose one or three bands. A slice is returned where possible, since it avoids a copy."""
    step = max(1, len(filled) // 3)
    bands = filled[:1] if len(filled) < 3 else filled[step // 2 : 3 * step : step]
    gaps = {second - first for first, second in itertools.pairwise(bands)} or {1}
    return slice(bands[0], bands[-1] + 1, *gaps) if len(gaps) == 1 else bands


def _common_range(image: Image) -> tuple[float, float]:
    """Black and white for bands that share a unit, as those of a photograph do."""
    dtype = image.pixels.dtype
    if dtype.kind == "b" or dtype == np.uint8:
        return 0.0, 1.0 if dtype.kind == "b" else 255.0
    low, high = _value_range(image)
    for top in (1.0, 255.0, *([65535.0] if dtype.char == "H" else [])):
        # Resampling overshoots a little.
        if low >= -0.02 * top and top / 8 < high <= 1.02 * top:
            return 0.0, top
    return (low, high) if low < high else (min(low, 0.0), max(high, 0.0))


def _value_range(image: Image) -> tuple[float, float]:
    """Return the range without the extreme values, or with them if all others are equal."""
    count = math.prod(image.shape) if image.mask is None else np.count_nonzero(image.mask)
    step = max(1, count // _SAMPLES)
    # A step that shares a factor with the sides would sample only some of the columns or rows.
    while math.gcd(step, math.prod(image.shape[1:])) > 1:
        step += 1
    samples, lows, highs = [], [], []
    for rows in row_blocks(image.pixels.shape):
        block = image.pixels[rows]
        block = (
            block.reshape(-1, block.shape[-1]) if image.mask is None else block[image.mask[rows]]
        )
        finite = np.isfinite(block)
        values = block if finite.all() else block[finite]
        if values.size:
            # One band may have so few values that the sample misses them all.
            sample = block[::step][finite[::step]]
            samples.append((sample if sample.size else values[::step]).astype(np.float64))
            lows.append(float(values.min()))
            highs.append(float(values.max()))
    if not samples:
        return 0.0, 0.0
    low, high = np.quantile(np.concatenate(samples), [0.005, 0.995], method="nearest")
    return (low, high) if low < high else (min(lows), max(highs))
