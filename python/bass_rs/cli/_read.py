"""Opening a file by what it holds, whatever its name says."""

from pathlib import Path

import numpy as np

from bass_rs.cli import _arrays, _photograph, _slide, _tiff
from bass_rs.cli._picture import Limit, Picture

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read(path: Path, limit: Limit, channel_axis: int | None, lazy: bool) -> Picture:
    """With `lazy`, the formats that can be read in parts come as Dask arrays."""
    if path.is_dir():
        from bass_rs.cli import _zarr

        return _zarr.read(path, limit, channel_axis, lazy)
    # Workers may have another current directory, and GDAL reads a prefix such as `zip:`.
    path = path.absolute()
    with path.open("rb") as file:
        signature = file.read(16)
    if not signature:
        raise ValueError("is empty")
    if signature.startswith(np.lib.format.MAGIC_PREFIX):
        return _arrays.read_npy(path, limit, channel_axis, lazy)
    if _slide.is_slide(path):
        return _slide.read(path, limit, lazy)
    if signature.startswith(_TIFF_SIGNATURES):
        return _tiff.read(path, limit, lazy)
    return _photograph.read(path, signature, limit)
