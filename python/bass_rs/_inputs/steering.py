"""Checks of the arguments that steer `segment`: `edges`, `within`, the count and the areas."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._borders import read_edges
from bass_rs._inputs import scalars
from bass_rs._inputs.images import MAX_PIXELS, Image, Labels
from bass_rs._inputs.label_maps import read_labels, row_blocks
from bass_rs._priors import Priors

DEFAULT_COUNT = 500


@dataclass(frozen=True)
class Sizes:
    """The checked count and areas. `least` and `most` are `min_area` and `max_area`, rounded."""

    n_segments: int | None = None
    area: float | None = None
    least: int = 1
    most: int = MAX_PIXELS

    @property
    def are_limited(self) -> bool:
        return (self.least, self.most) != (1, MAX_PIXELS)

    def count(self, features: _core.Features, usual: int, threads: int | None) -> int:
        """Return the count for an image. `usual` is the default, which is fitted to the limits."""
        if self.n_segments is not None and self.are_limited:
            _core.check_count((self.least, self.most), features, self.n_segments, threads)
        return self.count_for(features.present, usual)

    def count_for(self, present: int, usual: int) -> int:
        """As `count`, for `present` pixels with data. It does not check `n_segments`."""
        if self.n_segments is not None:
            return self.n_segments
        if self.area is not None:
            return max(round(present / self.area), 1)
        if self.are_limited:
            return _core.comfortable_count((self.least, self.most), present, usual)
        return usual


def read_sizes(
    n_segments: object = None, area: object = None, min_area: object = None, max_area: object = None
) -> Sizes:
    if n_segments is not None and area is not None:
        raise ValueError("give either n_segments or area, the mean size of a superpixel; got both")
    count = None if n_segments is None else scalars.n_segments(n_segments)
    mean = None if area is None else scalars.real("area", area, 1, MAX_PIXELS)
    least, most = 1, MAX_PIXELS
    if min_area is not None:
        least = max(math.ceil(scalars.real("min_area", min_area, 0, MAX_PIXELS)), 1)
    if max_area is not None:
        most = math.floor(min(scalars.real("max_area", max_area, 1, math.inf), MAX_PIXELS))
    if least > most:
        raise ValueError(f"min_area must be at most max_area, {most}, got {min_area}")
    if mean is not None and not least <= mean <= most:
        raise ValueError(
            f"area must be from {least} to {most}, to suit min_area and max_area, got {mean:g}"
        )
    return Sizes(count, mean, least, most)


def lowest_edge(edges: ArrayLike, image: Image) -> float:
    return _lowest(read_edges(edges, image.shape, image.mask), image)


def _lowest(strengths: NDArray[np.float32], image: Image) -> float:
    return float(strengths.min(initial=1, where=True if image.mask is None else image.mask))


def read_edge_levels(
    edges: ArrayLike | None, image: Image, priors: Priors | None, lowest: float | None = None
) -> NDArray[np.uint8] | None:
    """Return `edges` minus its lowest value, in steps of 1/255, or None if it has no effect."""
    if edges is None:
        return None
    strengths = read_edges(edges, image.shape, image.mask)
    if isinstance(priors, Priors) and not priors.edge_strength:
        return None
    levels = _core.edge_levels(strengths, _lowest(strengths, image) if lowest is None else lowest)
    return None if levels is None else levels.reshape(image.shape)


def read_zones(within: ArrayLike, shape: tuple[int, ...] | None, threads: int | None) -> Labels:
    """Number the labels of `within`, negative ones too, from 1. Masked entries get 0."""
    zones = read_labels(
        within, name="within", shape=shape, keep_negative=True, threads=threads
    ).dense
    for rows in row_blocks(zones.shape):
        zones[rows] += 1
    return zones


def intersect(init: Labels, zones: Labels, threads: int | None) -> Labels:
    """Split the labels of `init` along the borders of the zones."""
    pairs = (init.astype(np.int64) + 1) << 32 | zones
    return read_labels(pairs, threads=threads).dense
