"""Assertions and Hypothesis strategies for checking label maps, in this project's tests or yours.

Needs the extra ``testing``. The assertions use NumPy and SciPy, and none of the library's core.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._fit import Fit
from bass_rs._inputs.axis_order import by_axis_names

try:
    from hypothesis import strategies as st
    from scipy import ndimage
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"bass_rs.testing needs {error.name}: install bass-rs with the extra [testing]"
    ) from error

__all__ = [
    "assert_consistent_statistics",
    "assert_valid_labels",
    "images",
    "label_maps",
    "masks",
    "vector_level",
    "vector_levels",
    "volumes",
]

_Box = tuple[slice, ...]
_Counts = NDArray[np.intp]
_Pixels = NDArray[np.bool_]


@by_axis_names
def assert_valid_labels(
    labels: ArrayLike,
    n_segments: float | None = None,
    *,
    mask: ArrayLike | None = None,
    within: ArrayLike | None = None,
    min_area: float | None = None,
    max_area: float | None = None,
    start_label: int = 0,
    allow_holes: bool = False,
    allow_gaps: bool = False,
    allow_leftovers: bool = False,
) -> None:
    """Raise AssertionError unless a label map keeps the library's promises.

    Labels run from `start_label` without gaps, and left-out pixels have ``start_label - 1``. Each
    label is one 4-connected piece, and no hole in it holds a pixel of its own piece of the mask. A
    hole is a part of the rest that is not 8-connected to the space around the image, so a ring may
    close at a corner.

    In a volume, each label is one 6-connected piece, and the same holds for its cavities. A cavity
    is a part of the rest that is not 26-connected to the space around the volume, so a tunnel is
    allowed.

    Parameters
    ----------
    n_segments
        The count that was asked for. There must be this many labels, or one for each pixel if that
        is fewer. Each piece of the mask must have at least one label, and three quarters of its
        share of the count by area, rounded down, as far as the limits on area allow. If those
        minimums add up to more than the count, their sum is expected instead.
    mask
        Exactly these pixels must be labelled. None means all.
    within
        No label may cross a border of this map. Its pieces share the count as those of the mask do,
        and a hole may hold another of them.
    min_area, max_area
        Limits on each label's area. A piece that is smaller than `min_area` must be one label. A
        piece whose area cannot be divided into parts within both limits may have *leftovers*:
        labels below `min_area` that cannot be brought within the limits by joining a neighbour, or
        by taking the nearest pixels from one.
    allow_holes
        For `slic`, whose superpixels may have holes.
    allow_gaps
        For `track` and `segment_tiled`, whose ids have gaps and may be int64.
    allow_leftovers
        Allow leftovers in any piece that is larger than `max_area`. For a `mask` or `within` whose
        shapes may make it impossible to meet both limits.

    Examples
    --------
    >>> import numpy as np
    >>> from bass_rs.testing import assert_valid_labels
    >>> assert_valid_labels(np.array([[0, 0, 1]], np.int32), 2)
    >>> assert_valid_labels(np.array([[0, 1, 0]], np.int32))
    Traceback (most recent call last):
    AssertionError: label 0 has 2 pieces
    """
    labels = np.asarray(labels)
    _require(labels.ndim in (2, 3), f"labels must have 2 or 3 axes, not shape {labels.shape}")
    dtypes = (np.int32, np.int64) if allow_gaps else (np.int32,)
    _require(labels.dtype in dtypes, f"labels are {labels.dtype}, not int32")
    present = np.ones(labels.shape, bool) if mask is None else np.asarray(mask, bool)
    _require(present.shape == labels.shape, f"the mask's shape is not {labels.shape}")
    _require((labels[~present] == start_label - 1).all(), "a left-out pixel has a label")
    _require((labels[present] >= start_label).all(), "a pixel with data has no label")

    ids, firsts, rows = np.unique(labels[present], return_index=True, return_inverse=True)
    gapless = len(ids) == 0 or ids[-1] == start_label + len(ids) - 1
    _require(allow_gaps or gapless, "the labels have gaps")

    regions, zones = np.zeros(labels.shape, np.int32), _pieces(present, within)
    regions[present] = rows + 1
    homes = zones[present] - 1
    regions, zones = np.pad(regions, 1), np.pad(zones, 1)
    _require_topology(regions, zones, ids, allow_holes)

    least = max(math.ceil(min_area or 1), 1)
    most = math.floor(min(math.inf if max_area is None else max_area, labels.size))
    areas, homes, totals = np.bincount(rows), homes[firsts], np.bincount(homes)
    fewest = -(-totals // most)
    is_waived = (fewest > totals // least) | allow_leftovers
    for label, area, home in zip(ids, areas, homes, strict=True):
        _require(area <= most, f"label {label} has {area} pixels, above max_area")
        excuse = is_waived[home] and (fewest[home] > 1 or area == totals[home])
        _require(area >= least or excuse, f"label {label} has {area} pixels, below min_area")
    boxes = ndimage.find_objects(regions)
    for row in np.flatnonzero((areas < least) & (areas < totals[homes])).tolist():
        for other in _neighbours(regions, zones, boxes, row):
            window = _around(boxes[row], boxes[other])
            small, large = regions[window] == row + 1, regions[window] == other + 1
            own_piece = (zones[window] == homes[row] + 1) & (not allow_holes)
            _require(
                not _can_mend(small, large, own_piece, least, most),
                f"label {ids[row]} has {areas[row]} pixels, below min_area, "
                f"which it could meet with pixels of label {ids[other]}",
            )
    if n_segments is not None:
        _require_count(np.bincount(homes), totals, n_segments, fewest, totals // least)


def _pieces(present: NDArray[np.bool_], within: ArrayLike | None) -> NDArray[np.int32]:
    """Number from 1 the connected pieces into which the mask and `within` divide the image."""
    pieces = np.zeros(present.shape, np.int32)
    if within is None:
        ndimage.label(present, output=pieces)
        return pieces
    hidden = np.ma.getmaskarray(np.asanyarray(within))
    zones = np.where(hidden, False, np.ma.getdata(within))
    # On a grid twice as fine, the cell between two pixels links them if they are in the same zone.
    grid = np.zeros([2 * length - 1 for length in present.shape], bool)
    pixels = (slice(None, None, 2),) * present.ndim
    grid[pixels] = present
    for axis in range(present.ndim):
        links, zone, masked = (array.swapaxes(0, axis) for array in (grid, zones, hidden))
        links[(slice(1, None, 2), *pixels[1:])] = (zone[1:] == zone[:-1]) & (
            masked[1:] == masked[:-1]
        )
    numbers = ndimage.label(grid)[0][pixels]
    pieces[present] = np.unique(numbers[present], return_inverse=True)[1] + 1
    return pieces


def _require_topology(
    regions: NDArray[np.int32], zones: NDArray[np.int32], ids: ArrayLike, allow_holes: bool
) -> None:
    """Check each region within its box. Both maps count from 1, and have a frame of zeros."""
    hole = "hole" if regions.ndim == 2 else "cavity"
    boxes = zip(np.asarray(ids).tolist(), ndimage.find_objects(regions), strict=True)
    for number, (label, box) in enumerate(boxes, start=1):
        around = _around(box)
        inside = regions[around] == number
        pieces = ndimage.label(inside)[1]
        _require(pieces == 1, f"label {label} has {pieces} pieces")
        own_piece = zones[around] == zones[around][inside][0]
        _require(own_piece[inside].all(), f"label {label} crosses a border of within")
        _require(allow_holes or not _encloses(inside, own_piece), f"label {label} has a {hole}")


def _around(*boxes: _Box) -> _Box:
    """The box that holds these, with a margin of one pixel."""
    return tuple(
        slice(min(side.start for side in sides) - 1, max(side.stop for side in sides) + 1)
        for sides in zip(*boxes, strict=True)
    )


def _encloses(region: _Pixels, others: _Pixels) -> bool:
    """Whether a hole of a region, which stays clear of the window's edge, holds any of `others`."""
    outside = ndimage.label(~region, np.ones((3,) * region.ndim, bool))[0]
    # Part 1 holds the window's first corner, and so surrounds the region.
    return bool((outside[others] > 1).any())


