"""One scaling of the channels for the whole array, from a sample of every tile."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bass_rs._input import Image, Scaling, read_image

_VALUES = 2**20
_LEAST_BLOCKS = 8


def depends_on_the_data(pixels: Any) -> bool:
    return bool(pixels.dtype != np.uint8 or pixels.shape[2] != 3)


def share(shape: tuple[int, ...]) -> float:
    """The share of the pixels at which a block is taken."""
    return min(_VALUES / 4 / math.prod(shape), 1 / 4)


def sample(image: Image, share: float, seed: int) -> Image:
    """Stack blocks of 2 x 2 pixels, since the estimate tells noise from edges by neighbours.

    A left-out row under each block keeps it from being a neighbour of the next.
    """
    height, width = image.shape
    present = None if image.mask is None else np.flatnonzero(image.mask)
    total = height * width if present is None else len(present)
    count = min(max(round(total * share), _LEAST_BLOCKS), total)
    chosen = np.random.default_rng(seed).integers(max(total, 1), size=count)
    ys, xs = np.divmod(chosen if present is None else present[chosen], width)
    rows = np.minimum(ys[:, None, None] + [[0], [1], [1]], height - 1)
    columns = np.minimum(xs[:, None, None] + [0, 1], width - 1)
    mask = np.ones((count, 3, 2), bool) if image.mask is None else image.mask[rows, columns]
    mask[:, 2] = False
    pixels = image.pixels[rows, columns]
    return Image(pixels.reshape(-1, 2, pixels.shape[-1]), mask.reshape(-1, 2))


def estimate(samples: Sequence[Image]) -> Scaling | None:
    pixels = np.concatenate([each.pixels for each in samples])
    mask = np.concatenate([each.mask for each in samples if each.mask is not None])
    return read_image(pixels, mask, channel_axis=-1).scaling() if pixels.size else None
