"""Bayesian Adaptive Superpixel Segmentation."""

from __future__ import annotations

from numpy.typing import ArrayLike

from bass_rs import _core
from bass_rs._fit import Fit, Round, read_posterior, read_statistics
from bass_rs._inputs import scalars
from bass_rs._inputs.axis_order import by_axis_names
from bass_rs._inputs.images import ChannelAxis, Labels, Spacing, Weights
from bass_rs._inputs.problem import read_problem, read_request
from bass_rs._priors import Priors


@by_axis_names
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
    weights: Weights = None,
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
    weights
        How much each band counts, once all have the same spread. Only the ratios matter, and 0
        drops a band.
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
    request = read_request(
        n_segments, area, min_area, max_area, adaptive, regularity, priors, start_label
    )
    problem = read_problem(
        request, image, mask, edges, within, spacing, channel_axis, weights, init
    )
    return _core.segment(problem, scalars.threads(threads))


@by_axis_names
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
    weights: Weights = None,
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
    request = read_request(
        n_segments, area, min_area, max_area, adaptive, regularity, priors, start_label
    )
    problem = read_problem(
        request, image, mask, edges, within, spacing, channel_axis, weights, init
    )
    threads, axes = scalars.threads(threads), len(problem.image.shape)
    solved = _core.Fit(problem, threads)
    statistics, prior, posterior = solved.tables(threads)
    return Fit(
        labels=solved.labels(threads),
        n_segments=solved.count,
        start_label=request.start_label,
        features=solved.features(threads),
        statistics=read_statistics(*statistics, axes),
        prior=read_posterior(*prior, axes),
        posterior=read_posterior(*posterior, axes),
        log_alpha=solved.log_alpha,
        history=tuple(Round(*entry) for entry in solved.history),
    )
