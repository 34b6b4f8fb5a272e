"""Opening a file by what it holds, whatever its name says."""

from pathlib import Path
from typing import Any

import numpy as np

from bass_rs._input import ChannelAxis, find_channel_axis
from bass_rs.cli import _photograph, _tiff
from bass_rs.cli._picture import Limit, Picture, stack_error

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read(path: Path, limit: Limit, channel_axis: int | None, lazy: bool) -> Picture:
    """With `lazy`, the formats that can be read in parts come as Dask arrays."""
    if path.is_dir():
        return _read_zarr(path, limit, channel_axis, lazy)
    with path.open("rb") as file:
        signature = file.read(8)
    if not signature:
        raise ValueError("is empty")
    if signature.startswith(_TIFF_SIGNATURES):
        return _tiff.read(path, limit, lazy)
    if signature.startswith(np.lib.format.MAGIC_PREFIX):
        return _read_array(_map_npy(path), limit, channel_axis, lazy)
    return _photograph.read(path, signature, limit)


def _map_npy(path: Path) -> Any:
    try:
        return np.load(path, mmap_mode="r")
    except ValueError as error:
        raise ValueError(f"is truncated, damaged or not an array of numbers ({error})") from error


def _read_array(array: Any, limit: Limit, channel_axis: int | None, lazy: bool) -> Picture:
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
        from bass_rs._tiled.source import as_dask

        array = as_dask(array, axis)
    else:
        height, width = (length for index, length in enumerate(shape) if index != axis)
        limit.check(height, width, 1 if axis is None else shape[axis], array.dtype)
        array = np.asarray(array)
    return Picture(array[..., None] if axis is None else np.moveaxis(array, axis, 2))


def _read_zarr(path: Path, limit: Limit, channel_axis: int | None, lazy: bool) -> Picture:
    import zarr

    # Workers may have another current directory.
    stored: Any = zarr.open(str(path.resolve()), mode="r")
    if isinstance(stored, zarr.Group):
        arrays = ", ".join(str(path / name) for name in sorted(stored.array_keys())[:5])
        raise ValueError(f"is a Zarr group; name one of its arrays ({arrays or 'it has none'})")
    limit.check_bytes(stored.chunks, stored.dtype)
    if stored.ndim > 3:  # OME-Zarr has axes for time and depth even in a single picture.
        import dask.array as da

        single = tuple(axis for axis, length in enumerate(stored.shape[:-2]) if length == 1)
        if stored.ndim - len(single) > 3:
            raise stack_error(f"shape {stored.shape}")
        stored = da.from_zarr(stored).squeeze(single)
    return _read_array(stored, limit, channel_axis, lazy)
