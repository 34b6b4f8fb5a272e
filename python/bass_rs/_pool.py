"""One statistic of some values for each region of a label map."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._blocks import Block, Sums, Tables
from bass_rs._inputs import scalars
from bass_rs._inputs.axis_order import by_axis_names
from bass_rs._inputs.images import (
    ChannelAxis,
    Image,
    Labels,
    name_sides,
    named_channel_axis,
    read_image,
    refuse_batch,
)
from bass_rs._inputs.label_maps import Cells, contiguous, read_cells, readable_type
from bass_rs._scenes import dask_array, read_blocks

Statistic = Literal["mean", "min", "max", "median", "quantile", "sum", "mode"]

_STATISTICS = get_args(Statistic)
# These pick one of the values, and so keep their type.
_PICKS = ("min", "max", "mode")
# How the results of blocks are joined. A mean is a sum until then.
_JOINS = {"mean": np.add, "sum": np.add, "min": np.fmin, "max": np.fmax}
# From this many on, the core is faster if the bands of a coarse grid are last.
_MANY_BANDS = 8


@by_axis_names
def pool(
    labels: ArrayLike,
    values: ArrayLike,
    how: Statistic = "mean",
    *,
    q: float | Sequence[float] | None = None,
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> NDArray[Any]:
    """Compute one statistic, such as the mean, for each region of a label map and each band.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) integer array
        Any label map. Negative labels are left out. A Dask array is read block by block, except
        for a median, a quantile or a mode.
    values : array with the axes of `labels`, and perhaps one of bands
        On the labels' grid, or on a coarser one that covers the same space, such as a network's
        feature map. Each pixel then has the value of the cell under its centre. NaN, infinite and
        masked values are skipped.
    how : "mean", "min", "max", "median", "quantile", "sum" or "mode"
        The mode is the commonest value, and the smallest of those that tie.
    q : float from 0 to 1, or a sequence of them
        Which quantile, as in ``numpy.quantile``. With a sequence, the result has a first axis more.
    background : int, optional
        A label to leave out besides the negative ones, such as 0.
    mask : bool array, optional
        True where `values` has data. It has the shape of `values`, without the bands.
    channel_axis : int, None or "auto"
        The axis of `values` that holds its bands. "auto" takes the one that leaves exactly the
        labels' shape, or else the first or the last, whichever leaves a grid that fits them. It
        refuses values without bands that are out of proportion to the labels; None accepts them.
    threads : int, optional
        By default, the cores that this process may use.

    Returns
    -------
    (K,) array, or (K, C) for values with bands
        A row for each label, ascending, as in `region_graph`. A min, max or mode keeps the type of
        `values`, and the others are float64. A region without any value has a sum of 0, and
        otherwise NaN, which turns an integer result into float64.

    Examples
    --------
    >>> labels = np.array([[0, 0, 0, 1], [0, 0, 1, 1]])
    >>> pool(labels, [[5, 5, 9, 2], [5, 1, 2, 8]]).tolist()
    [5.0, 4.0]
    >>> pool(labels, [[5, 5, 9, 2], [5, 1, 2, 8]], "quantile", q=0.75).tolist()
    [5.0, 5.0]
    >>> pool(labels, [[3, 6]], "mode").tolist()
    [3, 6]
    """
    if not isinstance(how, str) or how not in _STATISTICS:
        raise ValueError(f"how must be one of {_STATISTICS}, got {scalars.describe(how)}")
    threads, shares = scalars.threads(threads), _read_shares(how, q)
    if how in _JOINS and dask_array(labels) is not None:
        table = _by_blocks(labels, values, how, background, mask, channel_axis, threads)
        if table is not None:
            return table
    given = read_cells(labels, background=background)
    cells = given if given.mask is None else Cells(given.numbered(threads).dense)
    grid = cells.values.shape
    with _naming_values(grid):
        shape, axis = _find_bands(values, channel_axis, grid)
        refuse_batch(values, axis, None, "a NumPy array")
        image = read_image(values, mask, axis, axes=len(grid), find_nan=False)
    _check_grid(image.shape, grid, shape)
    if shares is None:
        table = _in_memory(cells, image, how, threads)
    else:
        tables = [_pooled(cells, image, "quantile", threads, share) for share in shares.flat]
        table = np.stack(tables) if shares.ndim else tables[0]
    return table if len(shape) > len(grid) or table.shape[-1] > 1 else table[..., 0]


def _read_shares(how: Statistic, q: Any) -> NDArray[np.float64] | None:
    if how != "quantile":
        if q is not None:
            raise ValueError(f'q applies only to how="quantile", got how="{how}"')
        return np.array(0.5) if how == "median" else None
    q = q.tolist() if isinstance(q, np.ndarray) else q
    if q is None or (isinstance(q, list | tuple) and not q):
        raise ValueError('how="quantile" needs q, from 0 to 1')
    if isinstance(q, list | tuple):
        return np.array([scalars.real("q", share, 0, 1) for share in q])
    return np.array(scalars.real("q", q, 0, 1))


def _in_memory(cells: Cells, image: Image, how: Statistic, threads: int | None) -> NDArray[Any]:
    table, pixels = _pooled(cells, image, how, threads), image.pixels
    dtype = _result_type(table, how, pixels.dtype)
    if dtype.kind == "f" or dtype.itemsize < 8 or _fits_a_float(table):
        return table.astype(dtype, copy=False)
    distinct, ranks = np.unique(pixels, return_inverse=True)
    picks = _pooled(cells, image._replace(pixels=ranks.reshape(pixels.shape)), how, threads)
    return distinct.astype(dtype).take(picks.astype(int))


def _result_type(table: NDArray[Any], how: Statistic, values: np.dtype[Any]) -> np.dtype[Any]:
    keeps = how in _PICKS and (values.kind == "f" or not np.isnan(table).any())
    return values.newbyteorder("=") if keeps else table.dtype


def _by_blocks(
    labels: Any,
    values: Any,
    how: Statistic,
    background: int | None,
    mask: ArrayLike | None,
    channel_axis: ChannelAxis,
    threads: int | None,
) -> NDArray[Any] | None:
    """None if the numbers are too large for the blocks' floats."""
    grid = read_blocks(labels, background=background).shape
    with _naming_values(grid):
        shape, axis = _find_bands(values, channel_axis, grid)
        blocks = read_blocks(labels, values, None, background, mask, axis, threads)
    pixels = blocks.arrays.pixels
    _check_grid(pixels.shape[:-1], grid, shape)
    sums = blocks.add_up(partial(_scan, how, grid, pixels.shape[:-1])).by_label
    table = sums["results"].rows
    if how in ("mean", "sum") and not np.isfinite(table).all():
        return None
    if how == "mean":
        with np.errstate(invalid="ignore"):
            table = table / sums["counts"].rows
    dtype = pixels.dtype
    if dtype.kind != "f" and how in _PICKS and sums["floats"].rows.any():
        dtype = np.promote_types(dtype, np.float32)
    dtype = _result_type(table, how, dtype)
    if dtype.kind != "f" and not _fits_a_float(table):
        return None
    return (
        table.astype(dtype)
        if len(shape) > len(grid) or blocks.bands > 1
        else table.astype(dtype)[:, 0]
    )


