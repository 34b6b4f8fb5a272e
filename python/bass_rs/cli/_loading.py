"""From a file's header to the pixels that are segmented."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs._inputs import declared
from bass_rs._tiled.parts import Parts, converted
from bass_rs.cli._grid import Grid
from bass_rs.cli._parts import as_parts, boxes
from bass_rs.cli._picture import Alpha, Picture, Reading, without_alpha


def resolve(picture: Picture, reading: Reading) -> Picture:
    """Settle what is a band, what is a gap, and how large a pixel is. The pixels may stay lazy."""
    pixels, alpha, bands = picture.pixels, picture.alpha, picture.bands
    if not picture.seekable or (alpha and not reading.lazy):
        pixels = _decode(pixels, reading)
    else:
        reading.limit.check_bytes(pixels.chunks, pixels.dtype)
    mask = alpha.band if alpha and _is_a_mask(as_parts(pixels), alpha) else None
    place = picture.known_place()
    return replace(
        picture,
        pixels=converted(pixels, partial(_finish, mask), len(picture.shape)),
        bands=[band for number, band in enumerate(bands) if number != mask],
        grid=Grid.of(place.sides(picture.shape)) if place.has_transform else picture.grid,
        alpha=None,
    )


def load(picture: Picture, reading: Reading) -> Picture:
    """Give a resolved picture its pixels: in memory, or ready for tiles if `reading` is lazy."""
    pixels = picture.pixels
    if not isinstance(pixels, Parts):
        return picture
    if not reading.lazy:
        return replace(picture, pixels=_decode(pixels, reading))

    from bass_rs._tiled.source import as_pixels

    return replace(picture, pixels=as_pixels(pixels, len(picture.shape)))


def _decode(parts: Parts, reading: Reading) -> NDArray[Any]:
    reading.limit.check(parts.shape, parts.dtype)
    return parts[()]


def _finish(mask: int | None, pixels: Any) -> NDArray[Any]:
    pixels = pixels if mask is None else without_alpha(pixels, mask)
    return declared.hide(pixels.data, pixels.mask, -1) if np.ma.is_masked(pixels) else pixels


def _is_a_mask(parts: Parts, alpha: Alpha) -> bool:
    """Many writers call any fourth band alpha. A real one is mostly opaque where it is not zero."""
    peak, at_peak, visible = _count(np.asarray(parts[box])[..., alpha.band] for box in boxes(parts))
    is_ever_opaque = alpha.opaque is None or peak >= alpha.opaque
    return is_ever_opaque and (not visible or 2 * at_peak > visible)


def _count(pieces: Iterable[NDArray[Any]]) -> tuple[float, int, int]:
    """Of the values that are not zero: the largest, how often it occurs, and their number."""
    peaks, visible = [], 0
    for piece in pieces:
        if len(values := piece[(piece != 0) & ~np.isnan(piece)]):
            peaks.append((values.max().item(), int(np.count_nonzero(values == values.max()))))
            visible += len(values)
    largest = max((peak for peak, _ in peaks), default=0)
    return largest, sum(count for peak, count in peaks if peak == largest), visible
