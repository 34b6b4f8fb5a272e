"""Which pixels of the grid the mouse points at."""

from typing import Any

import numpy as np
from napari.components import Dims
from napari.layers import Labels
from numpy.typing import NDArray

from bass_rs.napari._grid import Floats, LayerGrid
from bass_rs.napari._superpixels import Superpixels


def pointed_at(
    source: Superpixels, layer: Labels, event: Any, dims: Dims, last: Floats | None
) -> NDArray[np.intp]:
    """The pixels that the mouse has passed since it was at `last`, one a row."""
    here = source.grid.position(event.position, dims)
    if last is not None and np.array_equal(here, last):
        return np.empty((0, len(here)), np.intp)
    if len(event.dims_displayed) == 3:
        return _on_ray(source, layer, event, dims)
    return _on_line(source.grid, here if last is None else last, here)


def _on_line(grid: LayerGrid, start: Floats, end: Floats) -> NDArray[np.intp]:
    """The pixels between two positions, since a quick drag skips many."""
    return grid.pixels(np.linspace(start, end, 2 * int(abs(end - start).max()) + 2))


def _on_ray(source: Superpixels, layer: Labels, event: Any, dims: Dims) -> NDArray[np.intp]:
    """The voxel that a 3-D view shows: the first painted one, or else the brightest."""
    grid = source.grid
    position = grid.position(event.position, dims)
    direction = grid.position(np.add(event.position, event.view_direction), dims) - position
    direction /= np.linalg.norm(direction)
    middle = position + direction * (direction @ (np.divide(grid.shape, 2) - position))
    reach = direction * (np.linalg.norm(grid.shape) / 2 + 1)
    ray = _on_line(grid, middle - reach, middle + reach)
    pixels: NDArray[np.intp] = ray[source.labels[tuple(ray.T)] > 0]
    if not len(pixels):
        return pixels
    painted = painted_at(grid, layer, pixels) != layer.colormap.background_value
    seen = int(np.argmax(painted if painted.any() else source.brightness(pixels)))
    return pixels[seen : seen + 1]


def painted_at(grid: LayerGrid, layer: Labels, pixels: NDArray[np.intp]) -> NDArray[Any]:
    steps, starts = grid.onto(layer)
    places = np.floor(pixels[:, -layer.ndim :] * steps + starts + 0.5).astype(np.intp)
    return np.asarray(layer.data[tuple(np.clip(places, 0, np.subtract(layer.data.shape, 1)).T)])
