"""A layer's values on a grid: how to read them, and the Python that reads the same."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari.layers import Layer
from numpy.typing import NDArray

from bass_rs._inputs import declared
from bass_rs.napari._grid import MOST_LAZY_PIXELS, LayerGrid, is_lazy, levels


@dataclass(frozen=True)
class Resampling:
    """The nearest entries along an axis whose pixels are not a whole number of the grid's."""

    axis: int
    start: float
    step: float
    count: int

    def apply(self, values: NDArray[Any]) -> NDArray[Any]:
        places = (self.start + self.step * np.arange(self.count)).astype(int)
        return values.take(places, self.axis, mode="clip")

    def code(self) -> str:
        places = f"({self.start} + {self.step} * np.arange({self.count})).astype(int)"
        return f".take({places}, {self.axis}, mode='clip')"


@dataclass(frozen=True, eq=False)
class Cut:
    """It refers to the layer's array but not to the layer, so any thread may read it."""

    source: str
    data: Any
    key: tuple[int | slice, ...]
    resamplings: tuple[Resampling, ...]
    band_axis: int | None = None

    def bands(self, which: int | slice) -> "Cut":
        axis = -1 if isinstance(which, slice) else None
        return replace(self, key=(*self.key, which), band_axis=axis)

    def read(self) -> NDArray[Any]:
        part = self.data[self.key]
        part = part if self.resamplings else declared.load(part, self.band_axis)
        values: NDArray[Any] = np.asanyarray(part)
        for resampling in self.resamplings:
            values = resampling.apply(values)
        return values

    def code(self) -> str:
        key = [_index_code(*pair) for pair in zip(self.key, self.data.shape, strict=False)]
        code = self.source + (f"[{', '.join(key)}]" if set(key) != {":"} else "")
        if self.resamplings:
            code = f"np.asanyarray({code})"
        return code + "".join(resampling.code() for resampling in self.resamplings)


def cut(layer: Layer, grid: LayerGrid) -> Cut:
    """Take the nearest pixels, from the coarsest level that is as fine as the grid."""
    steps, starts = grid.onto(layer)
    extra = len(grid.shape) - layer.ndim
    axes = [axis - extra for axis in grid.axes]
    fine_enough = (layer.downsample_factors[:, axes] <= steps[axes] * 1.01).all(axis=1)
    level = int(np.flatnonzero(fine_enough).max(initial=0))
    factors, shape = layer.downsample_factors[level], layer.level_shapes[level].tolist()
    # From here on, the layer's pixel j reaches from j to j + 1.
    steps, starts = (steps / factors).round(9), ((starts + 0.5) / factors).round(6)
    ends = starts + steps * (np.array(grid.shape[extra:]) - 1)
    if (starts < -0.499).any() or (ends > np.add(shape, 0.499)).any():
        raise ValueError(
            f"{layer.name!r} does not cover the image: it has shape {tuple(shape)}, "
            f"scale {layer.scale.tolist()} and translation {layer.translate.tolist()}"
        )

    key: list[int | slice] = []
    resamplings = []
    for axis, length in enumerate(shape):
        first, last = np.clip([starts[axis], ends[axis]], 0, length - 1).astype(int).tolist()
        start, step, count = float(starts[axis]), float(steps[axis]), grid.shape[axis + extra]
        if axis not in axes:
            key.append(first)
        elif step.is_integer() and last - first == step * (count - 1):
            key.append(slice(first, last + 1, int(step)))
        else:
            key.append(slice(first, last + 1, 1))
            resamplings.append(Resampling(axes.index(axis), round(start - first, 6), step, count))

    pixels = math.prod(len(range(k.start, k.stop, k.step)) for k in key if isinstance(k, slice))
    if is_lazy(layer) and pixels > MOST_LAZY_PIXELS:
        raise ValueError(
            f"{pixels:,} pixels of {layer.name!r} are in view, and at most {MOST_LAZY_PIXELS:,} "
            f"are loaded; zoom in{', or untick 3-D' if len(axes) == 3 else ''}"
        )
    source = f"viewer.layers[{layer.name!r}].data" + (f"[{level}]" if layer.multiscale else "")
    return Cut(source, levels(layer)[level], tuple(key), tuple(resamplings))


def _index_code(index: int | slice, length: int) -> str:
    if isinstance(index, int):
        return str(index)
    span = f"{index.start or ''}:{index.stop if index.stop < length else ''}"
    return span if index.step in (None, 1) else f"{span}:{index.step}"
