"""Draws from the posterior over label maps."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._borders import mark_borders
from bass_rs._inputs import scalars
from bass_rs._inputs.axis_order import by_axis_names
from bass_rs._inputs.images import ChannelAxis, Labels, Spacing, Weights
from bass_rs._inputs.label_maps import row_blocks
from bass_rs._inputs.problem import read_problem, read_request
from bass_rs._priors import Priors


@by_axis_names
def sample(
    image: ArrayLike,
    n_segments: float | None = None,
    *,
    area: float | None = None,
    min_area: float | None = None,
    max_area: float | None = None,
    n_samples: int = 20,
    seed: int = 0,
    burn_in: int = 20,
    thinning: int = 5,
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
) -> Iterator[Labels]:
    """Draw label maps by Gibbs sampling, starting from the result of `segment`.

    Every draw has the guarantees and the count of `segment`, and a label stands for the same
    superpixel in all draws. Arguments that are not listed here are those of `segment`.

    Parameters
    ----------
    n_samples
        How many label maps. Each is drawn when it is asked for.
    seed
        From 0 to 2**64 - 1. One seed gives the same draws at any thread count.
    burn_in
        How many sweeps to discard at the start. A sweep updates every pixel once.
    thinning
        How many sweeps lie between one draw and the next.

    Examples
    --------
    >>> import bass_rs
    >>> from skimage import data
    >>> first, second = bass_rs.sample(data.chelsea(), 200, n_samples=2, seed=1)
    >>> bool(0.8 < (first == second).mean() < 1)
    True
    """
    n_samples = scalars.integer("n_samples", n_samples, 1)
    seed = scalars.integer("seed", seed, 0, 2**64 - 1)
    burn_in = scalars.integer("burn_in", burn_in, 0, scalars.INT32_MAX)
    thinning = scalars.integer("thinning", thinning, 1, scalars.INT32_MAX)
    request = read_request(
        n_segments, area, min_area, max_area, adaptive, regularity, priors, start_label
    )
    problem = read_problem(
        request, image, mask, edges, within, spacing, channel_axis, weights, init
    )
    threads = scalars.threads(threads)
    sampler = _core.Sampler(problem, seed, threads)
    sweeps = (thinning if index else burn_in + thinning for index in range(n_samples))
    return (sampler.draw(count, threads) for count in sweeps)


@by_axis_names
def boundary_probability(
    image: ArrayLike,
    n_segments: float | None = None,
    *,
    area: float | None = None,
    min_area: float | None = None,
    max_area: float | None = None,
    n_samples: int = 20,
    seed: int = 0,
    burn_in: int = 20,
    thinning: int = 5,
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
    threads: int | None = None,
) -> NDArray[np.float32]:
    """Return, for each pixel, the fraction of the draws of `sample` in which it is on a border.

    A pixel lies on a border if a side neighbour belongs to another superpixel. The edge of the
    mask is no border, and left-out pixels get 0. The arguments are those of `sample`.

    Examples
    --------
    >>> import bass_rs, numpy as np
    >>> halves = np.repeat([[0, 255]], 20, axis=1).repeat(30, axis=0).astype(np.uint8)
    >>> bass_rs.boundary_probability(halves, 2)[15, 18:22].tolist()
    [0.0, 1.0, 1.0, 0.0]
    """
    draws = sample(
        image,
        n_segments,
        area=area,
        min_area=min_area,
        max_area=max_area,
        edges=edges,
        within=within,
        n_samples=n_samples,
        seed=seed,
        burn_in=burn_in,
        thinning=thinning,
        adaptive=adaptive,
        regularity=regularity,
        mask=mask,
        spacing=spacing,
        channel_axis=channel_axis,
        weights=weights,
        init=init,
        priors=priors,
        threads=threads,
    )
    first = next(draws)
    counts = np.zeros(first.shape, np.float32)
    for labels in itertools.chain([first], draws):
        marks = mark_borders(labels)
        for rows in row_blocks(labels.shape):
            counts[rows] += marks[rows]
    counts /= np.float32(n_samples)
    return counts
