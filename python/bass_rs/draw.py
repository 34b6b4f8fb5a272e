"""Pictures of a label map. Whatever the image, each is an 8-bit RGB array, ready to show or save.

One or two bands are shown as the grey of the first, three or four as the RGB of the first three,
and of more bands three evenly spaced ones are shown. 8-bit values are kept. Other grey and RGB
values are read as 0..1 or 0..255 if they fill a fair part of that range, or as 0..65535 if they are
16-bit integers that do. All else is stretched, ignoring the extreme 0.5% at each end.
Bands without any data are skipped, and missing values are black.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _arguments
from bass_rs._borders import mark_borders
from bass_rs._graph import moments
from bass_rs._input import ChannelAxis, Image, read_image
from bass_rs._label_maps import paint, read_labels, row_blocks

__all__ = ["boundaries", "mean_color"]

_SAMPLES = 2**17


def boundaries(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    color: tuple[int, int, int] = (255, 255, 0),
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> NDArray[np.uint8]:
    """Draw the regions' outlines, one pixel wide, over the image.

    Parameters
    ----------
    image : array
        Any image.
    labels : (H, W) integer array
        Any label map. Negative labels are left out, and nothing is drawn on them.
    color : three integers from 0 to 255
        The red, green and blue of the lines.
    background, mask, channel_axis, threads
        As for `region_graph`.

    Returns
    -------
    (H, W, 3) uint8 array

    Examples
    --------
    >>> boundaries(np.full((1, 3), 9, np.uint8), [[0, 0, 1]]).tolist()
    [[[9, 9, 9], [255, 255, 0], [9, 9, 9]]]
    """
    threads, ink = _arguments.threads(threads), _read_color(color)
    shown = _shown_bands(read_image(image, mask, channel_axis, threads))
    dense = read_labels(labels, shape=shown.shape, background=background, threads=threads).dense
    levels, marks = _Levels.of(shown), mark_borders(dense, outline=True)
    picture = np.empty((*shown.shape, 3), np.uint8)
    for rows in row_blocks(picture.shape):
        picture[rows] = levels.to_bytes(shown.pixels[rows])
        if shown.mask is not None:
            picture[rows][~shown.mask[rows]] = 0
        picture[rows][marks[rows]] = ink
    return picture


def mean_color(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> NDArray[np.uint8]:
    """Fill each region with its mean colour.

    For the means in the image's own units and bands, use `region_graph`.

    Parameters
    ----------
    image : array
        Any image. Pixels without data do not enter the means.
    labels : (H, W) integer array
        Any label map. Negative labels are left out, and are black.
    background, mask, channel_axis, threads
        As for `region_graph`.

    Returns
    -------
    (H, W, 3) uint8 array

    Examples
    --------
    >>> mean_color(np.array([[10, 20, 90]], np.uint8), [[0, 0, 1]]).tolist()
    [[[15, 15, 15], [15, 15, 15], [90, 90, 90]]]
    """
    threads = _arguments.threads(threads)
    shown = _shown_bands(read_image(image, mask, channel_axis, threads))
    regions = read_labels(labels, shape=shown.shape, background=background, threads=threads)
    _, means, _ = moments(regions, shown, threads)
    colors = np.empty((len(means), 3), np.uint8)
    levels = _Levels.of(shown)
    for rows in row_blocks(colors.shape):
        colors[rows] = levels.to_bytes(means[rows])
    return paint(regions.dense, colors, 0)


def _read_color(color: Any) -> list[int]:
    if not isinstance(color, tuple | list | np.ndarray) or not np.iterable(color):
        raise TypeError(f"color must be (red, green, blue), got {_arguments.describe(color)}")
    if len(color) != 3:
        raise ValueError(f"color must be (red, green, blue), got {_arguments.describe(color)}")
    return [_arguments.integer("each value of color", value, 0, 255) for value in color]


@dataclass(frozen=True)
class _Shown(Image):
    """The one or three bands that a picture shows, and whether they have a common unit."""

    linked: bool


def _shown_bands(image: Image) -> _Shown:
    filled = _bands_with_data(image)
    step = max(1, len(filled) // 3)
    bands = filled[:1] if len(filled) < 3 else filled[step // 2 : 3 * step : step]
    spacing = {second - first for first, second in itertools.pairwise(bands)} or {1}
    # A slice spares the copy.
    chosen = slice(bands[0], bands[-1] + 1, *spacing) if len(spacing) == 1 else bands
    return _Shown(image.pixels[..., chosen], image.mask, linked=len(filled) <= 4)


def _bands_with_data(image: Image) -> list[int]:
    """All of them, if none has any."""
    filled = np.full(image.pixels.shape[2], image.pixels.dtype.kind != "f")
    for rows in row_blocks(image.pixels.shape):
        if not filled.all():
            present = True if image.mask is None else image.mask[rows, :, None]
            filled |= np.isfinite(image.pixels[rows]).any(axis=(0, 1), where=present)
    return np.flatnonzero(filled).tolist() or list(range(len(filled)))


@dataclass(frozen=True)
class _Levels:
    """The values that are shown as black and as white, for all bands or for each."""

    black: NDArray[np.float64] | float
    white: NDArray[np.float64] | float

    @classmethod
    def of(cls, image: _Shown) -> "_Levels":
        dtype = image.pixels.dtype
        if dtype.kind == "b" or (dtype == np.uint8 and image.linked):
            return cls(0.0, 1.0 if dtype.kind == "b" else 255.0)
        if not image.linked:
            bands = (Image(image.pixels[..., band, None], image.mask) for band in range(3))
            black, white = np.array([_value_range(band) for band in bands]).T
            return cls(black, white)
        low, high = _value_range(image)
        for top in (1.0, 255.0, *([65535.0] if dtype.char == "H" else [])):
            # Resampling overshoots a little.
            if low >= -0.02 * top and top / 8 < high <= 1.02 * top:
                return cls(0.0, top)
        return cls(low, high) if low < high else cls(min(low, 0.0), max(high, 0.0))

    def to_bytes(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        if values.dtype == np.uint8 and np.all((self.black == 0) & (self.white == 255)):
            return values
        # Halves, because the whole range of float64 would overflow.
        with np.errstate(all="ignore"):
            span = self.white / 2 - self.black / 2
            shares = (values.astype(np.float64) / 2 - self.black / 2) / span
            shares[np.isinf(values)] = 0
            return np.asarray(np.rint(255 * np.fmin(np.fmax(shares, 0), 1)), np.uint8)


def _value_range(image: Image) -> tuple[float, float]:
    """Return the range of the data without its extremes, unless they are all that varies."""
    height, width = image.shape
    count = height * width if image.mask is None else np.count_nonzero(image.mask)
    step = max(1, count // _SAMPLES)
    while math.gcd(step, width) > 1:
        step += 1
    samples, lows, highs = [], [], []
    for rows in row_blocks(image.pixels.shape):
        block = image.pixels[rows]
        block = block.reshape(-1, block.shape[2]) if image.mask is None else block[image.mask[rows]]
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
