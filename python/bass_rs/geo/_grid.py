"""The grid of a DataArray."""

from collections.abc import Hashable
from itertools import combinations
from typing import Any

import numpy as np
import rioxarray  # noqa: F401  It gives every DataArray the accessor `rio`.
import xarray

from bass_rs import _declared
from bass_rs.geo._place import Place

_EASTWARD = {"x", "lon", "longitude", "easting"}
_NORTHWARD = {"y", "lat", "latitude", "northing"}


def on_grid(values: Any, like: xarray.DataArray, nodata: int | None) -> xarray.DataArray:
    axes = _spatial_axes(like, values.shape)
    coordinates = {name: c for name, c in like.coords.items() if set(c.dims) <= set(axes)}
    result = xarray.DataArray(
        values, {n: c.variable for n, c in coordinates.items()}, axes, "labels"
    )
    if like.rio.crs:
        result.rio.write_crs(like.rio.crs, like.rio.grid_mapping, inplace=True)
    if nodata is not None:
        result.rio.write_nodata(nodata, inplace=True)
    return result


def locate(like: xarray.DataArray, shape: tuple[int, int]) -> Place:
    """Prefer the coordinates to the stored transform, which is out of date after slicing."""
    crs = like.rio.crs.to_wkt(version="WKT2_2019") if like.rio.crs else None
    if gcps := like.rio.get_gcps():
        return Place(crs, gcps=gcps)
    axes = _spatial_axes(like, shape)
    turned = str(axes[0]).lower() in _EASTWARD or str(axes[1]).lower() in _NORTHWARD
    y, x = axes[::-1] if turned else axes
    a, b, c, d, e, f = tuple(like.rio.transform())[:6]
    if b == d == 0:
        a, c = _step_and_start(like, x, a, c)
        e, f = _step_and_start(like, y, e, f)
    return Place(crs, (b, a, c, e, d, f) if turned else (a, b, c, d, e, f))


def band_names(image: Any, shape: tuple[int, int]) -> list[str]:
    if not _declared.is_a(image, "xarray", "DataArray") or image.ndim > 3:
        return []
    axes = [axis for axis in image.dims if axis not in _spatial_axes(image, shape)]
    axis = axes[0] if axes else "band"
    names = np.atleast_1d(image[axis]).tolist() if axis in image.coords else []
    # rioxarray numbers a file's bands, and keeps all their names here even after a selection.
    described = image.attrs.get("long_name")
    if isinstance(described, tuple) and set(names) <= set(range(1, len(described) + 1)):
        return [described[int(number) - 1] for number in names]
    return [name if isinstance(name, str) else f"band{name}" for name in names]


def _spatial_axes(like: Any, shape: tuple[int, ...]) -> tuple[Hashable, ...]:
    band = _declared.band_axis(like.dims) if like.ndim > 2 else None
    others = [name for axis, name in enumerate(like.dims) if axis != band]
    named = [name for name in others if str(name).lower() in _EASTWARD | _NORTHWARD]
    pairs = combinations(named if len(named) == 2 else others, 2)
    fitting = [pair for pair in pairs if tuple(like.sizes[name] for name in pair) == shape]
    if not fitting:
        raise ValueError(
            f"labels must have the scene's height and width, of {dict(like.sizes)}, "
            f"got shape {shape}"
        )
    return fitting[-1]


def _step_and_start(like: Any, axis: Hashable, step: float, start: float) -> tuple[float, float]:
    if axis not in like.coords:
        return step, start
    stored = like[axis].values
    centres = stored.astype(float)
    if len(centres) > 1:
        step = (centres[-1] - centres[0]) / (len(centres) - 1)
    slack = abs(step) / 100 + 2 * np.spacing(np.abs(stored).max())
    if np.abs(centres[0] + step * np.arange(len(centres)) - centres).max() > slack:
        raise ValueError(f"like must have evenly spaced coordinates, and {axis!r} has not")
    return float(step), float(centres[0] - step / 2)
