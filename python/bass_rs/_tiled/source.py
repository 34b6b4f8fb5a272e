"""Any large array as a Dask array, without reading or copying it."""

import math
import mmap
import uuid
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks, slices_from_chunks
from dask.task_spec import DataNode
from numpy.typing import NDArray

from bass_rs._tiled.layout import MAX_TILES, usual_side


def as_dask(array: Any, channel_axis: int | None) -> Any:
    """`array` is a Dask array, or has a shape and a dtype and can be sliced."""
    if isinstance(array, da.Array):
        return array
    chunks = normalize_chunks(_chunk_shape(array, channel_axis), array.shape)
    name = f"pixels-{uuid.uuid4().hex}"
    array = _MappedFile.behind(array) or array
    meta = np.empty((0,) * len(chunks), array.dtype)
    if not isinstance(array, np.ndarray):
        return da.from_array(array, chunks, name=name, asarray=False, fancy=False, meta=meta)
    # `from_array` would copy all of it first.
    keys = product([name], *(range(len(lengths)) for lengths in chunks))
    parts = zip(keys, slices_from_chunks(chunks), strict=True)
    return da.Array(
        {key: DataNode(key, array[part]) for key, part in parts}, name, chunks, meta=meta
    )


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


@dataclass(frozen=True)
class _MappedFile:
    """A memory map that travels to workers as a path. Pickling the map would send its contents."""

    path: Path
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def behind(cls, array: Any) -> "_MappedFile | None":
        if type(array) not in (np.ndarray, np.memmap):
            return None
        root = array
        while isinstance(root.base, np.ndarray):
            root = root.base
        mapped = isinstance(root, np.memmap) and isinstance(root.base, mmap.mmap)
        # The file does not hold what was changed in a copy-on-write map.
        if not (mapped and root.mode != "c" and root.filename and Path(root.filename).is_file()):
            return None
        offset = root.offset + array.ctypes.data - root.ctypes.data
        return cls(Path(root.filename), offset, array.shape, array.strides, array.dtype)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: tuple[slice, ...]) -> NDArray[Any]:
        # Mapping anew lets go of the pages that earlier reads touched.
        buffer = np.memmap(self.path, mode="r")
        return np.ndarray(self.shape, self.dtype, buffer, self.offset, self.strides)[key].copy()
