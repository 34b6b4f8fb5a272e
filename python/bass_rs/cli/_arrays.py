"""Plain arrays, which do not say where their bands are."""

from pathlib import Path
from typing import Any

import numpy as np

from bass_rs import _declared
from bass_rs._input import ChannelAxis, find_channel_axis
from bass_rs.cli._picture import Limit, Picture


def read_npy(path: Path, limit: Limit, channel_axis: int | None, lazy: bool) -> Picture:
    try:
        array = np.load(path, mmap_mode="r")
    except ValueError as error:
        raise ValueError(f"is truncated, damaged or not an array of numbers ({error})") from error
    return Picture(load(array, limit, channel_axis, lazy))


def load(array: Any, limit: Limit, channel_axis: int | None, lazy: bool, nodata: Any = None) -> Any:
    shape = tuple(array.shape)
    if len(shape) == 3 and shape[2] > 4 and channel_axis is None:
        raise ValueError(
            f"has shape {shape}: say which axis holds the bands with --channel-axis. "
            "Stacks and volumes are not supported"
        )
    # One --channel-axis serves a folder that holds grey arrays too.
    named: ChannelAxis = "auto" if channel_axis is None or len(shape) == 2 else channel_axis
    axis = find_channel_axis(shape, named)
    if lazy:
        from bass_rs._tiled.source import as_pixels

        return as_pixels(array, axis, nodata)
    height, width = (length for index, length in enumerate(shape) if index != axis)
    limit.check(height, width, 1 if axis is None else shape[axis], array.dtype)
    array = np.asarray(array)
    pixels = array[..., None] if axis is None else np.moveaxis(array, axis, 2)
    return pixels if nodata is None else _declared.hide_nodata(pixels, nodata, 2)
