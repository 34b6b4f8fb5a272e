"""How well a label map follows true segmentations and its image."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _arguments, _core
from bass_rs._borders import mark_borders
from bass_rs._graph import moments, read_optional_image
from bass_rs._input import ChannelAxis, Image, Labels
from bass_rs._label_maps import LabelMap, read_labels, row_blocks

__all__ = ["evaluate"]

# A true boundary counts as found within this share of the image's diagonal.
_TOLERANCE = 0.0025


def evaluate(
    labels: ArrayLike,
    truths: ArrayLike | Sequence[ArrayLike],
    image: ArrayLike | None = None,
    *,
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> dict[str, float]:
    """Score a label map by the usual measures of superpixel quality.

    Parameters
    ----------
    labels : (H, W) integer array
        Any label map. Negative labels are left out of every measure.
    truths : (H, W) integer array, or a sequence of them
        True segmentations, over which the scores are averaged. Negative labels mark pixels whose
        truth is unknown. With an empty sequence, the measures that need a truth are absent.
    image : array, optional
        Needed for ``"ev"`` alone.
    background : int, optional
        One more label to leave out of `labels`. It does not apply to `truths`.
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
    threads = _arguments.threads(threads)
    picture = read_optional_image(image, mask, channel_axis, threads)
    shape = None if picture is None else picture.shape
    regions = read_labels(labels, shape=shape, background=background, threads=threads)
    areas = _core.region_shapes(regions.dense, len(regions.ids), threads)[0]
    contours = mark_borders(regions.dense)
    nearby = _dilate(contours, round(_TOLERANCE * math.hypot(*regions.shape)))

    by_truth = []
    for given in _as_sequence(truths):
        truth = read_labels(given, name="truths", shape=regions.shape, threads=threads).dense
        for rows in row_blocks(truth.shape):
            truth[rows][regions.dense[rows] < 0] = -1
        by_truth.append((*_leakage(regions.dense, truth, threads), _recall(nearby, truth)))
    scores: dict[str, float] = {"k": len(areas)}
    if by_truth:
        scores.update(zip(("asa", "ue", "br"), np.mean(by_truth, axis=0).tolist(), strict=True))
    if picture is not None:
        scores["ev"] = _explained_variation(regions, picture, threads)
    quotients = 4 * math.pi * areas / _perimeters(regions, threads) ** 2
    scores["co"] = _ratio((areas * quotients).sum(), areas.sum())
    scores["cd"] = _ratio(np.count_nonzero(contours), areas.sum())
    return scores


def _as_sequence(truths: Any) -> Any:
    """Tell one map, perhaps of nested lists, from several."""
    if isinstance(truths, list | tuple):
        first = truths[0] if truths else None
        if isinstance(first, list | tuple):
            is_row = not first or np.isscalar(first[0])
        else:
            is_row = getattr(first, "ndim", None) == 1
        return [truths] if is_row else truths
    return truths if getattr(truths, "ndim", None) == 3 else [truths]


def _ratio(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else math.nan


def _leakage(dense: Labels, truth: Labels, threads: int | None) -> tuple[float, float]:
    """Return the achievable accuracy and the undersegmentation error."""
    pairs, shared = _core.overlaps(dense, truth, threads)
    if not len(shared):
        return math.nan, math.nan
    starts = np.flatnonzero(np.diff(pairs[:, 0], prepend=-1))
    largest, sizes = np.maximum.reduceat(shared, starts), np.add.reduceat(shared, starts)
    # Each part counts the smaller of itself and the rest. Only the largest can exceed the rest.
    leaked = sizes - largest + np.minimum(largest, sizes - largest)
    return _ratio(largest.sum(), sizes.sum()), _ratio(leaked.sum(), sizes.sum())


def _recall(nearby: NDArray[np.bool_], truth: Labels) -> float:
    wanted = mark_borders(truth)
    count = np.count_nonzero(wanted)
    return _ratio(np.count_nonzero(wanted & nearby), count) if count else 1.0


def _dilate(marks: NDArray[np.bool_], radius: int) -> NDArray[np.bool_]:
    """Grow each mark into a square, by steps that double."""
    grown, reach = marks.copy(), 0
    while step := min(reach + 1, radius - reach):
        for view in (grown, grown.T):
            view[step:] |= view[:-step]
            view[:-step] |= view[step:]
        reach += step
    return grown


def _perimeters(regions: LabelMap, threads: int | None) -> NDArray[np.float64]:
    """Count the pixel sides that face another region, a left-out pixel or the frame."""
    framed = np.zeros((regions.shape[0] + 2, regions.shape[1] + 2), np.int32)
    for rows in row_blocks(regions.shape):
        np.add(regions.dense[rows], 1, out=framed[1:-1, 1:-1][rows])
    edges, lengths, _ = _core.borders(framed, None, threads)
    count = len(regions.ids) + 1
    return np.add(*(np.bincount(ends, lengths, count) for ends in edges.T), dtype=np.float64)[1:]


def _explained_variation(regions: LabelMap, image: Image, threads: int | None) -> float:
    counts, means, stds = moments(regions, image, threads)
    if not counts.any():
        return math.nan
    bands = counts.any(0)
    weights = counts[:, bands]
    means, stds = (np.where(weights > 0, values[:, bands], 0) for values in (means, stds))
    with np.errstate(all="ignore"):
        # A power of two loses no digits, and keeps the squares within range.
        exponent = np.frexp(max(np.abs(means).max(), stds.max()))[1]
        means, stds = np.ldexp(means, -exponent), np.ldexp(stds, -exponent)
        means -= np.take_along_axis(means, weights.argmax(0)[None], 0)
        between = (weights * (means - (weights * means).sum(0) / weights.sum(0)) ** 2).sum()
        total = between + (weights * stds**2).sum()
        return float(between / total) if total else 1.0
