"""Working through an array in parts, so that one reader or writer serves with and without tiles."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs import _declared
from bass_rs._arguments import INT32_MAX
from bass_rs._tiled.parts import Parts, converted
from bass_rs.cli._picture import Reading, Report, without_alpha

_BOX_SIDES = {2: 1024, 3: 256}
_SLAB_PIXELS = 2**25


def load(parts: Parts, reading: Reading, alpha: int | None = None) -> Any:
    """Return the pixels, lazily if `reading` asks for that. The file calls the band `alpha` so."""
    if not reading.lazy:
        reading.limit.check(parts.shape, parts.dtype)
    reading.limit.check_bytes(parts.chunks, parts.dtype)
    stored = parts if reading.lazy else parts[()]
    if alpha is not None and not _is_a_mask((stored[box] for box in boxes(parts)), alpha):
        alpha = None
    pixels = converted(stored, partial(_finish, alpha), len(parts.blocks))
    if not reading.lazy:
        return pixels

    from bass_rs._tiled.source import as_pixels

    return as_pixels(pixels, len(parts.blocks), None)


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


def _finish(alpha: int | None, pixels: Any) -> NDArray[Any]:
    pixels = pixels if alpha is None else without_alpha(pixels, alpha)
    return _declared.hide(pixels.data, pixels.mask, -1) if np.ma.is_masked(pixels) else pixels


def _is_a_mask(pieces: Iterator[NDArray[Any]], band: int) -> bool:
    """Many writers call any fourth band alpha. A real one is mostly opaque where it is not zero."""
    peaks, visible = [], 0
    for piece in pieces:
        alpha = np.asarray(piece)[..., band]
        if len(alpha := alpha[(alpha != 0) & ~np.isnan(alpha)]):
            peaks.append((alpha.max(), np.count_nonzero(alpha == alpha.max())))
            visible += len(alpha)
    opaque = max((peak for peak, _ in peaks), default=0)
    return bool(not visible or 2 * sum(n for peak, n in peaks if peak == opaque) > visible)
