"""Arrays that are read a box at a time. This module does not need Dask."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Convert = Callable[[NDArray[Any]], NDArray[Any]]


@dataclass(frozen=True)
class Parts:
    """An image or volume that any process can read, once it has been pickled there.

    The spatial axes come first. `blocks` has an entry for each: the shape of the least that can be
    decoded. `read` takes a slice for each, and masks the entries that have no data.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    blocks: tuple[int, ...]
    read: Callable[..., NDArray[Any]]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def chunks(self) -> tuple[int, ...]:
        return *self.blocks, *self.shape[len(self.blocks) :]

    def __dask_tokenize__(self) -> str:
        """Hashing `read` might mean hashing a large array."""
        return uuid.uuid4().hex

    def __getitem__(self, key: tuple[slice, ...]) -> NDArray[Any]:
        """Only the slices of the spatial axes count, and they must have no step."""
        slices = (*key, *[slice(None)] * self.ndim)[: len(self.blocks)]
        ends = map(slice.indices, slices, self.shape)
        return self.read(*(slice(start, stop) for start, stop, _ in ends))


def converted(array: Any, convert: Convert, axes: int) -> Any:
    """Apply a function of each pixel to a NumPy array, or lazily to `Parts` or a Dask array.

    The first `axes` axes are spatial. A Dask array must have all its bands in each chunk.
    """
    if isinstance(array, np.ndarray):
        return convert(array)
    pixel = convert(np.zeros((1,) * axes + array.shape[axes:], array.dtype))
    bands = pixel.shape[axes:]
    if isinstance(array, Parts):
        read = partial(_convert_box, convert, array.read)
        return Parts((*array.shape[:axes], *bands), pixel.dtype, array.blocks, read)
    chunks = (*array.chunks[:axes], *((count,) for count in bands))
    dropped = range(pixel.ndim, array.ndim)
    meta = np.empty((0,) * pixel.ndim, pixel.dtype)
    return array.map_blocks(convert, chunks=chunks, drop_axis=list(dropped), meta=meta)


def first_band(pixels: NDArray[Any]) -> NDArray[Any]:
    return pixels[..., 0]


def _convert_box(convert: Convert, read: Callable[..., NDArray[Any]], *box: slice) -> NDArray[Any]:
    return convert(read(*box))
