"""Files that can be read a window at a time, so that one reader serves with and without tiles."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs import _declared
from bass_rs.cli._picture import Limit, without_alpha

_SIDE = 1024


@dataclass(frozen=True)
class Parts:
    """An array of (height, width, bands) that any process can read, once it is pickled there.

    `read` takes the rows and columns. It masks the entries that the file marks as no data.
    """

    shape: tuple[int, int, int]
    dtype: np.dtype[Any]
    chunks: tuple[int, int, int]
    read: Callable[[slice, slice], NDArray[Any]]
    ndim = 3

    def __getitem__(self, key: tuple[slice, ...]) -> NDArray[Any]:
        rows, columns = (slice(*key[axis].indices(self.shape[axis])[:2]) for axis in (0, 1))
        return self.read(rows, columns)


def load(parts: Parts, limit: Limit, lazy: bool, alpha: int | None = None) -> Any:
    """Return the pixels, with `lazy` as a Dask array. `alpha` is the band that is called so."""
    if not lazy:
        limit.check(*parts.shape, parts.dtype)
    limit.check_bytes(parts.chunks, parts.dtype)
    stored = parts if lazy else parts[:, :]
    if alpha is not None and not _is_a_mask(stored, parts.chunks, alpha):
        alpha = None
    finish = partial(_finish, alpha)
    if not lazy:
        return finish(stored)

    from bass_rs._tiled.source import as_dask

    pixels = as_dask(parts, 2)
    chunks = (*pixels.chunks[:2], parts.shape[2] - (alpha is not None))
    return pixels.map_blocks(finish, chunks=chunks, meta=np.empty((0, 0, 0), parts.dtype))


def _finish(alpha: int | None, pixels: Any) -> NDArray[Any]:
    pixels = pixels if alpha is None else without_alpha(pixels, alpha)
    return _declared.hide(pixels.data, pixels.mask, 2) if np.ma.is_masked(pixels) else pixels


def _is_a_mask(stored: Any, chunks: tuple[int, ...], band: int) -> bool:
    """Many writers call any fourth band alpha. A real one is mostly opaque where it is not zero."""
    height, width = (length * max(_SIDE // length, 1) for length in chunks[:2])
    peaks, visible = [], 0
    for top, left in product(range(0, stored.shape[0], height), range(0, stored.shape[1], width)):
        alpha = np.asarray(stored[top : top + height, left : left + width])[..., band]
        if len(alpha := alpha[(alpha != 0) & ~np.isnan(alpha)]):
            peaks.append((alpha.max(), np.count_nonzero(alpha == alpha.max())))
            visible += len(alpha)
    opaque = max((peak for peak, _ in peaks), default=0)
    return bool(not visible or 2 * sum(n for peak, n in peaks if peak == opaque) > visible)
