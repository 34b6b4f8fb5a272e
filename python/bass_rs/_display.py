"""Converts any image to 8-bit RGB for display. `draw` states the rules."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs import _core
from bass_rs._inputs.images import Image
from bass_rs._inputs.label_maps import row_blocks

_SAMPLES = 2**14
_TAIL = 0.005


@dataclass(frozen=True)
class Display:
    """The one or three bands that are shown, and the values of each that are black and white."""

    image: Image
    limits: list[list[float]]

    @classmethod
    def of(cls, image: Image) -> "Display":
        filled = _bands_with_data(image)
        shown = Image(
            image.pixels[..., _shown_bands(filled)], image.mask, were_bytes=image.were_bytes
        )
        if len(filled) <= 4 or shown.pixels.dtype.kind == "b":
            return cls(shown, [[*_common_range(shown)]] * shown.pixels.shape[-1])
        bands = (Image(shown.pixels[..., band, None], shown.mask) for band in range(3))
        return cls(shown, [_value_range(band) for band in bands])

    def part(self, index: tuple[Any, ...]) -> "Display":
        """Some of the pixels, shown with the same black and white."""
        mask = None if self.image.mask is None else self.image.mask[index]
        return Display(Image(self.image.pixels[index], mask), self.limits)

    def to_rgb(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        """Convert pixels or means of the shown bands."""
        rgb = np.empty((*values.shape[:-1], 3), np.uint8)
        is_plain = values.dtype == np.uint8 and all(each == [0, 255] for each in self.limits)
        for rows in row_blocks(rgb.shape):
            if is_plain:
                rgb[rows] = values[rows]
            else:
                block = values[rows] if values.ndim > 2 else values[None, rows]
                _core.to_rgb(Image(block, None), self.limits, rgb[rows])
        return rgb


def _bands_with_data(image: Image) -> list[int]:
    """The bands that have any finite value, or all bands if none has."""
    first = np.unravel_index(0 if image.mask is None else image.mask.argmax(), image.shape)
    filled = np.isfinite(image.pixels[first])  # That usually settles it.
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
    if dtype.kind == "b" or dtype == np.uint8 or image.were_bytes:
        return 0.0, 1.0 if dtype.kind == "b" else 255.0
    low, high = _value_range(image)
    for top in (1.0, 255.0, *([65535.0] if dtype.char == "H" else [])):
        # Resampling overshoots a little.
        if low >= -0.02 * top and top / 8 < high <= 1.02 * top:
            return 0.0, top
    return (low, high) if low < high else (min(low, 0.0), max(high, 0.0))


def _value_range(image: Image) -> list[float]:
    """Return the range without the extreme values, or with them if all others are equal."""
    count = math.prod(image.shape) if image.mask is None else np.count_nonzero(image.mask)
    step = 1 + int(count) * image.pixels.shape[-1] // _SAMPLES
    # A step that shares a factor with the sides would sample only some of the columns or rows.
    while math.gcd(step, math.prod(image.shape[1:])) > 1:
        step += 1
    sample = np.sort(np.concatenate([*_finite_values(image, step)]))
    tail = round(_TAIL * (len(sample) - 1))
    if len(sample) and sample[tail] < sample[-1 - tail]:
        return [float(sample[tail]), float(sample[-1 - tail])]
    ends = [(block.min(), block.max()) for block in _finite_values(image, 1) if block.size]
    return [float(np.min(ends)), float(np.max(ends))] if ends else [0.0, 0.0]


def _finite_values(image: Image, step: int) -> Iterator[NDArray[Any]]:
    """Those of every so many pixels with data, block by block."""
    for rows in row_blocks(image.pixels.shape):
        block = image.pixels[rows].reshape(-1, image.pixels.shape[-1])
        if image.mask is None:
            values = block[::step].T.flatten()
        else:
            values = block.take(np.flatnonzero(image.mask[rows])[::step], axis=0)
        yield values[np.isfinite(values)]
