"""The grid of a DataArray."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import rioxarray  # noqa: F401  It gives every DataArray the accessor `rio`.
import xarray
from numpy.typing import NDArray
from rasterio import Affine

from bass_rs._inputs import declared
from bass_rs.geo._place import EASTWARD, LATITUDES, LONGITUDES, NORTHWARD, Globe, Place
from bass_rs.geo._table import Band


def on_grid(values: Any, like: xarray.DataArray, nodata: int | None) -> xarray.DataArray:
    axes = _spatial_axes(like, values.shape)
    coordinates = {name: c for name, c in like.coords.items() if set(c.dims) <= set(axes)}
    result = xarray.DataArray(
        values, {n: c.variable for n, c in coordinates.items()}, axes, "labels"
    )
    mapping = like.rio.grid_mapping
    if like.rio.crs:
        result.rio.write_crs(like.rio.crs, mapping, inplace=True)
    if mapping in coordinates:  # `write_crs` drops all else that it holds, such as control points.
        kept = coordinates[mapping].attrs | result[mapping].attrs
        result.coords[mapping] = xarray.Variable((), 0, kept)
        result.rio.write_grid_mapping(mapping, inplace=True)
    stored = like.rio.transform()
    if not stored.is_identity and (stored.b or stored.d or not set(axes) <= set(coordinates)):
        result.rio.write_transform(_transform(like, *_northward_first(axes)), mapping, inplace=True)
    if nodata is not None:
        result.rio.write_nodata(nodata, inplace=True)
    return result


def locate(like: xarray.DataArray, shape: tuple[int, int]) -> Place:
    if gcps := like.rio.get_gcps():
        return Place.at(like.rio.crs, gcps=gcps)
    axes = _spatial_axes(like, shape)
    y, x = _northward_first(axes)
    a, b, c, d, e, f = tuple(_transform(like, y, x))[:6]
    place = Place.at(like.rio.crs, (a, b, c, d, e, f) if (y, x) == axes else (b, a, c, e, d, f))
    in_degrees = str(x).lower() in LONGITUDES and str(y).lower() in LATITUDES
    if in_degrees and place.has_transform and not place.crs:
        return replace(place, globe=Globe())
    return place


def bands(image: Any, shape: tuple[int, int]) -> list[Band]:
    if not declared.is_a(image, "xarray", "DataArray") or image.ndim > 3:
        return []
    axes = [axis for axis in image.dims if axis not in _spatial_axes(image, shape)]
    axis, count = (axes[0], image.sizes[axes[0]]) if axes else ("band", 1)
    keys = np.atleast_1d(image[axis]).tolist() if axis in image.coords else [None] * count
    names = [key if isinstance(key, str | None) else f"band{key}" for key in keys]
    names = _selected(image.attrs.get("long_name"), keys) or names
    # Arithmetic keeps the attributes, though they no longer apply, and drops the encoding.
    is_as_stored = image.dtype.kind in "iu" or {"dtype", "rasterio_dtype"} & image.encoding.keys()
    about = image.attrs if is_as_stored else {}
    scales = _for_each_band(about.get("scales", about.get("scale_factor", 1)), keys)
    offsets = _for_each_band(about.get("offsets", about.get("add_offset", 0)), keys)
    return list(map(Band, names, scales, offsets))


def _selected(values: Any, keys: list[Any]) -> list[Any]:
    """rioxarray numbers a file's bands, and keeps a value for each even after a selection."""
    if isinstance(values, tuple) and set(keys) <= set(range(1, len(values) + 1)):
        return [values[int(number) - 1] for number in keys]
    return []


def _for_each_band(values: Any, keys: list[Any]) -> list[float]:
    numbers = np.ravel(_selected(values, keys) or values).astype(float)
    if len(numbers) not in (1, len(keys)):
        raise ValueError(
            f"image has {len(keys)} band(s) but scales or offsets for {len(numbers)}; "
            "open it with mask_and_scale=True"
        )
    return list(np.broadcast_to(numbers, len(keys)))


def _northward_first(axes: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
    turned = str(axes[0]).lower() in EASTWARD or str(axes[1]).lower() in NORTHWARD
    return axes[::-1] if turned else axes


def _transform(like: xarray.DataArray, y: Hashable, x: Hashable) -> Affine:
    """Prefer the coordinates to the stored transform, which is out of date after slicing."""
    a, b, c, d, e, f = tuple(like.rio.transform())[:6]
    if b == d == 0:
        if x in like.coords:
            a = _step(like[x].values, x, a)
            c = float(like[x].astype(float)[0]) - a / 2
        if y in like.coords:
            e = _step(like[y].values, y, e)
            f = float(like[y].astype(float)[0]) - e / 2
    elif {"xc", "yc"} <= set(like.coords):  # rioxarray's, for a rotated scene.
        east, north = (like[name].transpose(y, x).values for name in ("xc", "yc"))
        a, b = _step(east[0], x, a), _step(east[:, 0], y, b)
        d, e = _step(north[0], x, d), _step(north[:, 0], y, e)
        c, f = float(east[0, 0]) - (a + b) / 2, float(north[0, 0]) - (d + e) / 2
    return Affine(a, b, c, d, e, f)


def _spatial_axes(like: Any, shape: tuple[int, ...]) -> tuple[Hashable, ...]:
    band = declared.band_axis(like.dims) if like.ndim > 2 else None
    others = [name for axis, name in enumerate(like.dims) if axis != band]
    named = [name for name in others if str(name).lower() in EASTWARD | NORTHWARD]
    pairs = combinations(named if len(named) == 2 else others, 2)
    fitting = [pair for pair in pairs if tuple(like.sizes[name] for name in pair) == shape]
    if not fitting:
        raise ValueError(
            f"labels must have the scene's height and width, of {dict(like.sizes)}, "
            f"got shape {shape}"
        )
    return fitting[-1]


def _step(stored: NDArray[Any], axis: Hashable, step: float) -> float:
    """The distance between the centres of pixels. With only one pixel, `step`."""
    centres = stored.astype(float)
    if len(centres) > 1:
        step = (centres[-1] - centres[0]) / (len(centres) - 1)
    slack = abs(step) / 100 + 2 * np.spacing(np.abs(stored).max())
    if np.abs(centres[0] + step * np.arange(len(centres)) - centres).max() > slack:
        raise ValueError(f"like must have evenly spaced coordinates, and {axis!r} has not")
    return float(step)
