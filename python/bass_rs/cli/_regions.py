"""The results that have a row for each region: the table and the polygons."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bass_rs._label_maps import read_labels
from bass_rs.cli._picture import Picture
from bass_rs.cli._results import TABLE
from bass_rs.cli._write import POLYGONS, Format, write_polygons, write_table
from bass_rs.geo import _table
from bass_rs.geo._place import Place


@dataclass(frozen=True)
class Regions:
    """How to describe the regions of one picture. Without a `form` there are no polygons."""

    place: Place
    band_names: Sequence[str | None]
    form: Format | None
    nodata: int

    @classmethod
    def of(cls, picture: Picture, form: Format | None, nodata: int) -> "Regions":
        place = picture.locate()
        if form in POLYGONS:
            place.require_transform()
        return cls(place, picture.band_names, form if form in POLYGONS else None, nodata)

    def of_tile(self, top: int, left: int) -> "Regions":
        return replace(self, place=replace(self.place, corner=(top, left)))

    def describe(self, labels: NDArray[Any], pixels: Any, threads: int | None) -> _table.Columns:
        regions = read_labels(labels, background=self.nodata, threads=threads)
        columns = _table.measure(regions, self.place, self.band_names, pixels, threads=threads)
        if self.form:
            from bass_rs.geo._outlines import trace

            columns["geometry"] = trace(regions, self.place)
        return columns

    def write(self, columns: _table.Columns, targets: Sequence[Path]) -> None:
        if self.form:
            write_polygons(targets[0], columns, self.form, self.place)
        if targets[-1].name.endswith(TABLE):
            write_table(targets[-1], columns)
