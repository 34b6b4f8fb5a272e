"""Which pixels of an image layer are segmented, and where they lie in the world."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.components import Dims
from napari.layers import Image, Layer
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# A labels layer is drawn whole, so a new one takes the finest level with planes up to this size.
_LARGEST_PLANE = 8192**2
# One slip of the zoom must not load a whole slide.
MOST_LAZY_PIXELS = 2**27


@dataclass(frozen=True, eq=False)
class LayerGrid:
    """A box of pixels with as many axes as its image layer. Those not in `axes` have length 1.

    `to_world` is a homogeneous matrix in the image's own units, and `placement` holds the
    arguments that put a new layer on these pixels.
    """

    shape: tuple[int, ...]
    axes: tuple[int, ...]
    to_world: Floats
    placement: dict[str, Any]

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.axes)

    @property
    def spacing(self) -> tuple[float, ...]:
        """A pixel's length along each of `axes`, in the unit of the last."""
        sides = np.linalg.norm(self.to_world[:-1, self.axes], axis=0)
        units = [self.placement["units"][axis] for axis in self.axes]
        sides *= _factors(units, [units[-1]] * len(units))
        return tuple(float(f"{side:.6g}") for side in sides)

    def position(self, world: ArrayLike, dims: Dims) -> Floats:
        """Where in the box a point of the viewer lies."""
        point = np.append(_in_units(self.placement["units"], world, dims), 1)
        return np.asarray(np.linalg.solve(self.to_world, point)[:-1], float)

    def pixels(self, positions: Floats) -> NDArray[np.intp]:
        """The pixels at some positions, one a row, without those outside the box."""
        found = np.rint(positions).astype(np.intp)
        return found[((found >= 0) & (found < self.shape)).all(axis=1)]

    def onto(self, layer: Layer) -> tuple[Floats, Floats]:
        """Pixel i lies at ``steps * i + starts`` in the layer's data. Their last axes match."""
        extra = len(self.shape) - layer.ndim
        if not 0 <= extra <= self.axes[0]:
            advice = "; untick 3-D to work on one plane" if extra > 0 else ""
            raise ValueError(
                f"{layer.name!r} has {layer.ndim} axes, but the image has {len(self.shape)}{advice}"
            )
        factors = np.append(_factors(self.placement["units"][extra:], layer.units), 1)
        to_world = factors[:, None] * self.to_world[extra:, extra:]
        matrix = np.linalg.solve(_to_world(layer), to_world)[:-1].astype(float)
        steps = matrix.diagonal()
        drift = (matrix[:, :-1] - np.diag(steps)) * self.shape[extra:]
        if steps.min() <= 0 or abs(drift).max() > 0.1:
            raise ValueError(f"{layer.name!r} is rotated, sheared or mirrored against the image")
        return steps, matrix[:, -1]

    def in_layer(
        self, layer: Layer, spans: Sequence[slice]
    ) -> tuple[tuple[slice, ...], tuple[int, ...], tuple[NDArray[np.intp], ...]]:
        """The box of a layer's pixels whose centres lie in a part of the grid, and its shape. The
        third result picks, from an array of that part, the nearest value for each of them."""
        (steps, starts), extra = self.onto(layer), len(self.shape) - layer.ndim
        box, nearest = [], [np.zeros(1, np.intp)] * extra
        for axis, span in enumerate(spans[extra:]):
            step, start = steps[axis], starts[axis]
            ends = np.ceil(start + step * np.array([span.start - 0.5, span.stop - 0.5]) - 1e-6)
            if axis + extra not in self.axes:
                ends = np.floor(start + 0.5) + np.arange(2)
            first, stop = np.clip(ends, 0, layer.data.shape[axis]).astype(int).tolist()
            places = np.floor((np.arange(first, stop) - start) / step + 0.5 + 1e-6)
            box.append(slice(first, stop))
            nearest.append(np.clip(places, span.start, span.stop - 1).astype(np.intp) - span.start)
        shape = tuple(map(len, nearest[extra:]))
        if math.prod(shape) > max(MOST_LAZY_PIXELS, math.prod(self.shape)):
            raise ValueError(f"that would fill {math.prod(shape):,} pixels at once; zoom in")
        return tuple(box), shape, np.ix_(*nearest)


