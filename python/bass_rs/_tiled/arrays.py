"""The arrays that are read tile by tile."""

from collections.abc import Callable
from typing import Any, NamedTuple

from bass_rs._inputs.images import Image, Weights, read_image


class Arrays(NamedTuple):
    """Whole lazy arrays, or one box of each. Only `pixels` has an axis of bands, which is last."""

    pixels: Any
    mask: Any = None
    edges: Any = None
    within: Any = None

    def map(self, function: Callable[[Any], Any]) -> "Arrays":
        return Arrays(*(None if array is None else function(array) for array in self))

    def image(self, weights: Weights = None) -> Image:
        return read_image(self.pixels, self.mask, channel_axis=-1, weights=weights)
