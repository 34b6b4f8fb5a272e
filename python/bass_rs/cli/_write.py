"""Writing labels, pictures and tables.

Everything is written through Python's file objects, because they tell why a write failed, such as
a full disk. NumPy and SQLite do not tell why, and GDAL may not report the failure at all.
"""

import csv
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs.cli import _signals
from bass_rs.cli._grid import Kind
from bass_rs.cli._outputs import SOFTWARE, Format
from bass_rs.cli._picture import Picture, Report
from bass_rs.cli.formats import _numpy
from bass_rs.geo._table import Columns

_ROWS = 2**14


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
            _numpy.write(path, labels, grid.kind is Kind.nibabel, report)
        case Format.tif if picture.is_volume:
            from bass_rs.cli.formats import _tiff_stack

            _tiff_stack.write(path, labels, grid, report)
        case Format.tif:
            from bass_rs.cli.formats._geotiff import write_geotiff

            write_geotiff(path, labels, picture.locate(), nodata, grid, report)
        case Format.nii:
            from bass_rs.cli.formats import _nibabel

            _nibabel.write(path, labels, grid, report)
        case Format.zarr:
            from bass_rs.cli.formats import _zarr_labels

            with _signals.held():  # Zarr's own thread would go on writing after the clean-up.
                stored = _zarr_labels.create(path, labels, labels.shape, picture, nodata)
                stored.put((0,) * labels.ndim, labels)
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
    from PIL import Image, PngImagePlugin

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
