"""The superpixels of one stroke: filled in a labels layer, and grown through the hierarchy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Labels
from numpy.typing import NDArray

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
        spans = self.source.box(superpixels)
        box, shape, nearest = self.source.grid.in_layer(self._layer, spans)
        wanted = np.zeros(len(self._chosen), bool)
        wanted[superpixels] = True
        return box, wanted[self.source.labels[spans]][nearest].reshape(shape)
