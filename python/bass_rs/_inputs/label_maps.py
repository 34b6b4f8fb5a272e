"""Checks of label maps. Every public function reads its labels through this module."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from bass_rs import _core
from bass_rs._inputs import declared, scalars
from bass_rs._inputs.images import (
    MAX_PIXELS,
    MAX_SIDE,
    ChannelAxis,
    Image,
    Labels,
    Spacing,
    Weights,
    masked_entries,
    name_sides,
    read_image,
)

_BLOCK_VALUES = 2**21


class LabelMap(NamedTuple):
    """A label map whose regions are numbered from 0.

    `ids` holds the distinct labels, ascending. `dense` is a new C-contiguous array of each pixel's
    index into `ids`, or -1 where the pixel is left out.
    """

    ids: NDArray[np.integer[Any]]
    dense: Labels

    @property
    def shape(self) -> tuple[int, ...]:
        return self.dense.shape


class Cells(NamedTuple):
    """A label map that has been checked, for the core to number.

    `values` is C-contiguous. Negative ones and `background` are left out, and so are the pixels
    where `mask` is false.
    """

    values: NDArray[Any]
    background: int | None = None
    mask: NDArray[np.bool_] | None = None

    def numbered(self, threads: int | None) -> LabelMap:
        ids, dense = _core.number_labels(self, threads)
        return LabelMap(ids.astype(self.values.dtype), dense.reshape(self.values.shape))


def read_cells(
    labels: ArrayLike,
    *,
    name: str = "labels",
    shape: tuple[int, ...] | None = None,
    background: int | None = None,
) -> Cells:
    """Check a label map, which must have `shape` if that is given. It may be a masked array."""
    background, hidden = _background(background), None
    if type(labels) is not np.ndarray:  # That declares nothing.
        labels = _loaded(name, labels, shape)
        hidden = masked_entries(labels)
    array = _integer_array(name, labels)
    check_shape(name, array.shape, shape)
    dtype = np.uint8 if array.dtype.kind == "b" else array.dtype.newbyteorder("=")
    mask = None if hidden is None else np.logical_not(hidden, order="C")
    return Cells(contiguous(array, dtype), background, mask)


def read_labels(
    labels: ArrayLike,
    *,
    name: str = "labels",
    shape: tuple[int, ...] | None = None,
    background: int | None = None,
    threads: int | None = None,
) -> LabelMap:
    """As `read_cells`, and number the regions."""
    return read_cells(labels, name=name, shape=shape, background=background).numbered(threads)


def read_zones(within: ArrayLike, shape: tuple[int, ...] | None) -> Cells:
    """Negative labels are zones like any other, so they are read as unsigned."""
    cells = read_cells(within, name="within", shape=shape)
    return cells._replace(values=cells.values.view(f"u{cells.values.itemsize}"))


def row_blocks(shape: tuple[int, ...]) -> Iterator[slice]:
    """Cut the first axis into blocks, to keep temporary arrays small and Ctrl-C responsive."""
    step = max(1, _BLOCK_VALUES // max(1, int(np.prod(shape[1:]))))
    return (slice(start, start + step) for start in range(0, shape[0], step))


def contiguous(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """Return the array in a layout that the core reads, copied only if need be."""
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    copy = np.empty(array.shape, dtype)
    for rows in row_blocks(array.shape):
        copy[rows] = array[rows]
    return copy


def read_image_of(
    image: ArrayLike,
    shape: tuple[int, ...],
    mask: ArrayLike | None,
    channel_axis: ChannelAxis,
    threads: int | None,
    spacing: Spacing = None,
    find_nan: bool = True,
    weights: Weights = None,
    name: str = "labels",
) -> Image:
    """Check the image that goes with labels of this shape. With three axes, it is a volume."""
    axes = 3 if len(shape) == 3 else None
    try:
        picture = read_image(
            image,
            mask,
            channel_axis,
            threads,
            spacing=spacing,
            weights=weights,
            axes=axes,
            find_nan=find_nan,
        )
    except ValueError as error:
        if axes is None:
            raise
        raise ValueError(f"{name} of shape {shape} call for a volume: {error}") from None
    check_shape(name, shape, picture.shape)
    return picture


def read_optional_image(
    image: ArrayLike | None,
    regions: LabelMap,
    mask: ArrayLike | None,
    channel_axis: ChannelAxis,
    threads: int | None,
    find_nan: bool = True,
) -> Image | None:
    if image is not None:
        return read_image_of(image, regions.shape, mask, channel_axis, threads, None, find_nan)
    refuse_mask(mask)
    return None


def only_with_data(labels: NDArray[Any], image: Image, weights: Weights) -> NDArray[Any]:
    """Return signed `labels` with -1 where the image, with these weights, has no data."""
    mask = read_image(image.pixels, image.mask, -1, weights=weights).mask
    return labels if mask is None else np.where(mask, labels, labels.dtype.type(-1))


def refuse_mask(mask: ArrayLike | None) -> None:
    """For a call without an image."""
    if mask is not None:
        raise ValueError(
            "mask says where image has data, but image is None; "
            "to leave pixels out of labels, make them negative"
        )


@cache
def readable_type(given: np.dtype[Any]) -> type[np.number[Any]]:
    """The narrowest dtype that the core's statistics accept and that `given` can be cast to."""
    readable = (np.uint8, np.uint16, np.int16, np.int32, np.float32, np.float64)
    return next(dtype for dtype in readable if np.can_cast(given, dtype))


def _background(background: int | None) -> int | None:
    if background is None:
        return None
    background = scalars.integer("background", background, -(2**63), 2**64 - 1)
    return background if background >= 0 else None


def _loaded(name: str, labels: ArrayLike, shape: tuple[int, ...] | None) -> Any:
    # Check the size of a lazy array before loading it.
    announced = getattr(labels, "shape", None)
    if isinstance(announced, tuple) and all(isinstance(length, int) for length in announced):
        check_shape(name, tuple(announced), shape)
    return declared.load(labels)


def _integer_array(name: str, labels: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(labels)
    except (TypeError, ValueError, RuntimeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"{name} must be something that numpy.asarray takes: {error}") from error
    if array.dtype.kind not in "biu":
        found = f"dtype {array.dtype}" if array.ndim else scalars.describe(labels)
        advice = "; convert whole numbers with .astype(int)" if array.dtype.kind == "f" else ""
        raise TypeError(f"{name} must be an array of integers, got {found}{advice}")
    return array


def check_shape(
    name: str, found: tuple[int, ...], expected: tuple[int, ...] | None, lazy: bool = False
) -> None:
    """A `lazy` map is never whole in memory, so only its sides are limited."""
    if expected is not None and found != expected:
        raise ValueError(
            f"{name} must have the {name_sides(expected)} {expected}, got shape {found}"
        )
    if len(found) not in (2, 3) or 0 in found:
        raise ValueError(f"{name} must have 2 or 3 axes and at least one pixel, got shape {found}")
    if (math.prod(found) > MAX_PIXELS and not lazy) or max(found) > MAX_SIDE:
        raise ValueError(
            f"{name} may have at most {MAX_PIXELS:,} pixels and {MAX_SIDE:,} a side, "
            f"got shape {found}"
        )
