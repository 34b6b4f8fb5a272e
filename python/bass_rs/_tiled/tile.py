"""Segmenting one tile, around the superpixels that earlier tiles have kept.

A tile keeps, whole, each superpixel that has a pixel in its core, and leaves the rest of its halo
to later tiles. These cannot enclose a kept superpixel: it is connected to its core, which they
leave alone and which leads out of their windows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs._bass import segment_features
from bass_rs._input import Image, Labels
from bass_rs._priors import Priors
from bass_rs._steering import Sizes, read_edge_levels, read_zones
from bass_rs._tiled.claim import Mask, claim
from bass_rs._tiled.inputs import Inputs
from bass_rs._tiled.layout import Box, Index, Layout
from bass_rs._tiled.survey import Survey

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
    sizes: Sizes
    regularity: float
    priors: Priors | None
    start_label: int
    threads: int | None
    dtype: np.dtype[np.signedinteger[Any]]


def segment_tile(
    settings: Settings,
    index: Index,
    inputs: Inputs,
    survey: Survey,
    earlier: Sequence[Fringe],
) -> tuple[Ids, Fringe]:
    """Return the final labels of the tile's core, and its fringe. `inputs` are its window."""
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
    image, zones = inputs.image(), None
    if inputs.within is not None:
        zones = read_zones(inputs.within, image.shape, settings.threads)
    if image.mask is not None or zones is not None:
        owed = max(owed, 0)  # Small pieces may take a quarter of the others' count as it is.
    claimed = claim(layout, index, _free(image, layout, index, taken), zones)
    labels = np.full(window.shape, -1, np.int32)
    if present := np.count_nonzero(claimed):
        share = int(present) / settings.area
        count = max(round(min(max(share + owed, share / 2), share * 4)), 1)
        part = np.s_[:, :] if layout.count == 1 else _bounds(claimed)
        own = Inputs(image.pixels, claimed, inputs.edges, zones).map(lambda array: array[part])
        labels[part] = _segment(settings, own, survey, count)
        # What small pieces or the limits force on this tile, later ones do not make up.
        owed += int(labels.max()) + 1 - count

    result = _to_ids(settings, index, labels[core.within(window)])
    for box, ids in taken:
        if shared := box & core:
            covered = result[shared.within(core)]
            np.maximum(covered, ids[shared.within(box)], out=covered)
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
    for box in settings.layout.strips(index):
        part = labels[box.within(window)].astype(np.intp)
        strips.append((box, kept.take(part)))
        in_halo[part] = True

    area = np.count_nonzero(inner >= 0) + sum(np.count_nonzero(ids >= 0) for _, ids in strips)
    dropped = np.count_nonzero((in_halo & (kept < 0))[:count])
    shortfall = area / settings.area + owed - (count - dropped)
    return Fringe(strips, float(shortfall) / sum(box.size for box, _ in strips))


def _free(image: Image, layout: Layout, index: Index, taken: Strips) -> Mask:
    window = layout.window(index)
    free = np.ones(window.shape, bool) if image.mask is None else image.mask.copy()
    for neighbour in layout.earlier_neighbours(index):
        if done := layout.core(neighbour) & window:
            free[done.within(window)] = False
    for box, ids in taken:
        free[box.within(window)] &= ids < 0
    return free


def _bounds(mask: Mask) -> tuple[slice, slice]:
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def _segment(settings: Settings, own: Inputs, survey: Survey, count: int) -> Labels:
    """The arrays have been read already, but for the edge map."""
    image = Image(own.pixels, None if own.mask.all() else np.ascontiguousarray(own.mask))
    features = image.features(settings.threads, survey.scaling)
    levels = read_edge_levels(own.edges, image, settings.priors, survey.lowest_edge)
    features.steer(levels, None if own.within is None else np.ascontiguousarray(own.within))
    return segment_features(
        features,
        count,
        regularity=settings.regularity,
        priors=settings.priors,
        sizes=settings.sizes,
        threads=settings.threads,
    )
