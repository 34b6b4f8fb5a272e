"""The formats of the results.

Everything is written through Python's file objects, because they tell why a write failed, such as
a full disk. NumPy and SQLite do not tell why, and GDAL may not report the failure at all.
"""

import csv
import io
import warnings
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from bass_rs.cli import _arrays, _nifti, _stack
from bass_rs.cli._geotiff import write_geotiff
from bass_rs.cli._grid import Kind
from bass_rs.cli._picture import Picture, Report
from bass_rs.cli._results import SOFTWARE
from bass_rs.geo._place import Place
from bass_rs.geo._table import Columns

_ROWS = 2**14


class Format(str, Enum):
    npy = "npy"
    tif = "tif"
    zarr = "zarr"
    nii = "nii"
    png = "png"
    csv = "csv"
    gpkg = "gpkg"
    geojson = "geojson"

    @property
    def ending(self) -> str:
        return ".labels.nii.gz" if self is Format.nii else f".labels.{self.value}"


POLYGONS = (Format.gpkg, Format.geojson)
FOR_VOLUMES = (Format.npy, Format.tif, Format.zarr, Format.nii)


def write_labels(
    path: Path,
    labels: Any,
    form: Format,
    picture: Picture,
    nodata: int,
    report: Report = lambda share: None,
) -> None:
    """For npy, tif and nii, `labels` need only be sliceable and are read part by part."""
    grid = picture.grid
    match form:
        case Format.npy:
            # In the order of nibabel's axes, for labels that are used with its array.
            _arrays.write(path, labels, grid.kind is Kind.nifti, report)
        case Format.tif if picture.is_volume:
            _stack.write(path, labels, grid, report)
        case Format.tif:
            write_geotiff(path, labels, picture.locate(), nodata, _stack.resolution(grid), report)
        case Format.nii:
            _nifti.write(path, labels, grid, report)
        case Format.zarr:
            from bass_rs.cli import _zarr

            _zarr.create(path, labels, labels.shape, grid, nodata).put((0,) * labels.ndim, labels)
        case Format.csv:
            with path.open("wb") as file:
                np.savetxt(file, labels, fmt="%d", delimiter=",")
        case Format.png:
            least, most = labels.min(), labels.max()
            if least < 0 or most > 65535:
                remedy = "--start-label 1, which makes left-out pixels 0, or " if least < 0 else ""
                raise ValueError(
                    f"PNG holds labels from 0 to 65535, and these run from {least} to {most}; "
                    f"use {remedy}--format npy or tif"
                )
            write_png(path, labels.astype(np.uint16))


def write_png(path: Path, pixels: NDArray[Any]) -> None:
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", SOFTWARE)
    Image.fromarray(pixels).save(path, pnginfo=notes, compress_level=1)


def write_table(path: Path, columns: Columns) -> None:
    numbers = {name: values for name, values in columns.items() if name != "geometry"}
    # Excel reads letters beyond ASCII correctly only after a byte order mark.
    encoding = "utf-8" if "".join(numbers).isascii() else "utf-8-sig"
    with path.open("w", encoding=encoding, newline="") as file:
        table = csv.writer(file)
        table.writerow(numbers)
        for start in range(0, len(numbers["label"]), _ROWS):
            parts = (values[start : start + _ROWS] for values in numbers.values())
            cells = (np.ma.masked_invalid(part).tolist() for part in parts)
            table.writerows(zip(*cells, strict=True))


def write_polygons(path: Path, columns: Columns, form: Format, place: Place) -> None:
    import pyogrio

    from bass_rs.geo._outlines import to_frame

    options: dict[str, Any] = {"driver": "GPKG"}
    if form is Format.geojson:
        # The standard asks for longitude and latitude. Its 7 decimals are too few for a drone.
        standard = {"RFC7946": True, "COORDINATE_PRECISION": 12} if place.crs else {}
        options = {"driver": "GeoJSON", "layer_options": standard}
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.write_dataframe(to_frame(columns, place), content, layer="regions", **options)
    path.write_bytes(content.getbuffer())
