"""A user's own map of borders."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs._inputs.images import name_sides, read_image
from bass_rs._inputs.label_maps import contiguous


def read_edges(edges: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Masked entries become NaN. The core checks the values, at the pixels that count."""
    try:
        given = read_image(edges, channel_axis=None, find_nan=False)
    except (TypeError, ValueError) as error:
        raise type(error)(f"edges must be a grey image of shape {shape}: {error}") from None
    if given.shape != shape:
        raise ValueError(f"edges must have the {name_sides(shape)} {shape}, got {given.shape}")
    with np.errstate(all="ignore"):
        strengths = contiguous(given.pixels[..., 0], np.float32)
    return strengths if given.mask is None else np.where(given.mask, strengths, np.float32("nan"))
