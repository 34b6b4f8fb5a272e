"""How well a label map follows true segmentations and its image."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._blocks import Block
from bass_rs._borders import mark_borders
from bass_rs._inputs import scalars
from bass_rs._inputs.axis_order import by_axis_names
from bass_rs._inputs.images import ChannelAxis, Image, Labels, Spacing, read_spacing, refuse_batch
from bass_rs._inputs.label_maps import LabelMap, read_labels, read_optional_image, row_blocks
from bass_rs._measure import Floats, moments

__all__ = ["evaluate"]

# A true boundary counts as found within this share of the image's diagonal.
_TOLERANCE = 0.0025


@by_axis_names
def evaluate(
    labels: ArrayLike,
    truths: ArrayLike | Sequence[ArrayLike],
    image: ArrayLike | None = None,
    *,
    spacing: Spacing = None,
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> dict[str, float]:
    """Score a label map by the usual measures of superpixel quality.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) integer array
        Any label map. Negative labels are left out of every measure.
    truths : integer array of the same shape, or a sequence of them
        True segmentations, over which the scores are averaged. Negative labels mark pixels whose
        truth is unknown. With an empty sequence, the measures that need a truth are absent.
    image : array, optional
        Needed only for ``"ev"``.
    spacing : sequence of float, optional
        The length of a pixel along each axis. Only ``"br"`` and ``"co"`` depend on it.
    background : int, optional
        A label to leave out of `labels` besides the negative ones. It does not apply to `truths`.
    mask, channel_axis, threads
        As for `region_graph`.

    Returns
    -------
    dict
        ``"k"``, the number of regions; ``"asa"``, achievable segmentation accuracy; ``"ue"``,
        undersegmentation error; ``"br"``, boundary recall; ``"ev"``, explained variation;
        ``"co"``, compactness; ``"cd"``, contour density. A measure over no pixels is NaN.

    Examples
    --------
    >>> scores = evaluate([[0, 0, 0, 1]], [[5, 5, 6, 6]])
    >>> scores["k"], scores["asa"], scores["ue"], scores["br"]
    (2, 0.75, 0.5, 0.5)
    """
    threads = scalars.threads(threads)
    regions = read_labels(labels, background=background, threads=threads)
    lengths = read_spacing(spacing, len(regions.shape))
    steps = tuple(length / min(lengths) for length in lengths)
    refuse_batch(image, channel_axis, spacing)
    picture = read_optional_image(image, regions, mask, channel_axis, threads)
    areas = Block(regions, threads=threads).places()[0]
    contours = mark_borders(regions.dense)
    tolerance = _TOLERANCE * math.hypot(*np.multiply(regions.shape, steps))
    nearby = _dilate(contours, [round(tolerance / step) for step in steps])

    by_truth = []
    for given in _as_sequence(truths, len(regions.shape)):
        truth = read_labels(given, name="truths", shape=regions.shape, threads=threads).dense
        for rows in row_blocks(truth.shape):
            truth[rows][regions.dense[rows] < 0] = -1
        by_truth.append((*_leakage(regions.dense, truth, threads), _recall(nearby, truth)))
    scores: dict[str, float] = {"k": len(areas)}
    if by_truth:
        scores.update(zip(("asa", "ue", "br"), np.mean(by_truth, axis=0).tolist(), strict=True))
    if picture is not None:
        scores["ev"] = _explained_variation(regions, picture, threads)
    quotients = _roundness(
        areas.astype(np.float64) * math.prod(steps),
        _perimeters(regions, steps, threads),
        len(steps),
    )
    scores["co"] = _ratio((areas * quotients).sum(), areas.sum())
    scores["cd"] = _ratio(np.count_nonzero(contours), areas.sum())
    return scores


def _as_sequence(truths: Any, axes: int) -> Any:
    """Wrap a single map in a list. A map has `axes` axes, and may itself be nested lists."""
    inner, nesting = truths, 0
    while isinstance(inner, list | tuple) and nesting <= axes:
        if not inner:
            return truths
        inner, nesting = inner[0], nesting + 1
    # Something without `ndim`, such as a Pillow image, is taken for a whole map.
    inner_axes = 0 if np.isscalar(inner) else getattr(inner, "ndim", axes)
    return truths if nesting + inner_axes > axes else [truths]


def _ratio(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else math.nan


def _leakage(dense: Labels, truth: Labels, threads: int | None) -> tuple[float, float]:
    """Return the achievable accuracy and the undersegmentation error."""
    pairs, shared = _core.overlaps(dense, truth, threads)
    if not len(shared):
        return math.nan, math.nan
    starts = np.flatnonzero(np.diff(pairs[:, 0], prepend=-1))
    largest, sizes = np.maximum.reduceat(shared, starts), np.add.reduceat(shared, starts)
    # The truth cuts a region into parts. Each adds its own size or the total of the other parts,
    # whichever is less. Only the largest part can be larger than that total.
    leaked = sizes - largest + np.minimum(largest, sizes - largest)
    return _ratio(largest.sum(), sizes.sum()), _ratio(leaked.sum(), sizes.sum())


def _recall(nearby: NDArray[np.bool_], truth: Labels) -> float:
    wanted = mark_borders(truth)
    count = np.count_nonzero(wanted)
    return _ratio(np.count_nonzero(wanted & nearby), count) if count else 1.0


def _dilate(marks: NDArray[np.bool_], radii: Sequence[int]) -> NDArray[np.bool_]:
    """Grow each mark into a box with a radius for each axis, by steps that double."""
    grown = marks.copy()
    for axis, radius in enumerate(radii):
        view, reach = grown.swapaxes(0, axis), 0
        while step := min(reach + 1, radius - reach):
            view[step:] |= view[:-step]
            view[:-step] |= view[step:]
            reach += step
    return grown


def _roundness(sizes: Floats, perimeters: Floats, axes: int) -> Floats:
    """The isoperimetric quotient, which is 1 for a disc or a ball."""
    if axes == 2:
        return 4 * math.pi * sizes / perimeters**2
    return 36 * math.pi * sizes**2 / perimeters**3


def _perimeters(regions: LabelMap, spacing: tuple[float, ...], threads: int | None) -> Floats:
    """Each region's perimeter or surface, also where it meets left-out pixels or the edge."""
    # Region 0 is a frame around the map, together with the left-out pixels.
    framed = np.zeros([length + 2 for length in regions.shape], np.int32)
    inside = framed[(slice(1, -1),) * framed.ndim]
    for rows in row_blocks(regions.shape):
        np.add(regions.dense[rows], 1, out=inside[rows])
    count = len(regions.ids) + 1
    edges, lengths, _ = _core.Window(framed, count, None, threads).borders(spacing, None)
    return np.add(*(np.bincount(ends, lengths, count) for ends in edges.T), dtype=np.float64)[1:]


def _explained_variation(regions: LabelMap, image: Image, threads: int | None) -> float:
    counts, means, stds = moments(regions, image, threads)
    if not counts.any():
        return math.nan
    bands = counts.any(0)
    weights = counts[:, bands]
    means, stds = (np.where(weights > 0, values[:, bands], 0) for values in (means, stds))
    with np.errstate(all="ignore"):
        # Scale by a power of two, which is exact, so that the squares cannot overflow.
        exponent = np.frexp(max(np.abs(means).max(), stds.max()))[1]
        means, stds = np.ldexp(means, -exponent), np.ldexp(stds, -exponent)
        means -= np.take_along_axis(means, weights.argmax(0)[None], 0)
        between = (weights * (means - (weights * means).sum(0) / weights.sum(0)) ** 2).sum()
        total = between + (weights * stds**2).sum()
        return float(between / total) if total else 1.0
