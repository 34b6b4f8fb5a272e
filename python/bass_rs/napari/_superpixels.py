"""The result of a request, and what is derived from it. Any thread may use it."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import bass_rs
from bass_rs.napari._request import Request

if TYPE_CHECKING:
    import pandas


class Superpixels:
    """`labels` has the shape of the request's grid. They start at 1, and 0 is left out."""

    def __init__(self, request: Request) -> None:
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
        return bass_rs.region_graph(self._found, self._image, **self._shared_options())

    @cached_property
    def tree(self) -> bass_rs.Hierarchy:
        return bass_rs.hierarchy(
            self._image, self._found, connected=True, edges=self._edges, **self._shared_options()
        )

    def features(self) -> "pandas.DataFrame":
        """napari takes row n for label n, so row 0 stands for no superpixel, and is empty."""
        names = {
            f"{statistic}_{band}": f"{statistic} {name}"
            for band, name in enumerate(self.request.band_names)
            for statistic in ("mean", "std")
        }
        table = self.graph.to_pandas().rename(columns=names)
        whole = table.select_dtypes("integer").dtypes.to_dict()
        return table.reindex(range(self.count + 1)).fillna(dict.fromkeys(whole, 0)).astype(whole)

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

    def _shared_options(self) -> dict[str, Any]:
        options = self.request.options
        shared = {name: options[name] for name in ("channel_axis", "spacing") if name in options}
        return shared | {"background": 0}
