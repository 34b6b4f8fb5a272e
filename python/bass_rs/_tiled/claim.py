"""Which pixels of its window a tile segments.

The end of the reach takes no notice of the mask, and may cut a small pocket off a piece. To leave
no such crumb, a tile also takes every piece beyond its reach that does not lead out of its window.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bass_rs import _core
from bass_rs._inputs.images import Labels
from bass_rs._tiled.box import Box
from bass_rs._tiled.layout import Index, Layout

Mask = NDArray[np.bool_]


def claim(layout: Layout, index: Index, free: Mask, zones: Labels | None) -> None:
    """Clear the pixels of `free` that the tile leaves to others."""
    window, core = layout.window(index), layout.core(index)
    if window == core:
        return
    reach = layout.reach(index)
    beyond = np.greater(free, reach, out=reach)
    _core.keep_pieces(beyond, zones, list(_exits(window, core, layout.shape)))
    free ^= beyond
    # Superpixels that miss the core are not kept, so a piece that misses it would waste its share.
    _core.keep_pieces(free, zones, [core.within(window)])


def _exits(window: Box, core: Box, shape: tuple[int, ...]) -> Iterator[tuple[slice, ...]]:
    """The faces of the window at which a halo ends and the array goes on."""
    whole = window.within(window)
    for axis, length in enumerate(window.shape):
        if 0 < window.start[axis] < core.start[axis]:
            yield (*whole[:axis], slice(0, 1), *whole[axis + 1 :])
        if core.stop[axis] < window.stop[axis] < shape[axis]:
            yield (*whole[:axis], slice(length - 1, length), *whole[axis + 1 :])