def _scan(how: Statistic, whole: tuple[int, ...], grid: tuple[int, ...], block: Block) -> Tables:
    assert block.image is not None
    image, flat = block.image, 3 - len(whole)
    crop = [(0,) * flat + block.origin, (1,) * flat + whole, (1,) * flat + grid]
    pooled = partial(_pooled, Cells(block.regions.dense), threads=block.threads, crop=crop)
    results = Sums(pooled(image, "sum" if how == "mean" else how), _JOINS[how].reduceat)
    if how != "mean":
        # Integers become floats wherever a pixel lacks only some bands.
        floats = np.full(len(results.rows), image.pixels.dtype.kind == "f")
        return Tables.of(block, results=results, floats=Sums(floats, np.logical_or.reduceat))
    present = np.isfinite(image.pixels)
    counts = pooled(image._replace(pixels=present[..., :1] if present.all() else present), "sum")
    return Tables.of(
        block, results=results, counts=Sums(np.broadcast_to(counts, results.rows.shape))
    )


def _pooled(
    labels: Cells,
    image: Image,
    how: Statistic,
    threads: int | None,
    share: float = 0,
    crop: list[tuple[int, ...]] | None = None,
) -> NDArray[Any]:
    """Return a float64 table of regions and bands. Bands-first values are seldom copied."""
    cells, pixels = labels.values, image.pixels
    bands, dtype = pixels.transpose(-1, *range(cells.ndim)), readable_type(pixels.dtype)
    is_feature_map = len(bands) >= _MANY_BANDS and 4 * math.prod(image.shape) <= cells.size
    if len(bands) > 1 and bands.flags.c_contiguous and not is_feature_map:
        layers = contiguous(bands, dtype)[..., None]
    else:
        layers = contiguous(pixels, dtype)[None]
    if cells.ndim == 2:  # The core takes an image as a volume of one plane.
        cells, layers = cells[None], layers[:, None]
    found = _core.pool(cells, labels.background, layers, image.mask, (how, share), crop, threads)
    table = found.reshape(len(layers), -1, layers.shape[4]).swapaxes(0, 1)
    return np.ascontiguousarray(table.reshape(-1, len(bands)))


