"""A first pass that finds what all tiles share: the channels' scaling, and the lowest edge."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs import _core
from bass_rs._inputs.edges import read_edges
from bass_rs._inputs.images import Image, Scaling, Weights, read_image
from bass_rs._tiled.arrays import Arrays

_VALUES = 2**20
_LEAST_BLOCKS = 8


@dataclass(frozen=True)
class Survey:
    """Where a field is None, the tile finds its own."""

    scaling: Scaling | None = None
    lowest_edge: float | None = None
    dtype: np.dtype[Any] | None = None

    def suited(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Integers become floats in a tile where a pixel lacks some bands, so they do in all."""
        differs = self.dtype is not None and self.dtype.name != pixels.dtype.name
        return pixels.astype(self.dtype) if differs else pixels


def is_needed(arrays: Arrays, weights: Weights) -> bool:
    """8-bit RGB without weights has a fixed scaling."""
    is_rgb = arrays.pixels.dtype == np.uint8 and arrays.pixels.shape[-1] == 3
    return not is_rgb or weights is not None or arrays.edges is not None


def look(core: Arrays, weights: Weights, share: float, seed: int) -> tuple[Image, float]:
    image = core.image(weights)
    edges = None if core.edges is None else read_edges(core.edges, image.shape)
    return _sample(image, share, seed), 0 if edges is None else _core.lowest_edge(edges, image.mask)


def conclude(looks: Sequence[tuple[Image, float]]) -> Survey:
    samples, lowest = zip(*looks, strict=True)
    dtype = np.result_type(*{each.pixels.dtype for each in samples})
    return Survey(_estimate(samples), min(lowest), dtype)


def share(shape: tuple[int, ...]) -> float:
    """The share of the pixels at which a block is sampled, to have about `_VALUES` in all."""
    return min(_VALUES / 4 / math.prod(shape), 1 / 4)


def _sample(image: Image, share: float, seed: int) -> Image:
    """Return a narrow image made of random blocks of 2 x 2 pixels, one under another.

    Single pixels would not do, because the estimate compares neighbours to tell noise from edges.
    A left-out row separates each block from the next.
    """
    height, width = image.shape[-2:]
    present = None if image.mask is None else np.flatnonzero(image.mask)
    total = math.prod(image.shape) if present is None else len(present)
    count = min(max(round(total * share), _LEAST_BLOCKS), total)
    chosen = np.random.default_rng(seed).integers(max(total, 1), size=count)
    *planes, ys, xs = np.unravel_index(chosen if present is None else present[chosen], image.shape)
    rows = np.minimum(ys[:, None, None] + [[0], [1], [1]], height - 1)
    columns = np.minimum(xs[:, None, None] + [0, 1], width - 1)
    blocks = (*(zs[:, None, None] for zs in planes), rows, columns)
    mask = np.ones((count, 3, 2), bool) if image.mask is None else image.mask[blocks]
    mask[:, 2] = False
    pixels = image.pixels[blocks].reshape(-1, 2, image.pixels.shape[-1])
    return image._replace(pixels=pixels, mask=mask.reshape(-1, 2), spacing=None)


def _estimate(samples: Sequence[Image]) -> Scaling | None:
    pixels = np.concatenate([each.pixels for each in samples])
    mask = np.concatenate([each.mask for each in samples if each.mask is not None])
    if not pixels.size:
        return None
    image = read_image(pixels, mask, -1, weights=samples[0].weights)
    return image._replace(were_bytes=any(each.were_bytes for each in samples)).scaling()
