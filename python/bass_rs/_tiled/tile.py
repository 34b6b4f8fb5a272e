"""Segmenting one tile, around the superpixels that earlier tiles have kept.

A tile keeps the whole of each superpixel that has a pixel in its core, and leaves the rest of its
halo to later tiles. A later superpixel cannot enclose a kept one: the kept one is connected to its
core, which extends beyond the later tile's window.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bass_rs._bass import segment_features
from bass_rs._inputs.images import Image, Labels
from bass_rs._inputs.steering import Sizes, read_edge_levels, read_zones
from bass_rs._priors import Priors
from bass_rs._tiled.claim import Mask, claim
from bass_rs._tiled.fringe import Fringe, Ids, Patch
from bass_rs._tiled.inputs import Inputs
from bass_rs._tiled.layout import Index, Layout
from bass_rs._tiled.survey import Survey


@dataclass(frozen=True)
class Settings:
    layout: Layout
    area: float
    sizes: Sizes
    spacing: tuple[float, ...]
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
    owed = sum(fringe.owed_by(core) for fringe in earlier)
    image, zones = inputs.image(), None
    if inputs.within is not None:
        zones = read_zones(inputs.within, image.shape, settings.threads)
    if image.mask is not None or zones is not None:
        # Small pieces may already take a quarter of the count from the large ones. Take no more.
        owed = max(owed, 0)
    claimed = claim(layout, index, _free(image, layout, index, earlier), zones)
    if present := np.count_nonzero(claimed):
        share = int(present) / settings.area
        count = max(round(min(max(share + owed, share / 2), share * 4)), 1)
        part = (slice(None),) * claimed.ndim if layout.count == 1 else _bounds(claimed)
        own = Inputs(image.pixels, claimed, inputs.edges, zones).map(lambda array: array[part])
        labels = _in_window(_segment(settings, own, survey, count), part, window.shape)
        # Later tiles need not make up for a count that small pieces or the limits have forced.
        owed += int(labels.max()) + 1 - count
    else:
        labels = np.full(window.shape, -1, np.int32)

    result = _to_ids(settings, index, labels[core.within(window)])
    for fringe in earlier:
        for place, ids in fringe.ids_in(core):
            np.maximum(result[place], ids, out=result[place])
    if settings.start_label:
        result += settings.start_label
    return result, Fringe([], 0) if window == core else _fringe(settings, index, labels, owed)


def _to_ids(settings: Settings, index: Index, labels: Ids) -> Ids:
    """Of n tiles, tile t has the ids t, t + n, t + 2n and so on, so it needs no other's count."""
    ids = np.multiply(labels, settings.layout.count, dtype=settings.dtype)
    ids += settings.layout.number(index)
    return np.maximum(ids, -1, out=ids)


def _fringe(settings: Settings, index: Index, labels: Ids, owed: float) -> Fringe:
    window, core = settings.layout.window(index), settings.layout.core(index)
    inner, count = labels[core.within(window)], int(labels.max()) + 1
    # A superpixel is connected, so if it lies in both core and halo it crosses the core's rim.
    faces = (np.moveaxis(inner, axis, 0)[[0, -1]] for axis in range(inner.ndim))
    rim = np.concatenate([face.ravel() for face in faces])
    kept = np.full(count + 1, -1, settings.dtype)  # The last entry serves label -1.
    kept[rim] = _to_ids(settings, index, rim)

    patches, in_halo = [], np.zeros(count + 1, bool)
    for box in settings.layout.halo_parts(index):
        part = labels[box.within(window)].astype(np.intp)
        patches.append(Patch.of(box, part, kept))
        in_halo[part] = True

    area = np.count_nonzero(inner >= 0) + sum(each.lengths[each.ids >= 0].sum() for each in patches)
    dropped = np.count_nonzero((in_halo & (kept < 0))[:count])
    shortfall = area / settings.area + owed - (count - dropped)
    return Fringe(patches, float(shortfall) / sum(patch.box.size for patch in patches))


def _free(image: Image, layout: Layout, index: Index, earlier: Sequence[Fringe]) -> Mask:
    """The pixels of the window that have data and no label yet."""
    window = layout.window(index)
    free = np.ones(window.shape, bool) if image.mask is None else image.mask.copy()
    for neighbour in layout.earlier_neighbours(index):
        if done := layout.core(neighbour) & window:
            free[done.within(window)] = False
    for fringe in earlier:
        for place, ids in fringe.ids_in(window):
            free[place] &= ids < 0
    return free


def _bounds(mask: Mask) -> tuple[slice, ...]:
    axes = set(range(mask.ndim))
    filled = (np.flatnonzero(mask.any(tuple(axes - {axis}))) for axis in range(mask.ndim))
    return tuple(slice(each[0], each[-1] + 1) for each in filled)


def _in_window(labels: Labels, part: tuple[slice, ...], shape: tuple[int, ...]) -> Labels:
    whole = np.full(shape, -1, np.int32)
    whole[part] = labels
    return whole


def _segment(settings: Settings, own: Inputs, survey: Survey, count: int) -> Labels:
    """All of `own` has been checked already, except the edge map."""
    mask = None if own.mask.all() else np.ascontiguousarray(own.mask)
    image = Image(survey.suited(own.pixels), mask, spacing=settings.spacing)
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
