"""What `fit` returns.

Positions are (row, column), or (plane, row, column) in a volume.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bass_rs._inputs.images import Labels

Floats = NDArray[np.float64]


class Round(NamedTuple):
    """One round of a fit: the count after it, and its numbers of splits, merges and moved pixels.

    Early rounds run on a reduced image, so their `moved` counts the pixels of that image.
    """

    count: int  # type: ignore[assignment]  # hides tuple.count
    splits: int
    merges: int
    moved: int


@dataclass(frozen=True, eq=False)
class Statistics:
    """The sums from which the model is computed, with a row for each superpixel.

    K is the number of superpixels, C that of channels, and A that of spatial axes.

    Attributes
    ----------
    counts : (K,)
    location_sums : (K, A)
    location_products : (K, A, A)
        The sum of each position's outer product with itself.
    channel_sums, channel_squares : (K, C)
        Sums of `Fit.features` and of their squares.
    """

    counts: NDArray[np.int64]
    location_sums: Floats
    location_products: Floats
    channel_sums: Floats
    channel_squares: Floats


@dataclass(frozen=True, eq=False)
class Posterior:
    """The distributions of the model's parameters and their modes, with a row for each superpixel.

    K is the number of superpixels, C that of channels, and A that of spatial axes.

    Attributes
    ----------
    location_mean : (K, A)
    location_kappa, location_nu : (K,)
    location_lambda : (K, A, A)
        The Normal-Inverse-Wishart distribution of position. `location_mean` is the centre.
    covariance : (K, A, A)
        The mode of the covariance.
    channel_mean, channel_kappa, channel_a, channel_b : (K, C)
        The Normal-Inverse-Gamma distribution of each channel. `channel_mean` is the colour.
    variance : (K, C)
        The modes of the variances.
    concentration : (K,)
        The Dirichlet distribution over the weights.
    log_marginal : (K,)
        The log marginal likelihood of the superpixel's pixels.
    """

    location_mean: Floats
    location_kappa: Floats
    location_nu: Floats
    location_lambda: Floats
    covariance: Floats
    channel_mean: Floats
    channel_kappa: Floats
    channel_a: Floats
    channel_b: Floats
    variance: Floats
    concentration: Floats
    log_marginal: Floats

    @property
    def weight(self) -> Floats:
        """The mode of the mixture's weights, (K,)."""
        excess = self.concentration - 1
        return excess / (excess.sum() or 1.0)


@dataclass(frozen=True, eq=False)
class Fit:
    """A segmentation with the model behind it.

    Attributes
    ----------
    labels : (H, W) or (D, H, W)
        As `segment` returns them. Row k of every table belongs to label ``start_label + k``.
    n_segments, start_label : int
    features : (H, W, C) or (D, H, W, C)
        The channels as the model saw them: scaled, smoothed if they were noisy, and NaN where a
        pixel is left out.
    statistics : Statistics
    prior, posterior : Posterior
        The prior has a single row, which all superpixels share.
    log_alpha : float
        The value that was given in `Priors`, or derived.
    history : tuple of Round
    """

    labels: Labels
    n_segments: int
    start_label: int
    features: NDArray[np.float32]
    statistics: Statistics
    prior: Posterior
    posterior: Posterior
    log_alpha: float
    history: tuple[Round, ...]


def read_statistics(places: Floats, channels: Floats, axes: int) -> Statistics:
    return Statistics(
        counts=places[:, 0].astype(np.int64),
        location_sums=places[:, 1 : 1 + axes],
        location_products=places[:, 1 + axes :].reshape(-1, axes, axes),
        channel_sums=channels[..., 0],
        channel_squares=channels[..., 1],
    )


def read_posterior(places: Floats, channels: Floats, axes: int) -> Posterior:
    matrices = places[:, 4 + axes :].reshape(-1, 2, axes, axes)
    return Posterior(
        location_mean=places[:, 4 : 4 + axes],
        location_kappa=places[:, 0],
        location_nu=places[:, 1],
        location_lambda=matrices[:, 0],
        covariance=matrices[:, 1],
        concentration=places[:, 2],
        log_marginal=places[:, 3],
        channel_mean=channels[..., 0],
        channel_kappa=channels[..., 1],
        channel_a=channels[..., 2],
        channel_b=channels[..., 3],
        variance=channels[..., 4],
    )
