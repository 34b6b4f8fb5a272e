"""Any large array as a Dask array, without reading or copying it."""

import math
import uuid
from itertools import product
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks, slices_from_chunks
from dask.base import is_dask_collection
from dask.task_spec import DataNode

from bass_rs import _declared
from bass_rs._tiled.layout import MAX_TILES, usual_side
from bass_rs._tiled.mapped import Mapped


def as_pixels(array: Any, channel_axis: int | None, nodata: Any) -> Any:
    """Return (height, width, bands) with all the bands in each chunk, masked at `nodata`."""
    pixels = as_dask(array, channel_axis)
    pixels = pixels[..., None] if channel_axis is None else da.moveaxis(pixels, channel_axis, 2)
    pixels = pixels.rechunk({2: -1}, method="tasks")
    if nodata is None:
        return pixels
    meta = np.empty((0, 0, 0), pixels.dtype)
    return pixels.map_blocks(_declared.hide_nodata, nodata, 2, meta=meta)


def as_dask(array: Any, channel_axis: int | None) -> Any:
    """`array` is a Dask array, or has a shape and a dtype and can be sliced."""
    if _declared.is_a(array, "xarray", "DataArray"):
        array = array.data if is_dask_collection(array) else _Unchunked(array.variable)
    if isinstance(array, da.Array):
        return array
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
    """About a tile, in whole stored chunks so that each is decoded once, with all the bands."""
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
