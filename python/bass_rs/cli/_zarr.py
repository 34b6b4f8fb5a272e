"""Zarr arrays, as they come from OME, from xarray, or with no metadata at all."""

from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import zarr

from bass_rs import _declared
from bass_rs.cli import _arrays
from bass_rs.cli._picture import Limit, Picture, stack_error
from bass_rs.cli._results import is_zarr
from bass_rs.geo._place import Place


def store(path: Path) -> Any:
    """Given a name, Zarr would take one with `::` for a URL. Its version 2 has the other class."""
    kind = vars(zarr.storage).get("LocalStore") or vars(zarr.storage)["DirectoryStore"]
    return kind(path.absolute())


def read(path: Path, limit: Limit, channel_axis: int | None, lazy: bool) -> Picture:
    stored: Any = zarr.open(store(path), mode="r")
    if isinstance(stored, zarr.Group):
        return _read_group(path, stored, limit, lazy)
    names = _declared.axis_names(stored)
    pixels = _load(stored, names, limit, channel_axis, lazy, _declared.nodata(stored))
    if not (names and is_zarr(path.parent)):
        return Picture(pixels)
    return Picture(pixels, locate=partial(_locate, path, pixels.shape[:2]))


def _read_group(path: Path, group: Any, limit: Limit, lazy: bool) -> Picture:
    ome = group.attrs.get("ome", group.attrs)
    if "bioformats2raw.layout" in ome and "0" in group:
        if "1" in group:
            raise ValueError(f"holds several images; name one, as in {path / '0'}")
        return _read_group(path / "0", group["0"], limit, lazy)
    if not ome.get("multiscales"):
        members = ", ".join(str(path / name) for name in sorted(group.keys())[:5])
        raise ValueError(f"is a Zarr group; name one of its arrays ({members or 'it has none'})")

    pyramid = ome["multiscales"][0]
    # The earliest versions have no axes, and the next one only their names.
    names = tuple(
        axis if isinstance(axis, str) else "c" if axis.get("type") == "channel" else axis["name"]
        for axis in pyramid.get("axes", "tczyx")
    )
    stored = group[pyramid["datasets"][0]["path"]]
    lengths = zip(names[:-2], stored.shape, strict=False)
    if any(length > 1 for name, length in lengths if name != "c") and names[-1] != "c":
        raise stack_error(f"shape {stored.shape}")
    channels = [channel.get("label") for channel in ome.get("omero", {}).get("channels", [])]
    return Picture(_load(stored, names, limit, None, lazy, None), channels)


def _load(
    stored: Any, names: tuple[Any, ...], limit: Limit, axis: int | None, lazy: bool, nodata: Any
) -> Any:
    limit.check_bytes(stored.chunks, stored.dtype)
    if stored.ndim > 3 or names:  # There may be axes for time and depth even in a single picture.
        single = tuple(index for index, length in enumerate(stored.shape[:-2]) if length == 1)
        if stored.ndim - len(single) > 3:
            raise stack_error(f"shape {stored.shape}")
        names = tuple(name for index, name in enumerate(names) if index not in single)
        stored = da.from_zarr(stored).squeeze(single) if single else stored
    axis = _declared.band_axis(names) if axis is None else axis
    return _arrays.load(stored, limit, axis, lazy, nodata)


def _locate(path: Path, shape: tuple[int, int]) -> Place:
    """xarray keeps the coordinates and the CRS in the array's group."""
    if not {"grid_mapping", "coordinates"} & set(zarr.open(store(path), mode="r").attrs):
        return Place()

    import xarray

    from bass_rs.geo import _grid

    group = xarray.open_zarr(store(path.parent), decode_coords="all", consolidated=False)
    return _grid.locate(group[path.name], shape)
