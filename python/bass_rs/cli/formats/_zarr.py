"""Zarr arrays, as they come from OME, from xarray, from GDAL, or with no metadata at all."""

from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from bass_rs._inputs import declared
from bass_rs._tiled.parts import converted
from bass_rs.cli._outputs import Format
from bass_rs.cli._picture import Picture, Reading
from bass_rs.cli.formats import _axes, _ome_zarr, _zarr_place
from bass_rs.cli.formats._ome_zarr import Level
from bass_rs.cli.formats._signatures import is_zarr
from bass_rs.geo._place import Place
from bass_rs.geo._table import Band

HAS_FORMAT_3 = hasattr(zarr.storage, "LocalStore")


@dataclass(frozen=True)
class _Found:
    """An array, with the OME-Zarr level that it is and the attributes of that level's group."""

    array: Any
    axes: _axes.Axes
    level: Level | None = None
    attributes: Any = None


def store(path: Path) -> Any:
    """Given a plain name, Zarr would take one that contains `::` for a URL."""
    return vars(zarr.storage)["LocalStore" if HAS_FORMAT_3 else "DirectoryStore"](path.absolute())


def describe(path: Path, reading: Reading) -> Picture:
    found = _find(path, reading)
    array, axes = found.array, found.axes
    reading.limit.check_bytes(array.chunks, array.dtype)
    parts = axes.parts(array)
    if found.level:
        bands = list(map(Band, _ome_zarr.channel_names(found.attributes)))
        return Picture(parts, bands, grid=found.level.grid(axes), form=Format.zarr)
    if nodata := declared.nodata(array):
        hide = partial(declared.hide_nodata, nodata=nodata, axis=-1)
        parts = converted(parts, hide, len(axes.spatial))
    bands = _bands(array.attrs, parts.shape[-1])
    if axes.is_volume:
        return Picture(parts, bands, form=Format.zarr)
    locate = partial(_locate, path.absolute(), array, axes)
    return Picture(parts, bands, locate, _zarr_place.read_grid(array.attrs), Format.zarr)


def _bands(attributes: Any, count: int) -> list[Band]:
    """rioxarray gives each band a scale of its own where they differ."""
    scales = np.ravel(attributes.get("scales", attributes.get("scale_factor", 1.0)))
    offsets = np.ravel(attributes.get("offsets", attributes.get("add_offset", 0.0)))
    if not {len(scales), len(offsets)} <= {1, count}:
        raise ValueError(f"has {count} band(s), and scales or offsets for another number of them")
    pairs = np.broadcast(scales, offsets, np.empty(count))
    return [Band(None, float(scale), float(offset)) for scale, offset, _ in pairs]


def _locate(path: Path, array: Any, axes: _axes.Axes) -> Place:
    if (place := _zarr_place.in_attributes(array.attrs)) != Place():
        return place
    if not (declared.axis_names(array) and is_zarr(path.parent)):
        return Place()
    return _zarr_place.in_group(path, store(path.parent), array, axes)


def _find(path: Path, reading: Reading) -> _Found:
    stored: Any = zarr.open(store(path), mode="r")
    if isinstance(stored, zarr.Group):
        return _find_in_group(path, stored, reading)
    # One level of an OME-Zarr, named to get a lower resolution, has its scale in a group above it.
    for group in takewhile(is_zarr, path.absolute().parents):
        attributes = zarr.open(store(group), mode="r").attrs
        if level := Level.of(attributes, path.absolute().relative_to(group).as_posix()):
            axes = level.find_axes(stored.shape, reading)
            # With three axes, --channel-axis makes it an image, as it does any array.
            if reading.channel_axis is None or not axes.is_volume or axes.band is not None:
                return _Found(stored, axes, level, attributes)
    return _Found(stored, _axes.of_array(stored.shape, declared.axis_names(stored), reading))


def _find_in_group(path: Path, group: Any, reading: Reading) -> _Found:
    ome = _ome_zarr.metadata(group.attrs)
    if "bioformats2raw.layout" in ome and "0" in group:
        if "1" in group:
            raise ValueError(f"holds several images; name one, as in {path / '0'}")
        return _find_in_group(path / "0", group["0"], reading)
    name = ome["multiscales"][0]["datasets"][0]["path"] if ome.get("multiscales") else ""
    if not (level := Level.of(group.attrs, name)):
        members = ", ".join(str(path / name) for name in sorted(group.keys())[:5])
        raise ValueError(f"is a Zarr group; name one of its arrays ({members or 'it has none'})")
    return _Found(group[name], level.find_axes(group[name].shape, reading), level, group.attrs)
