"""The size of a TIFF's pixels, and a volume's labels as a TIFF stack that has the same."""

import math
import uuid
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile

from bass_rs.cli._axes import Axes
from bass_rs.cli._grid import Grid, Kind
from bass_rs.cli._parts import slabs
from bass_rs.cli._picture import Report
from bass_rs.cli._results import SOFTWARE

_RESOLUTION_UNITS = {tifffile.RESUNIT.INCH: "inch", tifffile.RESUNIT.CENTIMETER: "cm"}


def ome_pixels(tiff: tifffile.TiffFile, series: Any) -> ElementTree.Element | None:
    """The element of the OME-XML that describes a series."""
    if series.kind != "ome" or not tiff.ome_metadata:
        return None
    images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image")
    named = (image for image in images if image.get("Name", "") == series.name)
    return next(named, images[0]).find("{*}Pixels")


def read_grid(tiff: tifffile.TiffFile, series: Any, axes: Axes) -> Grid:
    names = "ZYX"[-len(axes.spatial) :]
    lengths: list[Any]
    if (pixels := ome_pixels(tiff, series)) is not None:
        lengths = [pixels.get(f"PhysicalSize{name}") for name in names]
        units = [
            pixels.get(f"PhysicalSize{name}Unit", "µm") if length else None
            for name, length in zip(names, lengths, strict=True)
        ]
        return Grid.of(lengths, units)
    page = series.keyframe
    plane = [_pixel_length(page, name) for name in "YX"]
    if (about := tiff.imagej_metadata) is None:
        # Elsewhere the resolution is for printing, and tells only whether pixels are square.
        return Grid() if axes.is_volume else Grid.of(plane)

    # ImageJ leaves out a length of 1.
    depth = about.get("spacing", 1 if series.axes[axes.spatial[0]] == "Z" else None)
    lengths = [depth, *(length or 1 for length in plane)][-len(names) :]
    unit = about.get("unit") or _RESOLUTION_UNITS.get(page.tags.valueof("ResolutionUnit"))
    units = [about.get(f"{name.lower()}unit", unit) for name in names]
    # Its origin is the index at which a coordinate is 0.
    zeros = (about.get(f"{name.lower()}origin", 0) for name in names)
    origin = [-zero * (length or 0) for zero, length in zip(zeros, lengths, strict=True)]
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
        description=(_imagej_description if imagej else _ome_description)(labels.shape, grid),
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


def _ome_description(shape: tuple[int, ...], grid: Grid) -> bytes:
    sizes: dict[str, Any] = {}
    for name, length in zip("ZYX", grid.lengths, strict=False):
        sizes[f"PhysicalSize{name}"] = length
        sizes[f"PhysicalSize{name}Unit"] = grid.symbol or "reference frame"
    # A random UUID would make each run's file differ, and --skip-existing compares them.
    identity = uuid.uuid5(uuid.NAMESPACE_OID, f"{SOFTWARE} {shape} {sizes}")
    xml = tifffile.OmeXml(Creator=SOFTWARE, UUID=str(identity))
    stored = (shape[0], 1, 1, shape[1], shape[2], 1)
    xml.addimage("int32", shape, stored, axes="ZYX", Name="labels", **sizes)
    return xml.tostring(declaration=True).encode()
