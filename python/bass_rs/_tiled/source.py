"""Any large array in a form that tiles can be cut from, without reading or copying it.

An image becomes a Dask array, so that each chunk is decoded once and then held until all the tiles
around it have been cut. In a volume, that would hold several layers of tiles. So a stored volume
becomes `Parts`, from which each tile reads its own window.
"""

import math
import uuid
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks, slices_from_chunks
from dask.base import is_dask_collection
from dask.highlevelgraph import HighLevelGraph
from dask.local import get_sync
from dask.task_spec import DataNode
from numpy.typing import NDArray

from bass_rs._inputs import declared
from bass_rs._tiled.layout import MAX_TILES, usual_side
from bass_rs._tiled.mapped import Mapped
from bass_rs._tiled.parts import Parts, converted

# How Dask and xarray name a stored array, and the steps that only read or rearrange it.
_STORED = "original-"
_READING = ("from-zarr-", "array-", "open_dataset-", "getitem-", "transpose-", "astype-")


def as_pixels(array: Any, channel_axis: int | None, nodata: Sequence[float] = ()) -> Any:
    """Return the spatial axes and then the bands, which are never split. Mask `nodata`.

    `array` is a Dask array, or has a shape and a dtype and can be sliced.
    """
    if declared.is_a(array, "xarray", "DataArray"):
        array = array.data if is_dask_collection(array) else _Unchunked(array.variable)
    axes = len(array.shape) - (channel_axis is not None)
    convert = _as_parts if axes == 3 and _is_stored(array) else _as_chunks
    pixels = convert(array, channel_axis)
    if not nodata:
        return pixels
    return converted(pixels, partial(declared.hide_nodata, nodata=nodata, axis=-1), axes)


def _is_stored(array: Any) -> bool:
    """Whether reading a box again repeats no computation."""
    if not isinstance(array, da.Array):
        return True
    return isinstance(array.dask, HighLevelGraph) and all(
        str(name).startswith(_READING if needs else _STORED)
        for name, needs in array.dask.dependencies.items()
    )


def _as_parts(array: Any, channel_axis: int | None) -> Parts:
    sides = list(array.shape)
    bands = 1 if channel_axis is None else sides.pop(channel_axis)
    read = partial(_read_box, Mapped.behind(array) or array, channel_axis)
    return Parts((*sides, bands), array.dtype, (1,) * len(sides), read)


def _read_box(array: Any, channel_axis: int | None, *box: slice) -> NDArray[Any]:
    if channel_axis is not None:
        box = (*box[:channel_axis], slice(None), *box[channel_axis:])
    cut = array[box]
    part: NDArray[Any] = np.asanyarray(
        cut.compute(scheduler=get_sync) if isinstance(cut, da.Array) else cut
    )
    return part[..., None] if channel_axis is None else np.moveaxis(part, channel_axis, -1)


def _as_chunks(array: Any, channel_axis: int | None) -> Any:
    pixels = array if isinstance(array, da.Array) else _as_dask(array, channel_axis)
    pixels = pixels[..., None] if channel_axis is None else da.moveaxis(pixels, channel_axis, -1)
    return pixels.rechunk({pixels.ndim - 1: -1}, method="tasks")


def _as_dask(array: Any, channel_axis: int | None) -> Any:
    chunks = normalize_chunks(_chunk_shape(array, channel_axis), array.shape)
    name = f"pixels-{uuid.uuid4().hex}"
    array = Mapped.behind(array) or array
    meta = np.empty((0,) * len(chunks), array.dtype)
    if not isinstance(array, np.ndarray):
        return da.from_array(array, chunks, name=name, asarray=False, fancy=False, meta=meta)
    # `from_array` would copy all of it first.
    keys = product([name], *(range(len(lengths)) for lengths in chunks))
    parts = zip(keys, slices_from_chunks(chunks), strict=True)
    return da.Array(
        {key: DataNode(key, array[part]) for key, part in parts}, name, chunks, meta=meta
    )


class _Unchunked:
    """The values of a DataArray. Asking for its `data` would read a file's all at once."""

    def __init__(self, variable: Any) -> None:
        self.variable = variable
        self.shape, self.dtype, self.ndim = variable.shape, variable.dtype, variable.ndim
        stored = variable.encoding.get("preferred_chunks", {})
        self.chunks = tuple(stored.get(axis, 1) for axis in variable.dims)

    def __getitem__(self, key: tuple[slice, ...]) -> Any:
        return self.variable[key].values


def _chunk_shape(array: Any, channel_axis: int | None) -> tuple[int, ...]:
    """For an image: about a tile, made of whole stored chunks so that each is decoded once."""
    shape = list(array.shape)
    stored = getattr(array, "chunks", None)
    if not (stored and all(isinstance(length, int) for length in stored)):
        stored = [1] * len(shape)
    side = usual_side(1 if channel_axis is None else shape[channel_axis])
    rows, columns = (axis for axis in range(len(shape)) if axis != channel_axis)
    shape[columns] = min(stored[columns] * max(round(side / stored[columns]), 1), shape[columns])
    height = side * side / max(shape[columns], side)
    shape[rows] = stored[rows] * max(round(height / stored[rows]), 1)
    if math.prod(array.shape) > MAX_TILES * 4 * math.prod(shape):
        raise ValueError(
            f"array may have at most {4 * MAX_TILES:,} blocks of shape {tuple(shape)}, "
            f"got shape {array.shape}"
        )
    return tuple(shape)
