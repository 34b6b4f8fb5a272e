"""The superpixels of one stroke: filled in a labels layer, and grown through the hierarchy."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Labels
from numpy.typing import NDArray

from bass_rs.napari._cut import MOST_LAZY_PIXELS
from bass_rs.napari._superpixels import Superpixels

Positions = tuple[NDArray[np.intp], ...]

# Merges that add less than this share of the area go into one step with the next.
_LEAST_GROWTH = 0.1


@dataclass(frozen=True)
class _Fill:
    superpixels: NDArray[np.intp]
    indices: Positions
    covered: NDArray[Any]


class Selection:
    """Writes `label` into `layer`, through napari's history. If `over` is given, only over that."""

    def __init__(self, source: Superpixels, layer: Labels, label: int, over: int | None) -> None:
        self.source, self._layer, self._label, self._over = source, layer, label, over
        self._steps, self._starts = source.grid.onto(layer)
        self._chosen = np.zeros(source.count + 1, bool)
        self._seeds: list[tuple[int, ...]] = []
        self._growth: list[_Fill] = []

    @property
    def depth(self) -> int:
        """How often it has grown."""
        return len(self._growth)

    def add(self, pixels: NDArray[np.intp]) -> None:
        """Fill the superpixels at some pixels of the grid."""
        labels, firsts = np.unique(self.source.labels[tuple(pixels.T)], return_index=True)
        new = (labels > 0) & ~self._chosen[labels]
        for label, seed in zip(labels[new], pixels[firsts[new]], strict=True):
            self._fill(np.array([label], np.intp))
            self._seeds.append(tuple(seed[list(self.source.grid.axes)].tolist()))

    def grow(self) -> bool:
        """Add the next merges above the stroke. Return whether any was left."""
        tree, areas = self.source.tree, self.source.graph.areas
        labels = self.source.labels.reshape(self.source.grid.lengths)
        regions = {region.node: region for seed in self._seeds for region in tree.enclosing(seed)}
        grown, enough = self._chosen.copy(), (1 + _LEAST_GROWTH) * areas[self._chosen[1:]].sum()
        for _, region in sorted(regions.items()):
            box = tuple(map(slice, region.box[: labels.ndim], region.box[labels.ndim :]))
            grown[labels[box][region.mask(crop=True)]] = True
            if areas[grown[1:]].sum() >= enough:
                break
        new = np.flatnonzero(grown & ~self._chosen)
        if len(new):
            self._growth.append(self._fill(new))
        return bool(len(new))

    def shrink(self) -> None:
        """Take back the last growth, and restore what it covered."""
        fill = self._growth.pop()
        self._chosen[fill.superpixels] = False
        ours = np.asarray(self._layer.data[fill.indices]) == self._label
        self._write(tuple(axis[ours] for axis in fill.indices), fill.covered[ours])

    def _fill(self, superpixels: NDArray[np.intp]) -> _Fill:
        box, inside = self._in_layer(superpixels)
        values = np.asarray(self._layer.data[box])
        inside &= values != self._label
        if self._over is not None:
            inside &= values == self._over
        indices = tuple(at + span.start for at, span in zip(inside.nonzero(), box, strict=True))
        fill = _Fill(superpixels, indices, values[inside])
        self._write(indices, self._label)
        self._chosen[superpixels] = True
        return fill

    def _write(self, indices: Positions, values: int | NDArray[Any]) -> None:
        if len(indices[0]):
            self._layer.data_setitem(indices, values)

    def _in_layer(
        self, superpixels: NDArray[np.intp]
    ) -> tuple[tuple[slice, ...], NDArray[np.bool_]]:
        """A box of the layer, and which of its pixels have their centres in the superpixels."""
        grid, layer, spans = self.source.grid, self._layer, self.source.box(superpixels)
        extra = len(grid.shape) - layer.ndim
        box, nearest = [], [np.zeros(1, np.intp)] * extra
        for axis, span in enumerate(spans[extra:]):
            step, start = self._steps[axis], self._starts[axis]
            ends = np.ceil(start + step * np.array([span.start - 0.5, span.stop - 0.5]) - 1e-6)
            if axis + extra not in grid.axes:
                ends = np.floor(start + 0.5) + np.arange(2)
            first, stop = np.clip(ends, 0, layer.data.shape[axis]).astype(int).tolist()
            places = np.floor((np.arange(first, stop) - start) / step + 0.5 + 1e-6)
            box.append(slice(first, stop))
            nearest.append(np.clip(places, span.start, span.stop - 1).astype(np.intp) - span.start)
        shape = tuple(map(len, nearest[extra:]))
        if math.prod(shape) > max(MOST_LAZY_PIXELS, self.source.labels.size):
            raise ValueError(f"that would fill {math.prod(shape):,} pixels at once; zoom in")
        wanted = np.zeros(len(self._chosen), bool)
        wanted[superpixels] = True
        return tuple(box), wanted[self.source.labels[spans]][np.ix_(*nearest)].reshape(shape)
