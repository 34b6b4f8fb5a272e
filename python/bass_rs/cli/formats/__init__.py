"""Opening a file by what it holds, whatever its name says."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from bass_rs.cli import _arrays, _nifti, _photograph, _slide, _tiff
from bass_rs.cli._picture import Picture, Reading
from bass_rs.cli._write import Format

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read(path: Path, reading: Reading) -> Picture:
    if path.is_dir():
        from bass_rs.cli import _zarr

        return _zarr.read(path, reading)
    # Workers may have another current directory, and GDAL reads a prefix such as `zip:`.
    path = path.absolute()
    if not (signature := _signature(path)):
        raise ValueError("is empty")
    if signature.startswith(np.lib.format.MAGIC_PREFIX):
        return _arrays.read(path, reading)
    if _nifti.is_nifti(path):
        return _nifti.read(path, reading)
    if _slide.is_slide(path):
        return _slide.read(path, reading)
    if signature.startswith(_TIFF_SIGNATURES):
        return _tiff.read(path, reading)
    return _photograph.read(path, signature, reading.limit)


def matching_format(path: Path, reading: Reading) -> Format | None:
    """The format of a volume or a NIfTI file, from its header. None for any other image."""
    with suppress(Exception):  # `read` meets the same error in its turn, and it is reported then.
        if path.is_dir():
            from bass_rs.cli import _zarr

            return Format.zarr if _zarr.is_volume(path, reading) else None
        signature = _signature(path)
        if signature.startswith(np.lib.format.MAGIC_PREFIX):
            return Format.npy if _arrays.is_volume(path, reading) else None
        if signature.startswith(_TIFF_SIGNATURES):
            return Format.tif if _tiff.is_volume(path, reading) else None
        return Format.nii if _nifti.is_nifti(path) else None
    return None


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)
