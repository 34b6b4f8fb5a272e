"""The size of a TIFF's pixels, and a volume's labels as a TIFF stack that has the same."""

import math
from pathlib import Path
from typing import Any

import tifffile

from bass_rs.cli._grid import Grid, Kind
from bass_rs.cli._outputs import SOFTWARE
from bass_rs.cli._parts import slabs
from bass_rs.cli._picture import Report
from bass_rs.cli.formats import _ome_xml
from bass_rs.cli.formats._axes import Axes

_RESOLUTION_UNITS = {tifffile.RESUNIT.INCH: "inch", tifffile.RESUNIT.CENTIMETER: "cm"}


def read_grid(tiff: tifffile.TiffFile, series: Any, axes: Axes, is_a_slide: bool) -> Grid:
    names = "ZYX"[-len(axes.spatial) :]
    if (image := _ome_xml.find_image(tiff, series)) is not None:
        return _ome_xml.read_grid(image, names)
    page = series.keyframe
    plane = [_pixel_length(page, name) for name in "YX"]
    tagged = _RESOLUTION_UNITS.get(page.tags.valueof("ResolutionUnit"))
    if (about := tiff.imagej_metadata) is None:
        if axes.is_volume:
            return Grid()
        if is_a_slide:
            return Grid.of(plane, [tagged if tagged == "cm" else None] * 2, kind=Kind.slide)
        # Elsewhere the resolution is for printing, and tells only whether pixels are square.
        return Grid.of(plane)

    unit = about.get("unit") or tagged
    if (unit, tagged) == ("um", "cm"):  # As Micro-Manager writes it, and ImageJ reads it.
        plane = [length and length * 1e4 for length in plane]
    # ImageJ leaves out a length of 1. A stack that was taken downwards has a negative one.
    depth = about.get("spacing", 1 if series.axes[axes.spatial[0]] == "Z" else 0)
    lengths = [abs(float(depth)), *(length or 1 for length in plane)][-len(names) :]
    units = [about.get(f"{name.lower()}unit", unit) for name in names]
    # Its origin is the index at which a coordinate is 0.
    zeros = (about.get(f"{name.lower()}origin", 0) for name in names)
    origin = [-zero * length for zero, length in zip(zeros, lengths, strict=True)]
    return Grid.of(lengths, units, origin, kind=Kind.imagej)


def _pixel_length(page: Any, name: str) -> float | None:
    pixels, length = page.tags.valueof(f"{name}Resolution", (0, 0))[:2]
    return length / pixels if pixels else None


def resolution(grid: Grid, unit: str | None = "centimeter") -> tuple[float, float] | None:
    """Pixels a `unit` along x and y, if a TIFF's tags can hold them."""
    lengths = [(length or 0) * grid.factor_to(unit) for length in grid.lengths[:-3:-1]]
    fits = lengths and all(2**-31 < length < 2**31 for length in lengths)
    return (1 / lengths[0], 1 / lengths[1]) if fits else None


def write(path: Path, labels: Any, grid: Grid, report: Report) -> None:
    """An ImageJ stack gives an ImageJ stack, and any other volume an OME-TIFF."""
    imagej = grid.kind is Kind.imagej
    per_unit = resolution(grid, grid.unit) if imagej else resolution(grid)
    tifffile.imwrite(
        path,
        (plane for slab in slabs(labels, report) for plane in slab),
        shape=labels.shape,
        dtype="<i4",
        photometric="minisblack",
        bigtiff=not imagej and math.prod(labels.shape) > 2**29,
        compression="zlib",
        compressionargs={"level": 3},
        # Left to itself, tifffile refuses int32 for ImageJ, and puts OME-XML at the file's end.
        description=(_imagej_description if imagej else _ome_xml.description)(labels.shape, grid),
        metadata=None,
        ome=False,
        resolution=per_unit,
        resolutionunit="CENTIMETER" if per_unit and not imagej else "NONE",
        maxworkers=1,
    )


def _imagej_description(shape: tuple[int, ...], grid: Grid) -> bytes:
    about: dict[str, Any] = {"ImageJ": "1.11a", "images": shape[0], "slices": shape[0]}
    if grid.symbol:
        about["unit"] = {"µm": "micron", "Å": r"\u00C5", "in": "inch"}.get(grid.symbol, grid.symbol)
    if grid.is_complete:
        about["spacing"] = grid.lengths[0]
    for name, at, length in zip("zyx", grid.origin, grid.lengths, strict=False):
        if at and length:
            about[f"{name}origin"] = f"{-at / length:.12g}"
    about["software"] = SOFTWARE
    return "".join(f"{key}={value}\n" for key, value in about.items()).encode()
