"""From the user's choices to a call of `segment`, and to the Python that repeats it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.components import Dims
from napari.layers import Image, Layer

from bass_rs import _core
from bass_rs.napari._cut import Cut, cut
from bass_rs.napari._grid import LayerGrid, grid_in_view, is_lazy


@dataclass(frozen=True)
class Choices:
    """`size` is a superpixel's mean width, in pixels along the finest axis."""

    image: Image | None
    channels: Sequence[Image] = ()
    mask: Layer | None = None
    edges: Image | None = None
    within: Layer | None = None
    volume: bool = False
    size: float = 16
    regularity: float = 1.0


@dataclass(frozen=True)
class Argument:
    """An array for `segment`: `combine` makes it of the cuts, and `template` writes the same."""

    cuts: Sequence[Cut]
    template: str = "{}"
    combine: Callable[..., Any] = lambda values: values

    def read(self) -> Any:
        return self.combine(*(part.read() for part in self.cuts))

    def code(self) -> str:
        return self.template.format(", ".join(part.code() for part in self.cuts))


@dataclass(frozen=True, eq=False)
class LayerRequest:
    """All arguments of `segment`, with the arrays still unread."""

    grid: LayerGrid
    inputs: dict[str, Argument]
    options: dict[str, Any]
    band_names: list[str]

    def code(self) -> str:
        lines = [f"{name} = {given.code()}" for name, given in self.inputs.items()]
        arguments = [f"{name}={name}" for name in self.inputs if name != "image"]
        arguments += [f"{name}={value!r}" for name, value in self.options.items()]
        call = "".join(f"    {argument},\n" for argument in ["image", *arguments])
        body = "\n".join([*lines, f"labels = bass_rs.segment(\n{call})\n"])
        return ("import numpy as np\n" if "np." in body else "") + f"import bass_rs\n\n{body}"

    def repeats(self, other: "LayerRequest") -> bool:
        return self._identity() == other._identity()

    def _identity(self) -> object:
        arrays = [id(part.data) for given in self.inputs.values() for part in given.cuts]
        return self.code(), arrays, self.grid.to_world.tolist()


def read_choices(choices: Choices, dims: Dims) -> LayerRequest:
    image = choices.image
    if image is None:
        raise ValueError("there is no image layer to segment; open an image first")
    grid = grid_in_view(image, dims, choices.volume)
    bands, channel_axis, band_names = _bands([image, *choices.channels], grid)
    inputs = {"image": bands}
    masks = [cut(image, grid).bands(3)] if image.rgb and image.data.shape[-1] == 4 else []
    if masks and choices.mask is None:
        inputs["mask"] = Argument(masks, "{} > 0", lambda alpha: alpha > 0)
    elif masks:
        masks.append(_grey("mask", choices.mask, grid))
        inputs["mask"] = Argument(masks, "np.logical_and({})", np.logical_and)
    elif choices.mask is not None:
        # A copy, since the user may paint in the layer meanwhile.
        inputs["mask"] = Argument([_grey("mask", choices.mask, grid)], combine=_copy)
    if choices.edges is not None:
        limits = tuple(map(float, choices.edges.contrast_limits))
        inputs["edges"] = Argument(
            [_grey("edges", choices.edges, grid)],
            f"np.interp({{}}, {limits}, (0, 1))",
            lambda values: np.interp(values, limits, (0, 1)),
        )
    if choices.within is not None:
        inputs["within"] = Argument([_grey("within", choices.within, grid)], combine=_copy)

    options: dict[str, Any] = {"area": _area(choices.size, grid), "regularity": choices.regularity}
    if len(set(grid.spacing)) > 1:
        options["spacing"] = grid.spacing
    options |= {"channel_axis": channel_axis, "start_label": 1}
    return LayerRequest(grid, inputs, options, band_names)


def usual_size(image: Image, dims: Dims, volume: bool, predicting: bool) -> float:
    """The size that `propagate` takes, or else that for about 1,000 superpixels, unless their
    borders would bury the image."""
    if is_lazy(image):
        return 10 if predicting else 24
    grid = grid_in_view(image, dims, volume)
    pixels, axes = math.prod(grid.lengths), len(grid.axes)
    area = _core.Canvas.usual_area(pixels, axes == 3) if predicting else pixels / 1000
    size = math.pow(area * math.prod(grid.spacing), 1 / axes) / min(grid.spacing)
    return size if predicting else max(size, 10)


def _area(size: float, grid: LayerGrid) -> int:
    widths = size * min(grid.spacing) / np.array(grid.spacing)
    return round(float(np.clip(widths, 1, grid.lengths).prod()))


def _bands(layers: list[Image], grid: LayerGrid) -> tuple[Argument, int | None, list[str]]:
    """Return the image, its channel axis and a name for each band."""
    first, colours = layers[0], ["red", "green", "blue"]
    if len(layers) == 1 and first.rgb:
        return Argument([cut(first, grid).bands(slice(3))]), -1, colours
    if len(layers) == 1:
        return Argument([cut(first, grid)]), None, [first.name]
    cuts, names = [], []
    for layer in layers:
        whole = cut(layer, grid)
        cuts += [whole.bands(band) for band in range(3)] if layer.rgb else [whole]
        names += [f"{layer.name} {colour}" for colour in colours] if layer.rgb else [layer.name]
    return Argument(cuts, "[{}]", lambda *bands: list(bands)), 0, names


def _grey(role: str, layer: Layer, grid: LayerGrid) -> Cut:
    if isinstance(layer, Image) and layer.rgb:
        raise ValueError(f"{role} needs one value a pixel, but {layer.name!r} is in colour")
    return cut(layer, grid)


def _copy(values: Any) -> Any:
    return values.copy()
