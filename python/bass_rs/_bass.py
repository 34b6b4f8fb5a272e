"""Bayesian Adaptive Superpixel Segmentation."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from bass_rs import _arguments, _core, _heap
from bass_rs._fit import Fit, Round, read_posterior, read_statistics
from bass_rs._input import ChannelAxis, Labels, Spacing, read_image
from bass_rs._label_maps import read_labels
from bass_rs._priors import Priors
from bass_rs._steering import (
    DEFAULT_COUNT,
    Sizes,
    intersect,
    read_edge_levels,
    read_sizes,
    read_zones,
)


def read_settings(
    n_segments: float,
    adaptive: bool = False,
    regularity: float = 1.0,
    priors: Priors | None = None,
    sizes: Sizes | None = None,
) -> _core.Settings:
    if not (priors is None or isinstance(priors, Priors)):
        raise TypeError(f"priors must be a bass_rs.Priors, got {_arguments.describe(priors)}")
    sizes = sizes or Sizes()
    return _core.Settings(
        _arguments.n_segments(n_segments),
        _arguments.flag("adaptive", adaptive),
        _arguments.real("regularity", regularity, 0.01, 100.0),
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
    threads = _arguments.threads(threads)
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
    start_label = _arguments.start_label(start_label, pixels if may_exceed else min(count, pixels))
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
    """Divide an image or a volume into superpixels, each one connected piece without a hole.

    Parameters
    ----------
    image
        Grey (H, W), or with any number of bands, of any real dtype and in any units. Three 8-bit
        channels are taken as sRGB. NaN, infinite and masked values are missing, and a pixel is
        left out if all its bands are. It is a volume (D, H, W) if it has three axes and
        `channel_axis` is None or `spacing` has three entries, or if it has four axes. Then areas
        are in voxels, and the maps below have the volume's shape.
    n_segments
        How many superpixels; a float is rounded. The result has exactly so many, unless there are
        fewer pixels, or `mask` or `within` leaves many small pieces. None means as many as `init`
        has, or else 500, as far as the limits on area allow.
    area
        The mean area of a superpixel in pixels, in place of `n_segments`.
    min_area, max_area
        Hard limits in pixels. A piece of `mask` or `within` below `min_area` is one superpixel, and
        where a piece cannot meet both limits, `max_area` holds.
    adaptive
        Let the image decide the count: a plain one gets fewer than `n_segments`, a busy one more.
    regularity
        From 0.01 to 100. Above 1, superpixels are rounder and more even; below 1, they keep closer
        to the edges.
    mask
        (H, W), true where there is data. A superpixel may have a hole around left-out pixels.
    edges
        (H, W), from 0 to 1: your own map of borders. Superpixels follow its ridges, and the image
        decides where it is level.
    within
        (H, W), any integer label map. No superpixel crosses one of its borders. One may have a hole
        around another piece of it.
    spacing
        The length of a pixel along each spatial axis, in any unit. Superpixels are then compact in
        space, rather than in pixels.
    channel_axis
        The axis of the bands, or None for grey. "auto" takes a last axis of at most 4 entries.
    init
        Any integer label map to start from. Its negative labels are filled from their neighbours,
        and its labels are numbered anew.
    priors
        The hyperparameters, if not the defaults.
    start_label
        The first label. Left-out pixels get one less.
    threads
        None takes every core that the process may use. The labels do not depend on it.

    Returns
    -------
    labels : (H, W) or (D, H, W) int32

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
    del problem  # The channels are the largest buffer, and need not outlive the fit.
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
    return Fit(
        labels=solved.labels(problem.start_label, problem.threads),
        n_segments=solved.count,
        start_label=problem.start_label,
        features=problem.features.to_array(),
        statistics=read_statistics(*solved.statistics(), axes),
        prior=read_posterior(*solved.prior(), axes),
        posterior=read_posterior(*solved.posterior(), axes),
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
