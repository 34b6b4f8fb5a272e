"""Segmenting one tile, around the superpixels that earlier tiles have kept.

A tile keeps the whole of each superpixel that has a pixel in its core, and leaves the rest of its
halo to later tiles. A later superpixel cannot enclose a kept one: the kept one is connected to its
core, which extends beyond the later tile's window.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bass_rs import _core
from bass_rs._inputs.edges import read_edges
from bass_rs._inputs.images import Image, Labels
from bass_rs._inputs.label_maps import Cells, read_zones
from bass_rs._inputs.problem import Problem, Request
from bass_rs._tiled.arrays import Arrays
from bass_rs._tiled.box import Box
from bass_rs._tiled.claim import Mask, claim
from bass_rs._tiled.fringe import Fringe, Ids, Patch, run_starts
from bass_rs._tiled.layout import Index, Layout
from bass_rs._tiled.scratch import scratch_mask
from bass_rs._tiled.survey import Survey

# A tile may miss its count by this share, which is much faster. Later tiles make up for it.
_SLACK = 1 / 256


@dataclass(frozen=True)
class Plan:
    """What all the tiles share. `request` is that of each tile, whose labels count from 0."""

    layout: Layout
    area: float
    request: Request
    spacing: tuple[float, ...]
    weights: tuple[float, ...] | None
    start_label: int
    threads: int | None
    dtype: np.dtype[np.signedinteger[Any]]


@dataclass(frozen=True)
class _Segmented:
    """The `count` superpixels of a tile, and the box of the array that their `labels` cover."""

    box: Box
    labels: Labels
    count: int

    def inside(self, box: Box) -> Labels:
        shared = self.box & box
        if shared == box:
            return self.labels[box.within(self.box)]
        padded = np.full(box.shape, -1, np.int32)
        if shared:
            padded[shared.within(box)] = self.labels[shared.within(self.box)]
        return padded


def segment_tile(
    plan: Plan,
    index: Index,
    arrays: Arrays,
    survey: Survey,
    earlier: Sequence[Fringe],
) -> tuple[Ids, Fringe]:
    """Return the final labels of the tile's core, and its fringe. `arrays` are its window."""
    layout = plan.layout
    window, core = layout.window(index), layout.core(index)
    owed = sum(fringe.owed_by(core) for fringe in earlier)
    image, zones = arrays.image(plan.weights), None
    if arrays.within is not None:
        zones = read_zones(arrays.within, image.shape).numbered(plan.threads).dense
    if image.mask is not None or zones is not None:
        # Small pieces may already take a quarter of the count from the large ones. Take no more.
        owed = max(owed, 0)
    claimed = _free(image, layout, index, earlier)
    claim(layout, index, claimed, zones)
    if present := int(np.count_nonzero(claimed)):
        share = present / plan.area
        count = max(round(min(max(share + owed, share / 2), share * 4)), 1)
        box = window if layout.count == 1 else _bounds(claimed, window)
        own = Arrays(image.pixels, None if present == box.size else claimed, arrays.edges, zones)
        own = own.map(lambda array: array[box.within(window)])
        slack = 0 if layout.count == 1 else int(count * _SLACK)
        labels = _segment(plan, own, image.were_bytes, survey, count, slack)
        found = _Segmented(box, labels, int(labels.max()) + 1)
        # Later tiles need not make up for a count that small pieces or the limits have forced.
        if abs(found.count - count) > slack:
            owed += found.count - count
    else:
        found = _Segmented(window, np.broadcast_to(np.int32(-1), window.shape), 0)

    result = _to_ids(plan, index, found.inside(core))
    for fringe in earlier:
        for place, ids in fringe.ids_in(core):
            np.maximum(result[place], ids, out=result[place])
    if plan.start_label:
        result += plan.start_label
    if window == core:
        return result, Fringe([], 0)
    in_core = int(np.count_nonzero(claimed[core.within(window)]))
    return result, _fringe(plan, index, found, in_core, owed)


def _to_ids(plan: Plan, index: Index, labels: Ids) -> Ids:
    """Of n tiles, tile t has the ids t, t + n, t + 2n and so on, so it needs no other's count."""
    ids = np.multiply(labels, plan.layout.count, dtype=plan.dtype)
    ids += plan.layout.number(index)
    return np.maximum(ids, -1, out=ids)


def _fringe(plan: Plan, index: Index, found: _Segmented, in_core: int, owed: float) -> Fringe:
    """`in_core` is the number of pixels of the core that the tile has labelled."""
    inner, count = found.inside(plan.layout.core(index)), found.count
    # A superpixel is connected, so if it lies in both core and halo it crosses the core's rim.
    faces = (np.moveaxis(inner, axis, 0)[[0, -1]] for axis in range(inner.ndim))
    rim = np.concatenate([face.ravel() for face in faces])
    kept = np.full(count + 1, -1, plan.dtype)  # The last entry serves label -1.
    kept[rim] = _to_ids(plan, index, rim)

    patches, in_halo = [], np.zeros(count + 1, bool)
    for box in plan.layout.halo_parts(index):
        labels = found.inside(box).ravel()
        starts = run_starts(labels)
        patches.append(Patch.of(box, kept[labels[starts]], starts))
        in_halo[labels[starts]] = True

    area = in_core + sum(each.lengths[each.ids >= 0].sum() for each in patches)
    dropped = np.count_nonzero((in_halo & (kept < 0))[:count])
    shortfall = area / plan.area + owed - (count - dropped)
    return Fringe(patches, float(shortfall) / sum(patch.box.size for patch in patches))


def _free(image: Image, layout: Layout, index: Index, earlier: Sequence[Fringe]) -> Mask:
    """The pixels of the window that have data and no label yet."""
    window = layout.window(index)
    free = scratch_mask("free", window.shape, True if image.mask is None else image.mask)
    for neighbour in layout.earlier_neighbours(index):
        if done := layout.core(neighbour) & window:
            free[done.within(window)] = False
    for fringe in earlier:
        fringe.clear(free, window)
    return free


def _bounds(mask: Mask, window: Box) -> Box:
    """The box of the array around the true pixels of a window's `mask`."""
    axes = set(range(mask.ndim))
    filled = [
        corner + np.flatnonzero(mask.any(tuple(axes - {axis})))
        for axis, corner in enumerate(window.start)
    ]
    return Box(tuple(int(each[0]) for each in filled), tuple(int(each[-1]) + 1 for each in filled))


def _segment(
    plan: Plan, own: Arrays, were_bytes: bool, survey: Survey, count: int, slack: int
) -> Labels:
    """All of `own` has been checked already, except the edge map."""
    mask = None if own.mask is None else scratch_mask("own", own.mask.shape, own.mask)
    image = Image(survey.suited(own.pixels), mask, plan.spacing, plan.weights, were_bytes)
    problem = Problem(
        image,
        plan.request,
        edges=None if own.edges is None else read_edges(own.edges, image.shape),
        within=None if own.within is None else Cells(np.ascontiguousarray(own.within)),
        scaling=None if survey.scaling is None else survey.scaling.parameters_for(image),
        tile=(count, slack, survey.lowest_edge),
    )
    return _core.segment(problem, plan.threads)
