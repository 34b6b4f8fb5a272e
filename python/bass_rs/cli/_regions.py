"""The results that have a row for each region: the table and the polygons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs import _core
from bass_rs._blocks import Block, Blocks, Sums, Tables
from bass_rs._inputs.images import read_image
from bass_rs._inputs.label_maps import read_labels
from bass_rs._measure import Group
from bass_rs._scenes import Scene
from bass_rs._tiled.box import Box
from bass_rs.cli import _polygons, _spool
from bass_rs.cli._grid import Grid, Kind
from bass_rs.cli._outputs import POLYGONS, TABLE, Format
from bass_rs.cli._picture import Picture, Report
from bass_rs.cli._spool import Spool
from bass_rs.cli._write import write_table
from bass_rs.geo import _table
from bass_rs.geo._place import Place
from bass_rs.geo._table import Band, Columns

_FROM_MICROSCOPES = (Kind.slide, Kind.ome_tiff, Kind.ome_zarr, Kind.imagej)


@dataclass(frozen=True)
class Regions:
    """How to describe the regions of one picture. Without a `form` there are no polygons.

    An image lies at `place`, and a volume on `grid`.
    """

    place: Place
    grid: Grid
    spacing: tuple[float, ...]
    bands: Sequence[Band]
    form: Format | None
    note: str
    nodata: int
    band_count: int

    @classmethod
    def of(cls, picture: Picture, form: Format, nodata: int) -> "Regions":
        place, axes = picture.locate(), len(picture.shape)
        if form in POLYGONS:
            place.require_transform()
        if form is Format.geojson:
            _polygons.require_longitudes(place, picture.shape)
        spacing, polygons = picture.spacing or (1.0,) * axes, form if form in POLYGONS else None
        note = _polygons.note(picture)
        count = picture.pixels.shape[-1]
        return cls(place, picture.grid, spacing, picture.bands, polygons, note, nodata, count)

    def block(self, labels: NDArray[Any], pixels: Any, box: Box, threads: int | None) -> Block:
        regions = read_labels(labels, background=self.nodata, threads=threads)
        image = read_image(pixels, None, -1, find_nan=False)
        return Block(regions, image, None, threads, (box.start, box.start, box.stop))

    def describe(self, block: Block) -> Columns:
        """The columns that every table has, and the outlines, of the regions within one block."""
        columns = self._columns(_table.sums(block, self.place))
        return columns | {"geometry": self._trace(block)} if self.form else columns

    def describe_spanning(self, blocks: Blocks, spool: Spool, report: Report) -> Columns:
        """As `describe`, for regions of any extent. `report` follows the uniting of outlines."""
        tables = blocks.add_up(partial(self._scan, spool, blocks.shape), halo=int(bool(self.form)))
        columns = self._columns(tables)
        if self.form:
            columns["geometry"] = spool.unite(tables.by_label["parts"].rows.tolist(), report)
        return columns

    def _scan(self, spool: Spool, shape: tuple[int, ...], block: Block) -> Tables:
        tables = _table.sums(block, self.place)
        if self.form:
            outlines = self._trace(block)
            inside = np.flatnonzero([outline is not None for outline in outlines])
            tickets = spool.put(
                int(np.ravel_multi_index(block.core.start, shape)), outlines[inside]
            )
            # Lists of tickets add up to longer lists.
            parts = np.fromiter(([] for _ in outlines), object)
            for row, ticket in zip(inside, tickets.tolist(), strict=True):
                parts[row].append(ticket)
            tables.by_label["parts"] = Sums(parts)
        return tables

    def _trace(self, block: Block) -> NDArray[Any]:
        from bass_rs.geo._outlines import trace

        return trace(block, self.place)

    def _columns(self, tables: Tables) -> Columns:
        if len(self.spacing) == 2:
            return _table.describe(tables, self.place, self.bands, self.band_count)
        voxels, centroids, _ = _core.places(tables.by_label["shapes"].rows, 3, 1)
        z, y, x = self.grid.positions(centroids, self.spacing).T
        volume = voxels * self.grid.voxel_volume(self.spacing)
        columns: Columns = {"label": tables.ids, "voxels": voxels, "volume": volume}
        columns |= {"x": x, "y": y, "z": z}
        return columns | _table.statistics(tables, self.bands, self.band_count)

    def measure(self, scene: Scene, groups: Sequence[Group]) -> Columns:
        """The further columns of --measure, in the units of `area` or `volume`."""
        lengths = self.spacing if len(scene.shape) == 3 else self.place.sides(scene.shape)
        return _table.measures(scene, groups, lengths, self.bands)

    def write(
        self,
        columns: Columns,
        targets: Sequence[Path],
        spool: Spool | None = None,
        report: Report = lambda share: None,
    ) -> None:
        """With a `spool`, the column `geometry` holds its tickets."""
        if self.form:
            batches = _batches(columns, spool, report) if spool else iter([columns])
            if self.form is Format.gpkg:
                kind = _spool.geometry_type(columns["geometry"]) if spool else None
                _polygons.write_geopackage(targets[0], batches, self.place, self.note, kind)
            else:
                if self.grid.kind in _FROM_MICROSCOPES and self.place == Place():
                    batches = (_polygons.for_qupath(batch, self.grid) for batch in batches)
                _polygons.write_geojson(targets[0], batches, self.place, self.note)
        if targets[-1].name.endswith(TABLE):
            write_table(targets[-1], columns)


def _batches(columns: Columns, spool: Spool, report: Report) -> Iterator[Columns]:
    for rows in _spool.batches(columns["geometry"][:, 2], report):
        batch = {name: values[rows] for name, values in columns.items()}
        yield batch | {"geometry": spool.get(batch["geometry"])}