def _neighbours(
    regions: NDArray[np.int32], zones: NDArray[np.int32], boxes: list[_Box], row: int
) -> list[int]:
    """The rows of the regions that share a side and a piece with this one."""
    window = _around(boxes[row])
    inside = regions[window] == row + 1
    rim = ndimage.binary_dilation(inside) & ~inside & (zones[window] == zones[window][inside][0])
    return [int(number) - 1 for number in np.unique(regions[window][rim])]


def _can_mend(small: _Pixels, other: _Pixels, own_piece: _Pixels, least: int, most: int) -> bool:
    """Whether two neighbours can be joined, or recut, into valid regions within the limits.

    Only cuts at one distance from the small region are tried, so False is no proof.
    """

    def is_valid(region: _Pixels) -> bool:
        return least <= int(region.sum()) <= most and not _encloses(region, own_piece)

    both = small | other
    if is_valid(both):
        return True
    total = int(both.sum())
    if not 2 * least <= total <= 2 * most:
        return False
    order, reached = list[int](), small
    while len(order) + small.sum() < total:
        grown = ndimage.binary_dilation(reached, mask=both)
        order += np.flatnonzero(grown & ~reached).tolist()
        reached = grown

    def kept(taken: int) -> _Pixels:
        """The largest part of the other region without its nearest pixels."""
        rest = other.copy()
        rest.flat[order[:taken]] = False
        parts = ndimage.label(rest)[0]
        largest: _Pixels = rest & (parts == np.bincount(parts[rest], minlength=1).argmax())
        return largest

    room = min(most, total - least)
    rest = kept(bisect.bisect_left(range(len(order)), True, key=lambda n: kept(n).sum() <= room))
    return is_valid(rest) and is_valid(both & ~rest)


