"""The result of a request, and what is derived from it. Any thread may use it."""

from dataclasses import replace
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import bass_rs
from bass_rs import _core
from bass_rs._propagate import Classes, prepare, read_marks
from bass_rs.napari._request import LayerRequest

if TYPE_CHECKING:
    import pandas


class Superpixels:
    """`labels` has the shape of the request's grid. They start at 1, and 0 is left out."""

    def __init__(self, request: LayerRequest) -> None:
        self.request, self.grid = request, request.grid
        arrays = {name: given.read() for name, given in request.inputs.items()}
        self._found = bass_rs.segment(**arrays, **request.options)
        self._image, self._edges = arrays["image"], arrays.get("edges")
        self.labels = self._found.reshape(self.grid.shape)
        self.count = int(self.labels.max())
        if not self.count:
            cause = "masked, transparent or missing" if "mask" in arrays else "NaN or missing"
            raise ValueError(f"there is nothing to segment: every pixel is {cause}")

    @cached_property
    def graph(self) -> bass_rs.RegionGraph:
        """In pixels."""
        axis = self.request.options["channel_axis"]
        return bass_rs.region_graph(self._found, self._image, background=0, channel_axis=axis)

    @cached_property
    def tree(self) -> bass_rs.Hierarchy:
        return bass_rs.hierarchy(
            self._image,
            self._found,
            connected=True,
            edges=self._edges,
            spacing=self.request.options.get("spacing"),
            background=0,
            channel_axis=self.request.options["channel_axis"],
        )

    @cached_property
    def _canvas(self) -> _core.Canvas:
        options = self.request.options
        return prepare(
            self._image,
            self._found.shape,
            self._found,
            edges=self._edges,
            spacing=options.get("spacing"),
            background=0,
            channel_axis=options["channel_axis"],
        )

    def propagate(self, marks: Classes) -> Classes:
        """The classes on the grid, from marks without its flat axes. Without strokes, all are 0."""
        canvas = self._canvas  # The first stroke then waits less.
        if not np.any(marks, where=self._found > 0):
            return np.zeros(self.grid.shape, marks.dtype)
        return canvas.fill(read_marks(marks), False, None)[0].reshape(self.grid.shape)

    def features(self) -> "pandas.DataFrame":
        """napari takes row n for label n, so row 0 stands for no superpixel, and is empty."""
        names = {
            f"{statistic}_{band}": f"{statistic} {name}"
            for band, name in enumerate(self.request.band_names)
            for statistic in ("mean", "std")
        }
        axes, to_world, pixel = list(self.grid.axes), self.grid.to_world, prod(self.grid.spacing)
        in_world = replace(
            self.graph,
            areas=self.graph.areas if pixel == 1 else self.graph.areas.astype(float) * pixel,
            centroids=self.graph.centroids @ to_world[np.ix_(axes, axes)].T + to_world[axes, -1],
        )
        table = in_world.to_pandas().rename(columns=names)
        whole = table.select_dtypes("integer").dtypes.to_dict()
        zeros = dict.fromkeys(["area", *whole], 0)
        return table.reindex(range(self.count + 1)).fillna(zeros).astype(whole)

    def box(self, labels: NDArray[np.intp]) -> tuple[slice, ...]:
        """The part of the grid that holds these superpixels."""
        starts, stops = np.hsplit(self.graph.boxes[labels - 1], 2)
        spans = dict(zip(self.grid.axes, map(slice, starts.min(0), stops.max(0)), strict=True))
        return tuple(spans.get(axis, slice(0, 1)) for axis in range(len(self.grid.shape)))

    def brightness(self, pixels: NDArray[np.intp]) -> NDArray[Any]:
        """The first layer's values at some pixels of the grid, summed over its colours."""
        image = self._image[0] if isinstance(self._image, list) else self._image
        values = np.ma.masked_invalid(image[tuple(pixels.T[list(self.grid.axes)])].astype(float))
        return np.asarray(values.reshape(len(pixels), -1).sum(axis=1).filled(-np.inf))
