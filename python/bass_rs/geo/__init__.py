"""Georeferenced label maps, as a DataArray or as polygons. Needs the extra `geo`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bass_rs._blocks import Block
from bass_rs._inputs import declared, scalars
from bass_rs._inputs.axis_order import by_axis_names
from bass_rs._inputs.images import ChannelAxis
from bass_rs._inputs.label_maps import read_labels, read_optional_image
from bass_rs._measure import Group, read_groups
from bass_rs.geo import _table
from bass_rs.geo._place import Place

if TYPE_CHECKING:
    import geopandas
    import xarray

__all__ = ["polygons", "to_xarray"]


def to_xarray(labels: Any, like: Any, *, background: int | None = None) -> xarray.DataArray:
    """Give a label map the coordinates and the CRS of its scene.

    Parameters
    ----------
    labels : (H, W) array
        Any label map, or a map of classes. A Dask array stays lazy.
    like : xarray.DataArray
        The scene.
    background : int, optional
        The label of left-out pixels, which is declared as nodata. The default is -1, or no nodata
        at all for an unsigned dtype.

    Returns
    -------
    xarray.DataArray
        With rioxarray, its ``rio.to_raster`` writes a GeoTIFF.

    Examples
    --------
    >>> import xarray
    >>> scene = xarray.DataArray([[1, 1, 9], [1, 1, 9]], {"y": [15, 5], "x": [5, 15, 25]})
    >>> labelled = to_xarray([[0, 0, 1], [0, 0, -1]], like=scene)
    >>> int(labelled.sel(x=25, y=15)), int(labelled.rio.nodata)
    (1, -1)
    """
    with _needing_the_extra("to_xarray"):
        from bass_rs.geo import _grid

    if not declared.is_a(like, "xarray", "DataArray"):
        raise TypeError(f"like must be an xarray.DataArray, got {scalars.describe(like)}")
    values = labels if declared.is_a(labels, "dask.array", "Array") else np.asarray(labels)
    if background is not None:
        background = scalars.integer("background", background, -(2**63), 2**64 - 1)
    elif values.dtype.kind in "if":
        background = -1
    return _grid.on_grid(values, like, background)


@by_axis_names
def polygons(
    labels: ArrayLike,
    like: Any = None,
    image: ArrayLike | None = None,
    *,
    groups: Group | Sequence[Group] = (),
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> geopandas.GeoDataFrame:
    """Outline and measure each region of a label map.

    The outlines follow the pixels' sides, and neighbours share the vertices of their border, so
    there are no gaps and no overlaps. A region in several pieces is a MultiPolygon.

    Parameters
    ----------
    labels : (H, W) integer array
        Any label map. Negative labels are left out.
    like : xarray.DataArray or an open rasterio dataset, optional
        Gives the coordinates and the CRS. By default that is `labels` or `image`, if one is a
        DataArray. Otherwise x is the column and y the row.
    image : array, optional
        Gives the columns ``mean_BAND`` and ``std_BAND``. The bands of a DataArray keep their
        names, and others are ``band1``, ``band2`` and so on. A DataArray's scale and offset are
        applied.
    groups : some of "intensity", "shape", "texture" and "neighbours"
        Adds the columns of these groups of `measure`, such as ``perimeter`` and ``max_BAND``.
        Lengths are in the units of the CRS, or in metres for longitude and latitude.
    background, mask, channel_axis, threads
        As for `region_graph`.

    Returns
    -------
    geopandas.GeoDataFrame
        The rows of `region_graph`, with ``label``, the number of ``pixels``, and the ``area`` and
        the centroid ``x``, ``y`` in the units of the CRS. In longitude and latitude, the area is in
        square metres.

    Examples
    --------
    >>> regions = polygons([[7, 7, 9], [3, 3, 9]], image=[[1, 3, 5], [0, 0, 5]])
    >>> regions[["label", "area", "mean_band1"]].values.tolist()
    [[3.0, 2.0, 0.0], [7.0, 2.0, 2.0], [9.0, 2.0, 5.0]]
    >>> regions.geometry[2].bounds
    (2.0, 0.0, 3.0, 2.0)
    """
    with _needing_the_extra("polygons"):
        from bass_rs.geo import _grid, _outlines

    threads, chosen = scalars.threads(threads), read_groups(groups, has_image=image is not None)
    regions = read_labels(labels, background=background, threads=threads)
    if len(regions.shape) != 2:
        raise ValueError(f"labels must have 2 axes to become polygons, got shape {regions.shape}")
    shape = regions.shape
    if like is None:
        like = next((a for a in (labels, image) if declared.is_a(a, "xarray", "DataArray")), None)
    if like is None:
        place = Place()
    elif declared.is_a(like, "xarray", "DataArray"):
        place = _grid.locate(like, shape)
    else:
        place = _place_of_dataset(like, shape)
    bands = _grid.bands(image, shape)
    picture = read_optional_image(image, regions, mask, channel_axis, threads, find_nan=False)
    block = Block(regions, picture, threads=threads)
    columns = _table.describe(_table.sums(block, place), place, bands, block.bands)
    columns |= _table.measures(block, chosen, place.sides(shape), bands)
    return _outlines.to_frame(columns | {"geometry": _outlines.trace(block, place)}, place)


def _place_of_dataset(like: Any, shape: tuple[int, int]) -> Place:
    if not hasattr(like, "gcps"):
        found = scalars.describe(like)
        raise TypeError(f"like must be an xarray.DataArray or a rasterio dataset, got {found}")
    if like.shape != shape:
        raise ValueError(f"like must have the labels' height and width, {shape}, got {like.shape}")
    return Place.of(like)


@contextmanager
def _needing_the_extra(function: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as missing:
        hint = f'geo.{function} needs {missing.name}: pip install "bass-rs[geo]"'
        raise ModuleNotFoundError(hint, name=missing.name) from missing
