"""Bayesian Adaptive Superpixel Segmentation."""

from __future__ import annotations

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from bass_rs import _core, _heap
from bass_rs._fit import Fit, Round, read_posterior, read_statistics
from bass_rs._inputs import scalars
from bass_rs._inputs.images import ChannelAxis, Labels, Spacing, read_image
from bass_rs._inputs.label_maps import read_labels
from bass_rs._inputs.steering import (
    DEFAULT_COUNT,
    Sizes,
    intersect,
    read_edge_levels,
    read_sizes,
    read_zones,
)
from bass_rs._priors import Priors


def read_settings(
    n_segments: float,
    adaptive: bool = False,
    regularity: float = 1.0,
    priors: Priors | None = None,
    sizes: Sizes | None = None,
) -> _core.Settings:
    if not (priors is None or isinstance(priors, Priors)):
        raise TypeError(f"priors must be a bass_rs.Priors, got {scalars.describe(priors)}")
    sizes = sizes or Sizes()
    return _core.Settings(
        scalars.n_segments(n_segments),
        scalars.flag("adaptive", adaptive),
        scalars.real("regularity", regularity, -math.inf, math.inf),
        priors,
        (sizes.least, sizes.most),
    )


@dataclass(frozen=True)
class Problem:
    """The checked arguments of `segment`, ready for the core."""

    features: _core.Features
    settings: _core.Settings
    init: Labels | None
    start_label: int
    threads: int | None

    def solve(self) -> _core.Fit:
        return _core.Fit(self.features, self.settings, self.init, self.threads)


def read_problem(
    image: ArrayLike,
    sizes: Sizes,
    *,
    adaptive: bool,
    regularity: float,
    mask: ArrayLike | None,
    edges: ArrayLike | None,
    within: ArrayLike | None,
    spacing: Spacing,
    channel_axis: ChannelAxis,
    init: ArrayLike | None,
    priors: Priors | None,
    start_label: int,
    threads: int | None,
) -> Problem:
    threads = scalars.threads(threads)
    checked = read_image(image, mask, channel_axis, threads, spacing=spacing)
    levels = read_edge_levels(edges, checked, priors)
    zones = None if within is None else read_zones(within, checked.shape, threads)
    start, usual = None, DEFAULT_COUNT
    if init is not None:
        given = read_labels(init, name="init", shape=checked.shape, threads=threads)
        given = given.within(checked.mask, threads)
        if len(given.ids):
            start = given.dense if zones is None else intersect(given.dense, zones, threads)
            usual = len(given.ids)
    features = checked.features(threads)
    features.steer(levels, zones)
    count = sizes.count(features, usual, threads)
    settings = read_settings(count, adaptive, regularity, priors, sizes)
    pixels = math.prod(checked.shape)
    may_exceed = adaptive or checked.mask is not None or zones is not None or sizes.are_limited
    start_label = scalars.start_label(start_label, pixels if may_exceed else min(count, pixels))
    return Problem(features, settings, start, start_label, threads)