def place(layer: Layer, grid: LayerGrid) -> None:
    """Move a layer onto a grid. Each change causes a redraw, so only what differs is set."""
    for name, value in grid.placement.items():
        now = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        if not np.array_equal(now, value):
            setattr(layer, name, value)


def levels(layer: Layer) -> list[Any]:
    return list(layer.data) if layer.multiscale else [layer.data]


def is_lazy(layer: Layer) -> bool:
    return not isinstance(layer.data, np.ndarray)


def grid_in_view(image: Image, dims: Dims, volume: bool) -> LayerGrid:
    """The plane or volume that the viewer shows: of a lazy layer, only the visible area."""
    extra = dims.ndim - image.ndim
    order = [axis - extra for axis in dims.order if axis >= extra]
    axes = sorted(order[-3:] if volume else order[-2:])
    level = image.data_level
    starts, stops = np.zeros(image.ndim, int), np.array(image.level_shapes[level])
    if is_lazy(image) and dims.ndisplay == 2:
        shown = order[-2:]
        starts[shown] = image.corner_pixels[0, shown]
        stops[shown] = np.minimum(stops[shown], image.corner_pixels[1, shown] + 1)
    steps = np.array(image.downsample_factors[level], float)
    origin = (starts + 0.5) * steps - 0.5
    point = image.world_to_data(_in_units(image.units, dims.point, dims))
    point = np.clip(np.round(point), 0, image.level_shapes[0] - 1)
    for axis in set(order) - set(axes):
        starts[axis], stops[axis], steps[axis], origin[axis] = 0, 1, 1, point[axis]
    return _grid(image, stops - starts, axes, steps, origin)


def grid_for_painting(image: Image) -> LayerGrid:
    """All of the image, for a new labels layer."""
    shapes = image.level_shapes
    fitting = (n for n, shape in enumerate(shapes) if math.prod(shape[-2:]) <= _LARGEST_PLANE)
    level = next(fitting, len(shapes) - 1)
    steps = image.downsample_factors[level]
    return _grid(image, shapes[level], list(range(image.ndim)), steps, (steps - 1) / 2)


def _grid(
    image: Image, shape: NDArray[Any], axes: list[int], steps: Floats, origin: Floats
) -> LayerGrid:
    to_image = np.diag(np.append(steps, 1.0))
    to_image[:-1, -1] = origin
    placement = {
        "scale": image.scale * steps,
        "translate": image.affine.inverse(image.data_to_world(origin)),
        "rotate": image.rotate,
        "shear": image.shear,
        "affine": image.affine.affine_matrix,
        "units": image.units,
        "axis_labels": image.axis_labels,
    }
    return LayerGrid(tuple(shape.tolist()), tuple(axes), _to_world(image) @ to_image, placement)


def _in_units(units: Sequence[Any], point: ArrayLike, dims: Dims) -> Floats:
    """The viewer chooses its units from all the layers. Older versions of napari have none."""
    shown = getattr(dims, "units", None) or units
    factors = _factors(shown[-len(units) :], units)
    return np.asarray(np.asarray(point, float)[-len(units) :] * factors)


def _factors(units: Sequence[Any], wanted: Sequence[Any]) -> Floats:
    """What converts each unit to the wanted one; 1 if they cannot be compared."""
    pairs = zip(units, wanted, strict=True)
    return np.array([(1.0 * a).m_as(b) if a.is_compatible_with(b) else 1.0 for a, b in pairs])


def _to_world(layer: Layer) -> Floats:
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1, -1] = layer.data_to_world(np.zeros(layer.ndim))
    for axis, unit in enumerate(np.eye(layer.ndim)):
        matrix[:-1, axis] = layer.data_to_world(unit) - matrix[:-1, -1]
    return matrix
