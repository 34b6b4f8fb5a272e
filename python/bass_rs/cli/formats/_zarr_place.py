"""Where a flat Zarr array lies: by its own attributes, or by coordinates in its group."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from bass_rs._inputs import declared
from bass_rs.cli._grid import Grid
from bass_rs.cli._outputs import SOFTWARE
from bass_rs.cli.formats._axes import Axes
from bass_rs.cli.formats._signatures import is_zarr
from bass_rs.geo._place import EASTWARD, NORTHWARD, Place

# Zarr's conventions for maps, which readers know by these numbers.
_CONVENTIONS = {
    "proj": "f17cb550-5864-4468-aeb7-f3180cfb622f",
    "spatial": "689b58e2-cf7b-45e0-9fff-9cfc0883d6b4",
}


def attributes(place: Place, grid: Grid) -> dict[str, Any]:
    """For labels at that place, or with that size of a pixel."""
    found: dict[str, Any] = {}
    if place.crs:
        found |= {"proj:wkt2": place.crs, "_CRS": {"wkt": place.crs}}  # The second is GDAL's.
    if place.has_transform:
        found |= {"spatial:transform": list(place.transform), "spatial:dimensions": ["y", "x"]}
    if used := [name for name in _CONVENTIONS if any(key.startswith(name) for key in found)]:
        found["zarr_conventions"] = [{"name": name, "uuid": _CONVENTIONS[name]} for name in used]
    if place.gcps:
        found["gcps"] = [[at.row, at.col, at.x, at.y, at.z or 0] for at in place.gcps]
    if place.rpcs:
        found["rpcs"] = place.rpcs.to_dict()
    if grid.unit and grid.is_complete:
        found |= {"scale": list(grid.lengths), "translation": list(grid.origin or (0, 0))}
        found["unit"] = grid.unit
    return found


def read_grid(about: Any) -> Grid:
    if about.get("software") != SOFTWARE or "scale" not in about:
        return Grid()
    return Grid.of(about["scale"], [about["unit"]] * 2, about["translation"])


def in_attributes(about: Any) -> Place:
    ours = about if about.get("software") == SOFTWARE else {}
    if not ("spatial:transform" in about or "gcps" in ours or "rpcs" in ours):
        return Place()

    import rasterio
    from rasterio.control import GroundControlPoint
    from rasterio.rpc import RPC

    transform = rasterio.Affine(*about.get("spatial:transform", Place().transform)[:6])
    if about.get("spatial:registration") == "node":
        transform *= rasterio.Affine.translation(-0.5, -0.5)
    crs = about.get("proj:wkt2") or about.get("proj:code") or about.get("proj:projjson")
    gcps = [GroundControlPoint(*point) for point in ours.get("gcps", ())] or None
    rpcs = RPC(**ours["rpcs"]) if "rpcs" in ours else None
    return Place.at(crs and rasterio.CRS.from_user_input(crs), tuple(transform)[:6], gcps, rpcs)


def in_group(path: Path, group: Any, array: Any, axes: Axes) -> Place:
    """xarray and GDAL keep the coordinates in arrays beside this one. `group` is their store."""
    if declared.has_crs(array.attrs):
        return _through_xarray(path.name, group, axes.pick(array.shape))
    names = axes.pick(declared.axis_names(array))
    is_a_map = all(str(name).lower() in EASTWARD | NORTHWARD for name in names)
    if "coordinates" in array.attrs or (is_a_map and all(is_zarr(path.parent / n) for n in names)):
        with suppress(ValueError):  # Coordinates that are not a grid are no place.
            return _through_xarray(path.name, group, axes.pick(array.shape))
    return Place()


def _through_xarray(name: str, group: Any, shape: Any) -> Place:
    import xarray

    from bass_rs.geo import _grid

    scene = xarray.open_zarr(group, decode_coords="all", consolidated=False)[name]
    if crs := scene.attrs.get("_CRS"):
        scene = scene.rio.write_crs(crs.get("wkt") or crs.get("projjson") or crs["url"])
    return _grid.locate(scene, shape)
