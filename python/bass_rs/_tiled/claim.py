"""Which pixels of its window a tile segments.

The end of the reach takes no notice of the mask, and may cut a small pocket off a piece. To leave
no such crumb, a tile also takes every piece beyond its reach that does not lead out of its window.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs._inputs.images import Labels
from bass_rs._tiled.layout import Index, Layout

Mask = NDArray[np.bool_]


def claim(layout: Layout, index: Index, free: Mask, zones: Labels | None) -> Mask:
    window, core = layout.window(index), layout.core(index)
    if window == core:
        return free
    exits = np.zeros(window.shape, bool)
    for axis, length in enumerate(layout.shape):
        faces = np.moveaxis(exits, axis, 0)
        faces[0] |= 0 < window.start[axis] < core.start[axis]
        faces[-1] |= core.stop[axis] < window.stop[axis] < length
    claimed = free & ~_connected(free & ~layout.reach(index), zones, exits)
    # Superpixels that miss the core are not kept, so a piece that misses it would waste its share.
    home = np.zeros(window.shape, bool)
    home[core.within(window)] = True
    return _connected(claimed, zones, home)


def _connected(mask: Mask, zones: Labels | None, seeds: Mask) -> Mask:
    """The connected pieces of `mask`, each in one zone, that hold a seed.

    It works on runs: stretches of a row that are all in the same zone, or all outside the mask.
    """
    keys: NDArray[Any] = mask if zones is None else (zones + 1) * mask
    begins = np.ones(mask.shape, bool)
    np.not_equal(keys[..., 1:], keys[..., :-1], out=begins[..., 1:])
    runs = np.flatnonzero(begins)
    pairs = [_touching(keys, begins, axis) for axis in range(mask.ndim - 1)]
    roots = _roots(len(runs), np.searchsorted(runs, np.hstack(pairs), "right") - 1)
    is_seeded = np.zeros(len(runs), bool)
    is_seeded[roots[np.logical_or.reduceat((seeds & mask).ravel(), runs)]] = True
    return is_seeded[roots].repeat(np.diff(runs, append=mask.size)).reshape(mask.shape)


def _touching(keys: NDArray[Any], begins: Mask, axis: int) -> NDArray[np.intp]:
    """A pair of pixels for each two runs of one zone that touch along `axis`.

    Where two runs overlap, the overlap starts at the first pixel of one of them.
    """
    before, after = ((*[slice(None)] * axis, part) for part in (slice(-1), slice(1, None)))
    touches = np.zeros(keys.shape, bool)
    np.logical_or(begins[before], begins[after], out=touches[before])
    touches[before] &= keys[before] == keys[after]
    first = np.flatnonzero(touches)
    first = first[keys.flat[first] != 0]
    return np.stack([first, first + math.prod(keys.shape[axis + 1 :])])


def _roots(count: int, links: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each node, the lowest node that the pairs in `links` connect it to."""
    roots = np.arange(count)
    while links.size:
        np.minimum.at(roots, links.max(0), links.min(0))
        while not np.array_equal(higher := roots[roots], roots):
            roots = higher
        links = roots[links]
        links = links[:, links[0] != links[1]]
    return roots
