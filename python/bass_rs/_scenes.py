"""Checks of a label map together with its image, which stay lazy if the map is a Dask array."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bass_rs._blocks import Block, Blocks
from bass_rs._inputs import declared
from bass_rs._inputs.edges import read_edges
from bass_rs._inputs.images import ChannelAxis, read_image
from bass_rs._inputs.label_maps import (
    check_shape,
    read_cells,
    read_labels,
    read_optional_image,
    refuse_mask,
)
from bass_rs._tiled.arrays import Arrays

Scene = Block | Blocks


def dask_array(labels: Any) -> Any:
    """The Dask array that `labels` is, or that a DataArray holds. Otherwise None."""
    if type(labels) is np.ndarray:
        return None
    if declared.is_a(labels, "xarray", "DataArray"):
        labels = labels.data if labels.chunks else None
    return labels if declared.is_a(labels, "dask.array", "Array") else None


def read_scene(
    labels: ArrayLike,
    image: ArrayLike | None = None,
    *,
    edges: ArrayLike | None = None,
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> Scene:
    if dask_array(labels) is None:
        regions = read_labels(labels, background=background, threads=threads)
        picture = read_optional_image(image, regions, mask, channel_axis, threads, find_nan=False)
        edge_map = None if edges is None else read_edges(edges, regions.shape)
        return Block(regions, picture, edge_map, threads)
    return read_lazy_scene(labels, image, edges, background, mask, channel_axis, threads)


def read_lazy_scene(labels: Any, image: Any, *options: Any) -> Blocks:
    """As `read_blocks`, for an image of the labels' size."""
    blocks = read_blocks(labels, image, *options)
    if image is not None:
        check_shape("labels", blocks.shape, blocks.arrays.pixels.shape[:-1], lazy=True)
    return blocks


def read_blocks(
    labels: Any,
    image: Any = None,
    edges: Any = None,
    background: int | None = None,
    mask: Any = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> Blocks:
    """For labels that have a `dask_array`. It reads nothing, and leaves the image's size open."""
    from bass_rs._tiled.arguments import read_arrays, read_map, sliceable

    shape = tuple(sliceable("labels", labels).shape)
    check_shape("labels", shape, None, lazy=True)
    background = read_cells(np.zeros((1, 1), labels.dtype), background=background).background
    arrays = Arrays(None)
    if image is None:
        refuse_mask(mask)
    else:
        if not _has_numpy_dtype(image):
            given = read_image(image, None, channel_axis, axes=len(shape), find_nan=False)
            hidden = False if given.mask is None else ~given.mask[..., None]
            image = np.ma.masked_array(given.pixels, np.broadcast_to(hidden, given.pixels.shape))
            channel_axis = -1
        try:
            image, spacing = sliceable("image", image), (1,) * len(shape)
            arrays = read_arrays(image, channel_axis, spacing, _as_array(mask))
        except (TypeError, ValueError) as error:
            raise type(error)(re.sub(r"(^|the )array", r"\1image", str(error))) from None
    arrays = arrays._replace(edges=read_map("edges", _as_array(edges), shape))
    chunks = dask_array(labels).chunks
    return Blocks(read_map("labels", labels, shape), chunks, background, threads or 1, arrays)


def _has_numpy_dtype(array: Any) -> bool:
    return isinstance(getattr(array, "dtype", None), np.dtype)


def _as_array(values: Any) -> Any:
    return values if values is None or _has_numpy_dtype(values) else np.asanyarray(values)
