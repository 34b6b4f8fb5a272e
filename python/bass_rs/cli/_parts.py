"""Working through an array in parts, so that one reader or writer serves with and without tiles."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bass_rs._inputs.scalars import INT32_MAX
from bass_rs._tiled.parts import Parts
from bass_rs.cli._picture import Report

Indices = NDArray[np.intp]

_BOX_SIDES = {2: 1024, 3: 256}
_SLAB_PIXELS = 2**25


def whole(shape: Sequence[int], dtype: DTypeLike, decode: Callable[[], NDArray[Any]]) -> Parts:
    """For a file that can be decoded only all at once."""
    return Parts(tuple(shape), np.dtype(dtype), tuple(shape[:-1]), partial(_cut, decode))


def as_parts(pixels: Any) -> Parts:
    if isinstance(pixels, Parts):
        return pixels
    blocks = (1,) * (pixels.ndim - 1)
    return Parts(pixels.shape, pixels.dtype, blocks, partial(_cut, partial(np.asanyarray, pixels)))


def taken(parts: Parts, order: Sequence[int], indices: Sequence[Indices]) -> Parts:
    """Turn, mirror, crop or enlarge: axis n runs through `indices[n]` of the axis `order[n]`."""
    blocks = (
        min(math.ceil(parts.blocks[axis] * len(along) / (np.ptp(along) + 1)), len(along))
        for axis, along in zip(order, indices, strict=True)
    )
    shape = (*map(len, indices), parts.shape[-1])
    return Parts(shape, parts.dtype, tuple(blocks), partial(_take, parts, order, indices))


def upright(parts: Parts, orientation: int) -> Parts:
    """Undo an EXIF or TIFF orientation."""
    if orientation not in range(2, 9):
        return parts
    order = (1, 0) if orientation > 4 else (0, 1)
    steps = (-1 if orientation in mirrored else 1 for mirrored in ((3, 4, 7, 8), (2, 3, 6, 7)))
    indices = [
        np.arange(parts.shape[axis])[::step] for axis, step in zip(order, steps, strict=True)
    ]
    return taken(parts, order, indices)


def gathered(
    box: Sequence[slice], bands: int, dtype: DTypeLike, pieces: Iterable[tuple[Any, NDArray[Any]]]
) -> NDArray[Any]:
    """Fill a box from pairs of an index and its values, which may be masked."""
    values: NDArray[Any] = np.empty((*(part.stop - part.start for part in box), bands), dtype)
    for index, piece in pieces:
        values = np.ma.asarray(values) if np.ma.is_masked(piece) else values
        values[index] = piece
    return values


def boxes(parts: Parts) -> Iterator[tuple[slice, ...]]:
    """Cover the array with boxes of whole blocks, each small enough for memory."""
    side = _BOX_SIDES[len(parts.blocks)]
    steps = [block * max(side // block, 1) for block in parts.blocks]
    axes = zip(parts.shape, steps, strict=False)
    return product(*([slice(at, at + step) for at in range(0, end, step)] for end, step in axes))


def slabs(labels: Any, report: Report) -> Iterator[NDArray[np.int32]]:
    """Yield a few planes or rows at a time, as little-endian int32."""
    length = labels.shape[0]
    step = max(_SLAB_PIXELS // math.prod(labels.shape[1:]), 1)
    for start in range(0, length, step):
        report(start / length)
        slab = labels[start : start + step]
        if slab.dtype.itemsize > 4 and slab.max() > INT32_MAX:
            raise ValueError(f"has labels above {INT32_MAX:,}, which need --format zarr")
        yield np.ascontiguousarray(slab, "<i4")


def _cut(decode: Callable[[], NDArray[Any]], *box: slice) -> NDArray[Any]:
    return decode()[box]


def _take(
    parts: Parts, order: Sequence[int], indices: Sequence[Indices], *box: slice
) -> NDArray[Any]:
    wanted = [along[part] for along, part in zip(indices, box, strict=True)]
    spans = [slice(int(along.min()), int(along.max()) + 1) for along in wanted]
    values = parts[tuple(spans[axis] for axis in np.argsort(order))].transpose(*order, -1)
    for axis, along in enumerate(wanted):
        steps = set(np.diff(along).tolist())
        if steps == {-1}:
            values = np.flip(values, axis)
        elif steps - {1}:
            values = values.take(along - along.min(), axis)
    return values
