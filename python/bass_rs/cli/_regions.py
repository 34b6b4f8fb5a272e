"""The results that have a row for each region: the table and the polygons."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bass_rs._blocks import Block
from bass_rs._inputs.images import read_image
from bass_rs._inputs.label_maps import read_labels
from bass_rs._measure import Group
from bass_rs._scenes import Scene
from bass_rs.cli import _polygons
from bass_rs.cli._grid import Grid, Kind
from bass_rs.cli._outputs import POLYGONS, TABLE, Format
from bass_rs.cli._picture import Picture, Report
from bass_rs.cli._write import write_table
from bass_rs.geo import _table
from bass_rs.geo._place import Place
from bass_rs.geo._table import Band, Columns

_BATCH = 2**14
_FROM_MICROSCOPES = (Kind.slide, Kind.ome_tiff, Kind.ome_zarr, Kind.imagej)

Outlines = Callable[[NDArray[Any]], NDArray[Any]]
"""Turns some entries of the column `geometry` into Shapely's geometries."""


@dataclass(frozen=True)
class Regions:
    """How to describe the regions of one picture. Without a `form` there are no polygons.

    An image lies at `place`, and a volume on `grid`. `corner` is where the labels start in it.
    """

    place: Place
    grid: Grid
    spacing: tuple[float, ...]
    bands: Sequence[Band]
    form: Format | None
    note: str
    nodata: int
    corner: tuple[int, ...]

    @classmethod
    def of(cls, picture: Picture, form: Format, nodata: int) -> "Regions":
        place, axes = picture.locate(), len(picture.shape)
        if form in POLYGONS:
            place.require_transform()
        if form is Format.geojson:
            _polygons.require_longitudes(place, picture.shape)
        spacing, polygons = picture.spacing or (1.0,) * axes, form if form in POLYGONS else None
        note = _polygons.note(picture)
        return cls(place, picture.grid, spacing, picture.bands, polygons, note, nodata, (0,) * axes)

    def of_tile(self, corner: tuple[int, ...]) -> "Regions":
        return replace(self, corner=corner)

    def block(self, labels: NDArray[Any], pixels: Any, threads: int | None) -> Block:
        regions = read_labels(labels, background=self.nodata, threads=threads)
        return Block.whole(regions, read_image(pixels, None, -1, find_nan=False), threads=threads)

    def describe(self, block: Block) -> Columns:
        """The columns that every table has, and the outlines."""
        if len(block.shape) == 3:
            return self._describe_volume(block)
        place = replace(self.place, corner=(self.corner[0], self.corner[1]))
        columns = _table.describe(block, place, self.bands)
        if self.form:
            from bass_rs.geo._outlines import trace

            columns["geometry"] = trace(block.regions, place)
        return columns

    def _describe_volume(self, block: Block) -> Columns:
        voxels, centroids, _ = block.places()
        z, y, x = self.grid.positions(centroids + self.corner, self.spacing).T
        volume = voxels * self.grid.voxel_volume(self.spacing)
        columns: Columns = {"label": block.regions.ids, "voxels": voxels, "volume": volume}
        return columns | {"x": x, "y": y, "z": z} | _table.statistics(block, self.bands)

    def measure(self, scene: Scene, groups: Sequence[Group]) -> Columns:
        """The further columns of --measure, in the units of `area` or `volume`."""
        lengths = self.spacing if len(scene.shape) == 3 else self.place.sides(scene.shape)
        return _table.measures(scene, groups, lengths, self.bands)

    def write(
        self,
        columns: Columns,
        targets: Sequence[Path],
        outlines: Outlines | None = None,
        report: Report = lambda share: None,
    ) -> None:
        """Without `outlines`, the columns hold all the geometries, which are then one batch."""
        if self.form:
            batches = _batches(columns, outlines, report) if outlines else iter([columns])
            if self.form is Format.gpkg:
                _polygons.write_geopackage(targets[0], batches, self.place, self.note)
            else:
                if self.grid.kind in _FROM_MICROSCOPES and self.place == Place():
                    batches = (_polygons.for_qupath(batch, self.grid) for batch in batches)
                _polygons.write_geojson(targets[0], batches, self.place, self.note)
        if targets[-1].name.endswith(TABLE):
            write_table(targets[-1], columns)


def _batches(columns: Columns, outlines: Outlines, report: Report) -> Iterator[Columns]:
    count = max(len(columns["label"]), 1)
    for start in range(0, count, _BATCH):
        report(start / count)
        batch = {name: values[start : start + _BATCH] for name, values in columns.items()}
        yield batch | {"geometry": outlines(batch["geometry"])}
