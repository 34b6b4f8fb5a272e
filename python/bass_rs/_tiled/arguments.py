"""The checks of `segment_tiled`, all made at the call and without reading the image."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np
from dask.base import is_dask_collection

from bass_rs import _arguments, _declared
from bass_rs._bass import segment_features
from bass_rs._input import (
    MAX_PIXELS,
    MAX_SIDE,
    ChannelAxis,
    find_channel_axis,
    named_channel_axis,
    read_image,
)
from bass_rs._priors import Priors
from bass_rs._steering import Sizes, read_zones
from bass_rs._tiled.inputs import Inputs
from bass_rs._tiled.layout import lay_out
from bass_rs._tiled.source import as_pixels
from bass_rs._tiled.tile import Settings

_LONGEST_CHUNK = 4096
# A reach may cut the tip off a thin line, which a later tile would take for a mark of its own.
# This share of the mean area is therefore the least that a superpixel has.
_CRUMB = 1 / 64


def sliceable(name: str, value: Any) -> Any:
    if not isinstance(getattr(value, "dtype", None), np.dtype) or isinstance(value, np.generic):
        raise TypeError(
            f"{name} must be a Dask, Zarr or NumPy array, got {_arguments.describe(value)}"
        )
    if any(math.isnan(length) for length in value.shape):
        raise ValueError(f"{name} has chunks of unknown size; call its compute_chunk_sizes()")
    return np.asarray(value) if isinstance(value, np.matrix) else value


def read_arrays(
    array: Any, channel_axis: ChannelAxis, mask: Any = None, edges: Any = None, within: Any = None
) -> Inputs:
    """Return Dask arrays, with all the bands in each chunk."""
    shape = tuple(array.shape)
    try:
        axis = find_channel_axis(shape, named_channel_axis(array, channel_axis))
        bands = 1 if axis is None else shape[axis]
        read_image(np.broadcast_to(np.zeros((), array.dtype), (1, 1, bands)), channel_axis=-1)
    except (TypeError, ValueError) as error:
        raise type(error)(re.sub("^image", "array", str(error))) from None
    if 0 in shape:
        raise ValueError(f"array must have at least one pixel, got shape {shape}")
    pixels = as_pixels(array, axis, _declared.nodata(array))
    inputs = Inputs(
        pixels,
        _read_plane("mask", mask, pixels.shape[:2]),
        _read_plane("edges", edges, pixels.shape[:2]),
        _read_plane("within", within, pixels.shape[:2]),
    )
    # One pixel shows whether a type will do.
    if mask is not None:
        read_image(np.zeros((1, 1)), np.zeros((1, 1), mask.dtype))
    if within is not None:
        read_zones(np.zeros((1, 1), within.dtype), None, 1)
    return inputs


def _read_plane(name: str, plane: Any, shape: tuple[int, int]) -> Any:
    if plane is None:
        return None
    plane = sliceable(name, plane)
    axes = {(1, *shape): 0, (*shape, 1): 2, shape: None}
    if (found := tuple(plane.shape)) not in axes:
        raise ValueError(
            f"{name} must have the array's height and width, {shape}, got shape {found}"
        )
    if plane.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, got dtype {plane.dtype}")
    return as_pixels(plane, axes[found], _declared.nodata(plane))[..., 0]


def read_settings(
    shape: tuple[int, int, int],
    sizes: Sizes,
    regularity: float,
    priors: Priors | None,
    start_label: int,
    tile_size: int | None,
    threads: int | None,
) -> Settings:
    area = _arguments.real("area", sizes.area, 1, MAX_PIXELS)
    start_label = _arguments.start_label(start_label, 1)
    threads = _arguments.threads(threads)
    if tile_size is not None:
        tile_size = _arguments.integer("tile_size", tile_size, 1, MAX_SIDE)
    one_pixel = read_image(np.zeros((1, 1))).features(1)
    segment_features(one_pixel, 1, regularity=regularity, priors=priors, threads=1)

    layout = lay_out(*shape, area, sizes.least, tile_size)
    if layout.count > 1:
        sizes = replace(sizes, least=max(sizes.least, math.ceil(area * _CRUMB)))
    reach = layout.side + 2 * layout.halo
    window = min(reach, layout.height) * min(reach, layout.width)
    if window > MAX_PIXELS:
        raise ValueError(
            f"area={area:g} and tile_size={tile_size} call for tiles of {window:,} pixels, "
            f"and at most {MAX_PIXELS:,} will do"
        )
    # A mask can force a label on every second pixel, and a small area on each.
    fits = window * layout.count + max(start_label - 1, 0) <= _arguments.INT32_MAX
    dtype = np.dtype(np.int32) if fits else np.dtype(np.int64)
    return Settings(layout, area, sizes, regularity, priors, start_label, threads, dtype)


def result_chunks(array: Any, pixels: Any, labels: Any) -> tuple[tuple[int, ...], ...]:
    follows = is_dask_collection(array) and max(pixels.chunksize[:2]) <= _LONGEST_CHUNK
    chunks = pixels.chunks[:2] if follows else labels.chunks
    return tuple(tuple(length for length in lengths if length) for lengths in chunks)
