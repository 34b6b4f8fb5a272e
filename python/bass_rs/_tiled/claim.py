"""Which pixels of its window a tile segments.

A reach cuts the free pixels blindly. What it cuts off must not end up as a crumb, so a tile also
takes every piece beyond its reach that does not lead out of its window.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs._input import Labels
from bass_rs._tiled.layout import Index, Layout

Mask = NDArray[np.bool_]


def claim(layout: Layout, index: Index, free: Mask, zones: Labels | None) -> Mask:
    window, core = layout.window(index), layout.core(index)
    if window == core:
        return free
    exits = np.zeros(window.shape, bool)
    exits[0] |= 0 < window.top < core.top
    exits[-1] |= core.bottom < window.bottom < layout.height
    exits[:, 0] |= 0 < window.left < core.left
    exits[:, -1] |= core.right < window.right < layout.width
    claimed = free & ~_connected(free & ~layout.reach(index), zones, exits)
    # A piece that misses the core would only draw on the count, and then be dropped.
    home = np.zeros(window.shape, bool)
    home[core.within(window)] = True
    return _connected(claimed, zones, home)


def _connected(mask: Mask, zones: Labels | None, seeds: Mask) -> Mask:
    """The 4-connected pieces of `mask`, each in one zone, that hold a seed."""
    keys: NDArray[Any] = mask if zones is None else (zones + 1) * mask
    begins = np.ones(mask.shape, bool)
    np.not_equal(keys[:, 1:], keys[:, :-1], out=begins[:, 1:])
    runs = np.flatnonzero(begins)
    # Two runs that lie on each other do so where one of them begins.
    upper = np.flatnonzero((begins[:-1] | begins[1:]) & mask[1:] & (keys[:-1] == keys[1:]))
    links = np.searchsorted(runs, [upper, upper + mask.shape[1]], "right") - 1
    roots = _roots(len(runs), links)
    is_seeded = np.zeros(len(runs), bool)
    is_seeded[roots[np.logical_or.reduceat((seeds & mask).ravel(), runs)]] = True
    return is_seeded[roots].repeat(np.diff(runs, append=mask.size)).reshape(mask.shape)


def _roots(count: int, links: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each node, the least one that the pairs in `links` connect it to."""
    roots = np.arange(count)
    while links.size:
        np.minimum.at(roots, links.max(0), links.min(0))
        while not np.array_equal(higher := roots[roots], roots):
            roots = higher
        links = roots[links]
        links = links[:, links[0] != links[1]]
    return roots