def segment(
    image: ArrayLike,
    n_segments: float | None = None,
    *,
    area: float | None = None,
    min_area: float | None = None,
    max_area: float | None = None,
    adaptive: bool = False,
    regularity: float = 1.0,
    mask: ArrayLike | None = None,
    edges: ArrayLike | None = None,
    within: ArrayLike | None = None,
    spacing: Spacing = None,
    channel_axis: ChannelAxis = "auto",
    init: ArrayLike | None = None,
    priors: Priors | None = None,
    start_label: int = 0,
    threads: int | None = None,
) -> Labels:
    """Divide an image into superpixels, or a volume into supervoxels.

    Each is one connected piece without a hole. It can enclose only left-out pixels, or another
    piece of `mask` or `within`. For a volume, read "voxel" for "pixel" below.

    Parameters
    ----------
    image
        An array of any real dtype and in any units: grey (H, W), or with any number of bands.
        Three 8-bit bands are taken as sRGB. NaN, infinite and masked values count as missing, and
        a pixel is left out if all its bands are missing.

        The array is a volume (D, H, W) if it has three axes and `channel_axis` is None, if
        `spacing` has three entries, or if it has four axes.
    n_segments
        The number of superpixels; a float is rounded. The result has exactly this many, unless the
        image has fewer pixels, or `mask` or `within` has many small pieces. The default is the
        number of labels in `init`, or else 500, adjusted if need be to fit `min_area` and
        `max_area`.
    area
        The mean area of a superpixel in pixels. Give it instead of `n_segments`.
    min_area, max_area
        Hard limits on a superpixel's area, in pixels. A piece of `mask` or `within` that is smaller
        than `min_area` becomes one superpixel. Where both limits cannot be met, `max_area` wins.
    adaptive
        Let the image decide the count: a plain one gets fewer than `n_segments`, a busy one more.
    regularity
        From 0.01 to 100. Above 1, superpixels are rounder and more even in size. Below 1, they
        follow fainter edges.
    mask
        True for the pixels to segment; the others are left out. Like `edges`, `within` and `init`,
        it has the image's shape without the bands.
    edges
        Your own map of borders, from 0 to 1. Superpixels follow its ridges. Where it is flat, they
        follow the image.
    within
        Any integer label map, such as one of objects. No superpixel crosses one of its borders.
    spacing
        The length of a pixel along each spatial axis, in any unit. Superpixels are then compact in
        physical space. Areas still count pixels.
    channel_axis
        The axis of the bands, or None if there is none. "auto" takes the last axis if it has at
        most 4 entries. For a DataArray it may be the name of an axis.
    init
        Any integer label map to start from. Pixels with a negative label join a neighbour. The
        result is numbered anew.
    priors
        The model's hyperparameters, if not the defaults.
    start_label
        The first label. Left-out pixels get ``start_label - 1``.
    threads
        By default, every core that the process may use. The labels do not depend on it.

    Returns
    -------
    (H, W) or (D, H, W) int32 array
        The label of each pixel.

    Examples
    --------
    >>> import bass_rs
    >>> from skimage import data
    >>> labels = bass_rs.segment(data.astronaut(), 200)
    >>> labels.shape, int(labels.min()), int(labels.max())
    ((512, 512), 0, 199)
    """
    problem = read_problem(
        image,
        read_sizes(n_segments, area, min_area, max_area),
        adaptive=adaptive,
        regularity=regularity,
        mask=mask,
        edges=edges,
        within=within,
        spacing=spacing,
        channel_axis=channel_axis,
        init=init,
        priors=priors,
        start_label=start_label,
        threads=threads,
    )
    solved, start_label, threads = problem.solve(), problem.start_label, problem.threads
    del problem  # Free the channels, the largest buffer, before the labels are allocated.
    return solved.labels(start_label, threads)


def fit(
    image: ArrayLike,
    n_segments: float | None = None,
    *,
    area: float | None = None,
    min_area: float | None = None,
    max_area: float | None = None,
    adaptive: bool = False,
    regularity: float = 1.0,
    mask: ArrayLike | None = None,
    edges: ArrayLike | None = None,
    within: ArrayLike | None = None,
    spacing: Spacing = None,
    channel_axis: ChannelAxis = "auto",
    init: ArrayLike | None = None,
    priors: Priors | None = None,
    start_label: int = 0,
    threads: int | None = None,
) -> Fit:
    """Segment as `segment` does, with the same arguments, and return the model as well.

    Examples
    --------
    >>> import bass_rs
    >>> from skimage import data
    >>> fit = bass_rs.fit(data.astronaut(), 200)
    >>> fit.n_segments, int(fit.statistics.counts.sum()), fit.posterior.covariance.shape
    (200, 262144, (200, 2, 2))
    """
    problem = read_problem(
        image,
        read_sizes(n_segments, area, min_area, max_area),
        adaptive=adaptive,
        regularity=regularity,
        mask=mask,
        edges=edges,
        within=within,
        spacing=spacing,
        channel_axis=channel_axis,
        init=init,
        priors=priors,
        start_label=start_label,
        threads=threads,
    )
    solved, axes = problem.solve(), len(problem.features.shape)
    statistics, prior, posterior = solved.tables(problem.features, problem.threads)
    return Fit(
        labels=solved.labels(problem.start_label, problem.threads),
        n_segments=solved.count,
        start_label=problem.start_label,
        features=problem.features.to_array(),
        statistics=read_statistics(*statistics, axes),
        prior=read_posterior(*prior, axes),
        posterior=read_posterior(*posterior, axes),
        log_alpha=solved.log_alpha,
        history=tuple(Round(*entry) for entry in solved.history),
    )


def segment_features(
    features: _core.Features,
    n_segments: int,
    *,
    regularity: float = 1.0,
    priors: Priors | None = None,
    sizes: Sizes | None = None,
    threads: int | None = None,
) -> Labels:
    """Segment channels that have been scaled already."""
    _heap.make_room_for(features.present)
    settings = read_settings(n_segments, regularity=regularity, priors=priors, sizes=sizes)
    return _core.Fit(features, settings, None, threads).labels(0, threads)
