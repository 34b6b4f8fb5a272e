"""The results that have a row for each region: the table and the polygons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bass_rs import _core
from bass_rs._graph import moments
from bass_rs._input import read_image
from bass_rs._label_maps import LabelMap, read_labels
from bass_rs.cli._grid import Grid
from bass_rs.cli._picture import Picture
from bass_rs.cli._results import TABLE
from bass_rs.cli._write import POLYGONS, Format, write_polygons, write_table
from bass_rs.geo import _table
from bass_rs.geo._place import Place


@dataclass(frozen=True)
class Regions:
    """How to describe the regions of one picture. Without a `form` there are no polygons.

    An image lies at `place`, and a volume on `grid`. `corner` is where the labels start in it.
    """

    place: Place
    grid: Grid
    spacing: tuple[float, ...]
    band_names: Sequence[str | None]
    form: Format | None
    nodata: int
    corner: tuple[int, ...]

    @classmethod
    def of(cls, picture: Picture, form: Format, nodata: int) -> "Regions":
        place, axes = picture.locate(), len(picture.shape)
        if form in POLYGONS:
            place.require_transform()
        spacing, polygons = picture.spacing or (1.0,) * axes, form if form in POLYGONS else None
        return cls(place, picture.grid, spacing, picture.band_names, polygons, nodata, (0,) * axes)

    def of_tile(self, corner: tuple[int, ...]) -> "Regions":
        return replace(self, corner=corner)

    def describe(self, labels: NDArray[Any], pixels: Any, threads: int | None) -> _table.Columns:
        regions = read_labels(labels, background=self.nodata, threads=threads)
        if labels.ndim == 3:
            return self._describe_volume(regions, pixels, threads)
        place = replace(self.place, corner=(self.corner[0], self.corner[1]))
        columns = _table.measure(regions, place, self.band_names, pixels, threads=threads)
        if self.form:
            from bass_rs.geo._outlines import trace

            columns["geometry"] = trace(regions, place)
        return columns

    def _describe_volume(
        self, regions: LabelMap, pixels: Any, threads: int | None
    ) -> _table.Columns:
        voxels, centroids, _ = _core.region_shapes(regions.dense, len(regions.ids), threads)
        z, y, x = self.grid.positions(centroids + self.corner, self.spacing).T
        volume = voxels * math.prod(self.spacing)
        columns: _table.Columns = {"label": regions.ids, "voxels": voxels, "volume": volume}
        columns |= {"x": x, "y": y, "z": z}
        _, means, stds = moments(regions, read_image(pixels, None, -1, threads), threads)
        names = _table._distinct(self.band_names, means.shape[1])
        for kind, values in (("mean", means), ("std", stds)):
            columns.update(zip((f"{kind}_{name}" for name in names), values.T, strict=True))
        return columns

    def write(self, columns: _table.Columns, targets: Sequence[Path]) -> None:
        if self.form:
            write_polygons(targets[0], columns, self.form, self.place)
        if targets[-1].name.endswith(TABLE):
            write_table(targets[-1], columns)
