"""One statistic of some values for each region of a label map."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._graph import readable_type
from bass_rs._inputs import scalars
from bass_rs._inputs.images import ChannelAxis, Image, name_sides, named_channel_axis, read_image
from bass_rs._inputs.label_maps import Cells, contiguous, read_cells

Statistic = Literal["mean", "min", "max", "median", "sum", "mode"]

_STATISTICS = get_args(Statistic)
# These pick one of the values, and so keep their type.
_PICKS = ("min", "max", "mode")


def pool(
    labels: ArrayLike,
    values: ArrayLike,
    how: Statistic = "mean",
    *,
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> NDArray[Any]:
    """Compute one statistic, such as the mean, for each region of a label map and each band.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) integer array
        Any label map. Negative labels are left out.
    values : array with the axes of `labels`, and perhaps one of bands
        On the labels' grid, or on a coarser one that covers the same space, such as a network's
        feature map. Each pixel then has the value of the cell under its centre. NaN, infinite and
        masked values are skipped.
    how : "mean", "min", "max", "median", "sum" or "mode"
        The mode is the commonest value, and the smallest of those that tie.
    background : int, optional
        A label to leave out besides the negative ones, such as 0.
    mask : bool array, optional
        True where `values` has data. It has the shape of `values`, without the bands.
    channel_axis : int, None or "auto"
        The axis of `values` that holds its bands. "auto" takes the first or the last, whichever
        leaves a grid that fits the labels.
    threads : int, optional
        By default, the cores that this process may use.

    Returns
    -------
    (K,) array, or (K, C) for values with bands
        A row for each label, ascending, as in `region_graph`. A mean, median or sum is float64,
        and the others keep the type of `values`. A region without any value has a sum of 0, and
        otherwise NaN, which turns an integer result into float64.

    Examples
    --------
    >>> labels = np.array([[0, 0, 0, 1], [0, 0, 1, 1]])
    >>> pool(labels, [[5, 5, 9, 2], [5, 1, 2, 8]]).tolist()
    [5.0, 4.0]
    >>> pool(labels, [[3, 6]], "mode")[labels].tolist()
    [[3, 3, 3, 6], [3, 3, 6, 6]]
    """
    if not isinstance(how, str) or how not in _STATISTICS:
        raise ValueError(f"how must be one of {_STATISTICS}, got {scalars.describe(how)}")
    threads = scalars.threads(threads)
    given = read_cells(labels, background=background)
    cells, background, _ = given if given.mask is None else Cells(given.numbered(threads).dense)
    image, has_bands = _read_values(values, mask, channel_axis, cells.shape)
    pooled = partial(_pooled, cells, background, image.mask, how, threads)
    table, pixels = pooled(image.pixels), image.pixels
    dtype = pixels.dtype.newbyteorder("=")
    if how in _PICKS and (dtype.kind == "f" or not np.isnan(table).any()):
        if dtype.kind == "f" or dtype.itemsize < 8 or _fits_a_float(pixels):
            table = table.astype(dtype)
        else:
            distinct, ranks = np.unique(pixels, return_inverse=True)
            table = distinct.astype(dtype)[pooled(ranks.reshape(pixels.shape)).astype(int)]
    return table if has_bands else table[:, 0]


def _pooled(
    cells: NDArray[Any],
    background: int | None,
    mask: NDArray[np.bool_] | None,
    how: Statistic,
    threads: int | None,
    pixels: NDArray[Any],
) -> NDArray[Any]:
    """Return a float64 table of regions and bands. Bands-first values are not copied."""
    bands, dtype = pixels.transpose(-1, *range(cells.ndim)), readable_type(pixels.dtype)
    if len(bands) > 1 and bands.flags.c_contiguous:
        layers = contiguous(bands, dtype)[..., None]
    else:
        layers = contiguous(pixels, dtype)[None]
    if cells.ndim == 2:  # The core takes an image as a volume of one plane.
        cells, layers = cells[None], layers[:, None]
    found = _core.pool(cells, background, layers, mask, how, threads)
    table = found.reshape(len(layers), -1, layers.shape[4]).swapaxes(0, 1)
    return np.ascontiguousarray(table.reshape(-1, len(bands)))


def _fits_a_float(integers: NDArray[Any]) -> bool:
    return max(-int(integers.min()), int(integers.max())) <= 2**53


def _read_values(
    values: ArrayLike, mask: ArrayLike | None, channel_axis: ChannelAxis, grid: tuple[int, ...]
) -> tuple[Image, bool]:
    """Return the values as an image, and whether they have an axis of bands."""
    try:
        shape, channel_axis = tuple(np.shape(values)), named_channel_axis(values, channel_axis)
        if len(shape) == len(grid) + 1 and isinstance(channel_axis, str) and channel_axis == "auto":
            channel_axis = _guess_channel_axis(shape, grid)
        image = read_image(values, mask, channel_axis, axes=len(grid), find_nan=False)
    except (TypeError, ValueError, RuntimeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(
            f"values cannot be read as an image for labels of shape {grid}: {error}"
        ) from None
    if not _is_coarser(image.shape, grid):
        raise ValueError(
            f"values must have the {name_sides(grid)} of labels, {grid}, or smaller ones, "
            f"got {image.shape} from shape {shape}"
        )
    return image, len(shape) > len(grid) or image.pixels.shape[-1] > 1


def _guess_channel_axis(shape: tuple[int, ...], grid: tuple[int, ...]) -> ChannelAxis:
    """Choose the first or the last axis, if only one choice leaves a grid that fits the labels."""
    for suits in (operator.eq, _is_coarser, _is_in_proportion):
        first, last = suits(shape[1:], grid), suits(shape[:-1], grid)
        if first != last:
            return 0 if first else -1
    if len(grid) == 3 and shape[1:] != grid and _is_coarser(shape[1:], grid):
        raise ValueError(f"its bands could be first or last in {shape}, so give channel_axis")
    return "auto"


def _is_coarser(cells: tuple[int, ...], grid: tuple[int, ...]) -> bool:
    return all(map(operator.le, cells, grid))


def _is_in_proportion(cells: tuple[int, ...], grid: tuple[int, ...]) -> bool:
    """Whether rows and columns are reduced by the same factor, up to rounding.

    A volume's planes are ignored, since networks for thick sections reduce them less.
    """
    return abs(cells[-2] * grid[-1] - cells[-1] * grid[-2]) < grid[-2] + grid[-1]
