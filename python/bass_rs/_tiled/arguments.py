"""The checks of `segment_tiled`, all made at the call and without reading the image."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from dask.base import is_dask_collection

from bass_rs._inputs import declared, scalars
from bass_rs._inputs.images import (
    MAX_PIXELS,
    MAX_SIDE,
    ChannelAxis,
    Spacing,
    Weights,
    find_channel_axis,
    name_sides,
    named_channel_axis,
    read_image,
    read_spacing,
    read_weights,
    spatial_axes,
)
from bass_rs._inputs.label_maps import read_zones
from bass_rs._inputs.problem import Request
from bass_rs._tiled.arrays import Arrays
from bass_rs._tiled.layout import Layout, lay_out
from bass_rs._tiled.parts import converted, first_band
from bass_rs._tiled.source import as_pixels
from bass_rs._tiled.tile import Plan

_LONGEST_CHUNK = 4096
# The end of a reach may cut the tip off a thin line, and a later tile would make that tip a
# superpixel of its own. So no superpixel may be smaller than this share of the mean area.
_CRUMB = 1 / 64


def sliceable(name: str, value: Any) -> Any:
    if not isinstance(getattr(value, "dtype", None), np.dtype) or isinstance(value, np.generic):
        raise TypeError(
            f"{name} must be a Dask, Zarr or NumPy array, got {scalars.describe(value)}"
        )
    if any(math.isnan(length) for length in value.shape):
        raise ValueError(f"{name} has chunks of unknown size; call its compute_chunk_sizes()")
    return np.asarray(value) if isinstance(value, np.matrix) else value


def read_arrays(
    array: Any,
    channel_axis: ChannelAxis,
    spacing: Spacing = None,
    mask: Any = None,
    edges: Any = None,
    within: Any = None,
) -> Arrays:
    shape = tuple(array.shape)
    try:
        channel_axis = named_channel_axis(array, channel_axis)
        axis = find_channel_axis(shape, channel_axis, spatial_axes(shape, channel_axis, spacing))
        bands = 1 if axis is None else shape[axis]
        read_image(np.broadcast_to(np.zeros((), array.dtype), (1, 1, bands)), channel_axis=-1)
    except (TypeError, ValueError) as error:
        raise type(error)(re.sub("^image", "array", str(error))) from None
    if 0 in shape:
        raise ValueError(f"array must have at least one pixel, got shape {shape}")
    pixels = as_pixels(array, axis, declared.nodata(array))
    arrays = Arrays(
        pixels,
        read_map("mask", mask, pixels.shape[:-1]),
        read_map("edges", edges, pixels.shape[:-1]),
        read_map("within", within, pixels.shape[:-1]),
    )
    # One pixel is enough to check the dtype.
    if mask is not None:
        read_image(np.zeros((1, 1)), np.zeros((1, 1), mask.dtype))
    if within is not None:
        read_zones(np.zeros((1, 1), within.dtype), None)
    return arrays


def read_map(name: str, values: Any, shape: tuple[int, ...]) -> Any:
    if values is None:
        return None
    values = sliceable(name, values)
    band_axes = {(1, *shape): 0, (*shape, 1): len(shape), shape: None}
    if (found := tuple(values.shape)) not in band_axes:
        raise ValueError(
            f"{name} must have the array's {name_sides(shape)}, {shape}, got shape {found}"
        )
    if values.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, got dtype {values.dtype}")
    pixels = as_pixels(values, band_axes[found], declared.nodata(values))
    return converted(pixels, first_band, len(shape))


def read_plan(
    shape: tuple[int, ...],
    request: Request,
    spacing: Spacing,
    tile_size: int | Sequence[int] | None = None,
    threads: int | None = 1,
    weights: Weights = None,
) -> Plan:
    """`shape` ends with the number of bands."""
    axes, least = len(shape) - 1, request.checked().min_area or 1
    area = scalars.real("area", request.area, 1, MAX_PIXELS)
    lengths = read_spacing(spacing, axes)
    weights = read_weights(weights, shape[-1])
    threads = scalars.threads(threads)
    sides = _read_tile_size(tile_size, axes)
    layout = lay_out(shape[:-1], shape[-1], lengths, area, least, sides)
    if layout.count > 1:
        least = max(least, math.ceil(area * _CRUMB))
    if layout.largest_window > MAX_PIXELS:
        raise ValueError(
            f"area={area:g} and tile_size={tile_size} call for tiles of "
            f"{layout.largest_window:,} pixels, and at most {MAX_PIXELS:,} will do"
        )
    last = _most_labels(layout, area) * layout.count + max(request.start_label - 1, 0)
    dtype = np.dtype(np.int32) if last <= scalars.INT32_MAX else np.dtype(np.int64)
    of_tile = request._replace(min_area=least, start_label=0)
    return Plan(layout, area, of_tile, lengths, weights, request.start_label, threads, dtype)


def _read_tile_size(tile_size: int | Sequence[int] | None, axes: int) -> list[int] | None:
    if tile_size is None:
        return None
    sides = tile_size if isinstance(tile_size, tuple | list) else [tile_size] * axes
    if len(sides) != axes:
        found = scalars.describe(tile_size)
        raise ValueError(f"tile_size must be one number or {axes}, got {found}")
    return [scalars.integer("tile_size", side, 1, MAX_SIDE) for side in sides]


def _most_labels(layout: Layout, area: float) -> int:
    """In one tile, which may have a piece of `within` for each pixel of its core.

    On top of those, it asks for up to 4 times its share by area. `max_area` can force up to 6
    times that share on branching pieces, since a voxel has 6 neighbours.
    """
    window, core = layout.largest_window, math.prod(map(min, layout.sides, layout.shape))
    return min(window, core + math.ceil(16 * window / area))


def result_chunks(array: Any, pixels: Any, labels: Any) -> tuple[tuple[int, ...], ...]:
    """Other chunks than the tiles would make Dask hold whole layers of a volume's labels."""
    follows = (
        labels.ndim == 2
        and is_dask_collection(array)
        and max(pixels.chunksize[:2]) <= _LONGEST_CHUNK
    )
    chunks = pixels.chunks[:2] if follows else labels.chunks
    return tuple(tuple(length for length in lengths if length) for lengths in chunks)