def means(labels: Labels, image: Image, threads: int | None) -> NDArray[np.float64]:
    """As `pool`, for a caller that has checked both. It saves a stream of thumbnails much time."""
    return _pooled(Cells(labels), image, "mean", threads)


def _fits_a_float(picks: NDArray[np.float64]) -> bool:
    """Whether these picks of integers are exact."""
    return bool((abs(picks) < 2**53).all())


@contextmanager
def _naming_values(grid: tuple[int, ...]) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, RuntimeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(
            f"values cannot be read as an image for labels of shape {grid}: {error}"
        ) from None


def _check_grid(cells: tuple[int, ...], grid: tuple[int, ...], shape: tuple[int, ...]) -> None:
    if not _is_coarser(cells, grid):
        raise ValueError(
            f"values must have the {name_sides(grid)} of labels, {grid}, or smaller ones, "
            f"got {cells} from shape {shape}"
        )


def _find_bands(
    values: ArrayLike, channel_axis: ChannelAxis, grid: tuple[int, ...]
) -> tuple[tuple[int, ...], ChannelAxis]:
    """Return the shape of the values, and their `channel_axis` for labels of the shape `grid`."""
    shape, channel_axis = tuple(np.shape(values)), named_channel_axis(values, channel_axis)
    if not (isinstance(channel_axis, str) and channel_axis == "auto"):
        return shape, channel_axis
    if len(shape) == len(grid) and _is_coarser(shape, grid) and not is_in_proportion(shape, grid):
        raise ValueError(
            f"shape {shape} is out of proportion to the labels; reshape a list of tokens to its "
            "grid, or give channel_axis=None if this is a grid"
        )
    return shape, _guess_channel_axis(shape, grid) if len(shape) == len(grid) + 1 else "auto"


def _guess_channel_axis(shape: tuple[int, ...], grid: tuple[int, ...]) -> ChannelAxis:
    """Choose an axis, if only one choice leaves a grid that fits the labels."""
    exact = [axis for axis in range(len(shape)) if shape[:axis] + shape[axis + 1 :] == grid]
    if len(exact) == 1:
        return exact[0]
    for suits in (operator.eq, _is_coarser, is_in_proportion):
        first, last = suits(shape[1:], grid), suits(shape[:-1], grid)
        if first and not last and len(grid) == 3 and 1 < shape[0] == grid[0]:
            raise ValueError(
                f"its first axis could be bands or depth in {shape}, so give channel_axis"
            )
        if first != last:
            return 0 if first else -1
    if len(grid) == 3 and shape[1:] != grid and _is_coarser(shape[1:], grid):
        raise ValueError(f"its bands could be first or last in {shape}, so give channel_axis")
    return "auto"


def _is_coarser(cells: tuple[int, ...], grid: tuple[int, ...]) -> bool:
    return all(map(operator.le, cells, grid))


def is_in_proportion(cells: tuple[int, ...], grid: tuple[int, ...]) -> bool:
    """Whether rows and columns are reduced by the same factor, up to rounding.

    A volume's planes are ignored, since networks for thick sections reduce them less.
    """
    return abs(cells[-2] * grid[-1] - cells[-1] * grid[-2]) < grid[-2] + grid[-1]