def _require_count(
    found: _Counts, areas: _Counts, n_segments: float, fewest: _Counts, most: _Counts
) -> None:
    """Check each piece's count, given its area and the counts that the limits allow it."""
    total = int(areas.sum())
    count = round(min(n_segments, total))
    shares = [3 * count * area // (4 * total) for area in areas.tolist()]
    least = np.maximum(np.minimum(shares, most), fewest)
    expected = max(count, int(least.sum()))
    _require(found.sum() == expected, f"there are {found.sum()} labels, not {expected}")
    for area, has, due in zip(areas, found, least, strict=True):
        _require(has >= due, f"the mask's piece of {area} pixels has {has} of its {due} labels")


def assert_consistent_statistics(fit: Fit) -> None:
    """Raise AssertionError unless the statistics that a fit kept equal a recount from its labels.

    Examples
    --------
    >>> import bass_rs.testing
    >>> from skimage import data
    >>> bass_rs.testing.assert_consistent_statistics(bass_rs.fit(data.coins(), 50))
    """
    present = fit.labels >= fit.start_label
    rows = fit.labels[present].astype(np.int64) - fit.start_label
    positions = np.argwhere(present).astype(float)
    channels = fit.features[present].astype(float)
    terms = {
        "counts": np.ones(len(rows)),
        "location_sums": positions,
        "location_products": positions[:, :, None] * positions[:, None, :],
        "channel_sums": channels,
        "channel_squares": channels**2,
    }
    for name, values in terms.items():
        recount = np.zeros((fit.n_segments, *values.shape[1:]))
        np.add.at(recount, rows, values)
        # Sums are exact until they outgrow a float's 53 bits.
        rounding = 1e-9 if np.abs(recount).max(initial=0) > 2**40 else 0
        np.testing.assert_allclose(getattr(fit.statistics, name), recount, rounding, err_msg=name)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def _patterns(draw: st.DrawFn, shape: tuple[int, ...]) -> NDArray[np.int64]:
    """Small integers in one of the layouts that are hard on topology."""
    places = np.indices(shape)
    period = draw(st.integers(1, 6))
    offsets = np.array([abs(at - length // 2) for at, length in zip(places, shape, strict=True)])
    layouts = {
        "noise": _generator(draw).integers(0, 256, shape),
        "flat": 0 * places[0],
        "stripes": places[-1] // period,
        "diagonals": places.sum(0) // period,
        "rings": offsets.max(0) // period,  # Shells, in a volume.
        "chequers": (places // period).sum(0),
    }
    if len(shape) == 3:
        radius = offsets[1:].max(0)
        layouts["tubes"] = radius // period
        layouts["tori"] = np.maximum(abs(radius - min(shape[1:]) // 4), offsets[0]) // period
    return np.asarray(layouts[draw(st.sampled_from(list(layouts)))], np.int64)


def _generator(draw: st.DrawFn) -> np.random.Generator:
    return np.random.default_rng(draw(st.integers(0, 2**32 - 1)))


@st.composite
def images(draw: st.DrawFn, max_side: int = 48) -> NDArray[np.uint8]:
    """Draw 8-bit grey or RGB images from 1x1 up: noise, flat, stripes, rings, chequers, rows."""
    side = st.integers(1, max_side)
    shape = draw(st.tuples(side, side) | st.tuples(side, side) | st.tuples(st.just(1), side))
    return _painted(draw, shape)


@st.composite
def volumes(draw: st.DrawFn, max_side: int = 16) -> NDArray[np.uint8]:
    """Draw 8-bit volumes from 1x1x1 up: noise, flat, slabs, shells, tubes, tori, chequers.

    An RGB volume has four axes. A grey one has three, and so needs ``channel_axis=None``.
    """
    side = st.integers(1, max_side)
    return _painted(draw, draw(st.tuples(side, side, side)))


def _painted(draw: st.DrawFn, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    tones = draw(st.sampled_from([2, 3, 256]))
    palette = _generator(draw).integers(0, 256, (tones, 3), np.uint8)
    image: NDArray[np.uint8] = palette[_patterns(draw, shape) % tones]
    return image if draw(st.booleans()) else image[..., 0].copy()


@st.composite
def masks(draw: st.DrawFn, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Draw masks of a 2-D or 3-D shape: full, empty, specks, islands, stripes and thin rings."""
    pattern = _patterns(draw, shape) % draw(st.integers(2, 8)) != 0
    specks = _generator(draw).random(shape) < draw(st.sampled_from([0, 0.05, 0.4]))
    mask: NDArray[np.bool_] = (pattern ^ draw(st.booleans())) & ~specks
    return mask


@st.composite
def label_maps(draw: st.DrawFn, shape: tuple[int, ...]) -> NDArray[np.int64]:
    """Draw 2-D or 3-D label maps that may have pieces, holes, gaps and negative labels."""
    labels = _patterns(draw, shape) % draw(st.integers(1, 40))
    return (labels - draw(st.integers(0, 2))) * draw(st.sampled_from([1, 7, 2**40]))


def vector_levels() -> list[str]:
    """Name the instruction sets that the kernels can use on this CPU, from "scalar" up."""
    return _core.vector_levels()


@contextmanager
def vector_level(name: str) -> Iterator[None]:
    """Make the whole process use one of `vector_levels` inside a ``with`` block.

    Examples
    --------
    >>> import bass_rs.testing
    >>> from skimage import data
    >>> with bass_rs.testing.vector_level("scalar"):
    ...     labels = bass_rs.segment(data.coins())
    >>> bool((labels == bass_rs.segment(data.coins())).all())
    True
    """
    _core.force_vector_level(name)
    try:
        yield
    finally:
        _core.force_vector_level(None)
