"""Segmenting one tile, around the superpixels that earlier tiles have kept.

A tile keeps, whole, each superpixel that has a pixel in its core, and leaves the rest of its halo
to later tiles. These cannot enclose a kept superpixel: it is connected to its core, which lies
outside their windows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs._bass import segment_features
from bass_rs._input import Image, Scaling
from bass_rs._priors import Priors
from bass_rs._tiled.layout import Box, Index, Layout

Ids = NDArray[np.signedinteger[Any]]

Strips = list[tuple[Box, Ids]]


@dataclass(frozen=True)
class Fringe:
    """What a tile hands to its later neighbours.

    `strips` cover its halo, with the ids of the superpixels kept there and -1 elsewhere. Those
    tend to be large ones, so the tile keeps too few for their area. `owed` is that shortfall for
    each pixel of the halo, and the tiles under the halo make it up.
    """

    strips: Strips
    owed: float

    def __sizeof__(self) -> int:
        return sum(ids.nbytes for _, ids in self.strips)


@dataclass(frozen=True)
class Settings:
    layout: Layout
    area: float
    regularity: float
    priors: Priors | None
    start_label: int
    threads: int | None
    dtype: np.dtype[np.signedinteger[Any]]


def segment_tile(
    settings: Settings,
    index: Index,
    image: Image,
    scaling: Scaling | None,
    earlier: Sequence[Fringe],
) -> tuple[Ids, Fringe]:
    """Return the final labels of the tile's core, and its fringe. `image` is its window."""
    layout = settings.layout
    window, core = layout.window(index), layout.core(index)
    taken = [
        (shared, ids[shared.within(box)])
        for fringe in earlier
        for box, ids in fringe.strips
        if (shared := box & window)
    ]
    owed = sum(
        fringe.owed * shared.size
        for fringe in earlier
        for box, _ in fringe.strips
        if (shared := box & core)
    )
    labels = _segment(settings, _free_part(image, layout, index, taken), scaling, owed)

    result = _to_ids(settings, index, labels[core.within(window)])
    for box, ids in taken:
        if shared := box & core:
            part = result[shared.within(core)]
            np.maximum(part, ids[shared.within(box)], out=part)
    if settings.start_label:
        result += settings.start_label
    return result, Fringe([], 0) if window == core else _fringe(settings, index, labels, owed)


def _to_ids(settings: Settings, index: Index, labels: Ids) -> Ids:
    """Interleaving needs no count from other tiles, and keeps the largest id near the total."""
    ids = np.multiply(labels, settings.layout.count, dtype=settings.dtype)
    ids += settings.layout.number(index)
    ids[ids < 0] = -1
    return ids


def _fringe(settings: Settings, index: Index, labels: Ids, owed: float) -> Fringe:
    window, core = settings.layout.window(index), settings.layout.core(index)
    inner, count = labels[core.within(window)], int(labels.max()) + 1
    # Being connected, a superpixel that lies in both core and halo crosses the core's rim.
    rim = np.concatenate([inner[0], inner[-1], inner[:, 0], inner[:, -1]])
    kept = np.full(count + 1, -1, settings.dtype)  # The last entry serves label -1.
    kept[rim] = _to_ids(settings, index, rim)

    strips, in_halo = [], np.zeros(count + 1, bool)
    for box in _strips(window, core):
        part = labels[box.within(window)].astype(np.intp)
        strips.append((box, kept.take(part)))
        in_halo[part] = True

    area = np.count_nonzero(inner >= 0) + sum(np.count_nonzero(ids >= 0) for _, ids in strips)
    dropped = np.count_nonzero((in_halo & (kept < 0))[:count])
    shortfall = area / settings.area + owed - (count - dropped)
    return Fringe(strips, float(shortfall) / (window.size - core.size))


def _free_part(image: Image, layout: Layout, index: Index, taken: Strips) -> Image:
    if layout.count == 1:
        return image
    free, window = layout.reach(index), layout.window(index)
    if image.mask is not None:
        free &= image.mask
    for box, ids in taken:
        free[box.within(window)] &= ids < 0
    return replace(image, mask=free)


def _segment(
    settings: Settings, image: Image, scaling: Scaling | None, owed: float
) -> NDArray[np.int32]:
    present = math.prod(image.shape) if image.mask is None else np.count_nonzero(image.mask)
    if not present:
        return np.full(image.shape, -1, np.int32)
    share = int(present) / settings.area
    return segment_features(
        image.features(settings.threads, scaling),
        max(round(min(max(share + owed, share / 2), share * 4)), 1),
        regularity=settings.regularity,
        priors=settings.priors,
        threads=settings.threads,
    )


def _strips(window: Box, core: Box) -> list[Box]:
    strips = (
        window._replace(bottom=core.top),
        window._replace(top=core.bottom),
        core._replace(left=window.left, right=core.left),
        core._replace(left=core.right, right=window.right),
    )
    return [strip for strip in strips if all(strip.shape)]
