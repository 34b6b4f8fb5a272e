"""The size of an OME-TIFF's pixels, and its position on the microscope's stage."""

import uuid
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import DTypeLike

from bass_rs.cli._grid import Grid, Kind
from bass_rs.cli._outputs import SOFTWARE

Plane = dict[str, Any]
"""The attributes PositionX, PositionXUnit and so on."""


def find_image(tiff: tifffile.TiffFile, series: Any) -> ElementTree.Element | None:
    """The element that describes a series."""
    first = tiff.pages.first
    if not first.is_ome:
        return None
    try:
        images = ElementTree.fromstring(first.description).findall("{*}Image")
    except ElementTree.ParseError:  # tifffile has then done without it, too.
        return None
    named = (image for image in images if image.get("Name", "") == series.name)
    image = next(named, images[0] if images else None)
    if image is None or series.kind == "ome":
        return image
    # The pages were arranged by other means, as Micro-Manager's are, or GDAL has cropped them.
    about, page = _pixels(image), series.keyframe
    fits = (about.get("SizeX"), about.get("SizeY")) == (str(page.imagewidth), str(page.imagelength))
    return image if fits and about.get("PhysicalSizeX") else None


def read_grid(image: ElementTree.Element, names: str) -> Grid:
    """`names` are those of the spatial axes."""
    about, planes = _pixels(image), _planes(image)
    lengths = [about.get(f"PhysicalSize{name}") for name in names]
    units = [
        about.get(f"PhysicalSize{name}Unit", "µm") if length else None
        for name, length in zip(names, lengths, strict=True)
    ]
    grid = Grid.of(lengths, units, kind=Kind.ome_tiff, header=planes)
    if not (planes and grid.lengths):
        return grid

    def position(plane: Plane, name: str) -> float:
        key = f"Position{name}"
        return grid.converted(float(plane.get(key, 0)), plane.get(f"{key}Unit"))

    descends = "Z" in names and position(planes[-1], "Z") < position(planes[0], "Z")
    origin = tuple(position(planes[0], name) for name in names)
    return replace(grid, origin=origin, turn=np.diag([-1.0, 1, 1]) if descends else None)


def positions(grid: Grid, count: int) -> list[Plane]:
    """For that many planes, or none at all."""
    if grid.kind is Kind.ome_tiff and len(grid.header) in (0, count):
        return list(grid.header)
    if not (any(grid.origin) and grid.is_complete and grid.turn is None):
        return []
    names = "ZYX"[-len(grid.origin) :]
    first = {f"Position{name}": at for name, at in zip(names, grid.origin, strict=True)}
    units = {f"{key}Unit": grid.symbol or "reference frame" for key in first}
    if "Z" not in names:
        return [first | units]
    depths = grid.origin[0] + np.arange(count) * (grid.lengths[0] or 0)
    return [first | units | {"PositionZ": depth} for depth in depths.tolist()]


def description(shape: tuple[int, ...], grid: Grid, dtype: DTypeLike = np.int32) -> bytes:
    """For the labels of an image or a volume."""
    names, about = "ZYX"[-len(shape) :], dict[str, Any]()
    for name, length in zip(names, grid.lengths, strict=False):
        about[f"PhysicalSize{name}"] = length
        about[f"PhysicalSize{name}Unit"] = grid.symbol or "reference frame"
    count = shape[0] if len(shape) == 3 else 1
    if planes := positions(grid, count):
        about["Plane"] = planes
    # A random UUID would make each run's file differ, and --skip-existing compares them.
    identity = uuid.uuid5(uuid.NAMESPACE_OID, f"{SOFTWARE} {shape} {about}")
    xml = tifffile.OmeXml(Creator=SOFTWARE, UUID=str(identity))
    xml.addimage(
        dtype, shape, (count, 1, 1, shape[-2], shape[-1], 1), axes=names, Name="labels", **about
    )
    return xml.tostring(declaration=True).encode()


def _pixels(image: ElementTree.Element) -> dict[str, str]:
    return next((pixels.attrib for pixels in image.iterfind("{*}Pixels")), {})


def _planes(image: ElementTree.Element) -> list[Plane]:
    """The positions of the first channel's planes at the first time, or else the stage's label."""
    planes = [plane.attrib for plane in image.iterfind("{*}Pixels/{*}Plane")]
    planes = [plane for plane in planes if plane.get("TheC", "0") == plane.get("TheT", "0") == "0"]
    planes.sort(key=lambda plane: int(plane.get("TheZ", 0)))
    found = [{k: v for k, v in plane.items() if k.startswith("Position")} for plane in planes]
    if not any(found):
        labels = (label.attrib for label in image.iterfind("{*}StageLabel"))
        found = [{f"Position{k}": v for k, v in each.items() if k != "Name"} for each in labels]
    return list(filter(None, found))
