"""What counts as an image, a mask and a label map: the one way in for every function."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core

ChannelAxis = int | Literal["auto"] | None
Labels = NDArray[np.int32]


@dataclass(frozen=True)
class Image:
    """Pixels as (height, width, bands) in their own units, and where there is data."""

    pixels: NDArray[Any]
    mask: NDArray[np.bool_] | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    def features(self, threads: int | None) -> _core.Features:
        return _core.features(self.pixels, self.mask, threads)


def read_image(
    image: ArrayLike, mask: ArrayLike | None = None, channel_axis: ChannelAxis = "auto"
) -> Image:
    pixels = np.atleast_3d(image)
    pixels = np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))
    return Image(pixels, None if mask is None else np.ascontiguousarray(mask, bool))
