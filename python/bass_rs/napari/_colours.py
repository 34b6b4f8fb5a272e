"""Colours for borders and for classes that stand out from the image, as it is shown."""

import colorsys
from collections.abc import Sequence

import numpy as np
from napari.layers import Image
from napari.utils import CyclicLabelColormap
from numpy.typing import NDArray

# On a tie, the earlier one wins. napari would take pure black for no colour at all.
_CHOICES = np.array(
    [(1, 1, 0), (0, 1, 1), (0, 0, 0.7), (0, 0.9, 0), (1, 0, 1), (1, 0, 0), (0, 0, 0.01)]
)
# Luma, and two differences of colour. They count less, as the eye hardly sees them in a thin line.
_OPPONENTS = np.array([(0.3, 0.59, 0.11), (0.25, -0.21, -0.04), (-0.06, -0.12, 0.18)])


def class_colours() -> CyclicLabelColormap:
    """Vivid, and each far in hue from the last. napari's own begin with a dull brown."""
    hues = (0.57 + 0.382 * np.arange(49)) % 1
    colours = [(*colorsys.hsv_to_rgb(hue, 1, 1), 1) for hue in hues]
    return CyclicLabelColormap(colors=np.array([(0, 0, 0, 0), *colours]), background_value=0)


def border_colour(layers: Sequence[Image]) -> tuple[float, ...]:
    """The colour that is lost on the least of the layers, which are blended by adding."""
    shown = np.minimum(sum(layer.thumbnail[..., :3] / 255 for layer in layers), 1)
    steps = (_without_margins(shown).reshape(-1, 1, 3) - _CHOICES) @ _OPPONENTS.T
    losses = np.exp(-8 * np.linalg.norm(steps, axis=-1)).sum(axis=0)
    return tuple(_CHOICES[losses.argmin()].tolist())


def _without_margins(thumbnail: NDArray[np.float64]) -> NDArray[np.float64]:
    """napari pads a thumbnail with black on two sides."""
    rows, columns = (thumbnail.any(axis=(axis, 2)) for axis in (1, 0))
    return thumbnail[rows] if columns.all() else thumbnail[:, columns] if rows.all() else thumbnail
