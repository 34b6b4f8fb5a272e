"""NIfTI. Its first axis varies fastest, so its axes (i, j, k) are the columns, rows and planes."""

import gzip
import logging
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from bass_rs._tiled.parts import Parts
from bass_rs.cli import _axes
from bass_rs.cli._grid import Grid, Kind
from bass_rs.cli._parts import load, slabs
from bass_rs.cli._picture import Picture, Reading, Report
from bass_rs.cli._results import SOFTWARE, head, is_gzip

# nibabel would print each harmless repair of a header, without the file's name.
logging.getLogger("nibabel.global").disabled = True

_GEOMETRY = (
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("sform_code", "srow_x", "srow_y", "srow_z", "pixdim", "xyzt_units", "dim_info"),
)
_UNITS = {1: "meter", 2: "millimeter", 3: "micrometer"}
_LONGEST_IN_VERSION_1 = 2**15 - 1


def is_nifti(path: Path) -> bool:
    return _image_class(path) is not None


def read(path: Path, reading: Reading) -> Picture:
    with _open(path) as (image, _):
        header, stored = image.header, image.dataobj
    axes = _axes.by_letters(stored.shape, "XYZTCQQ"[: stored.ndim], reading)
    shape, dtype, colours = axes.shape(stored.shape), stored.dtype, stored.dtype.names
    if is_gzip(path):
        reading = replace(reading, lazy=False)  # It can be read only from its start.
    elif path.stat().st_size < stored.offset + math.prod(stored.shape) * dtype.itemsize:
        raise ValueError("is truncated")
    if colours and axes.band is not None:
        raise ValueError("holds several colour images; save each as a file of its own")
    if colours:
        shape, dtype = (*shape[:-1], len(colours)), np.dtype(np.uint8)
    elif (stored.slope, stored.inter) != (1, 0):
        dtype = np.promote_types(dtype, np.float32)
    parts = Parts(shape, dtype, (1,) * len(axes.spatial), partial(_box, path, axes, dtype))
    alpha = 3 if colours and len(colours) == 4 else None
    return Picture(load(parts, reading, alpha), grid=_grid(header, axes))


def lie_alike(first: Grid, second: Grid) -> bool:
    """Whether two files' affines agree, up to the rounding of their headers."""
    one, other = (grid.header.get_best_affine()[:3] for grid in (first, second))
    voxel = np.abs(one[:, :3]).max()
    return bool(np.allclose(one, other, rtol=0, atol=voxel * np.array([1e-3, 1e-3, 1e-3, 0.05])))


def write(path: Path, labels: Any, grid: Grid, report: Report) -> None:
    shape = labels.shape[::-1]
    if grid.kind is Kind.nifti:
        header = type(grid.header)(endianness="<")
        header.set_data_shape((*shape, 1)[: max(len(shape), min(grid.header["dim"][0], 3))])
        for name in _GEOMETRY:
            header[name] = grid.header[name]
    else:
        header = _new_header(shape, grid)
    header.set_data_dtype(np.int32)
    header.set_intent("label")
    header["descrip"] = SOFTWARE
    # Without a name and a time in the gzip header, every run writes the same bytes.
    with path.open("wb") as file, gzip.GzipFile("", "wb", 1, file, mtime=0) as stream:
        header.write_to(stream)
        for slab in slabs(labels, report):
            stream.write(slab.data)


def _new_header(shape: tuple[int, ...], grid: Grid) -> Any:
    long = max(shape) > _LONGEST_IN_VERSION_1
    kind: Any = nibabel.Nifti2Header if long else nibabel.Nifti1Header
    header = kind(endianness="<")
    header.set_data_shape(shape)
    if grid.is_complete:
        code = next((code for code, unit in _UNITS.items() if unit == grid.unit), 2)
        header["xyzt_units"] = code if grid.unit else 0
        lengths = np.array(grid.lengths[::-1], float)
        header.set_zooms(lengths * (grid.factor_to(_UNITS[code]) or 1))
    # With no affine, readers would mirror the first axis.
    header.set_qform(np.diag([*(*header.get_zooms(), 1)[:3], 1]), "aligned")
    return header


def _image_class(path: Path) -> Any:
    start = head(path)
    if start[344:348] == b"n+1\0":
        return nibabel.Nifti1Image
    return nibabel.Nifti2Image if start[4:8] == b"n+2\0" else None


@contextmanager
def _open(path: Path) -> Iterator[tuple[Any, Any]]:
    """`nibabel.load` would go by the file's name."""
    damage = (nibabel.spatialimages.HeaderDataError, gzip.BadGzipFile, zlib.error, EOFError)
    with gzip.open(path) if is_gzip(path) else path.open("rb") as stream:
        try:
            yield _image_class(path).from_stream(stream), stream
        except (*damage, nibabel.wrapstruct.WrapStructError) as error:
            raise ValueError(f"is truncated or damaged ({error})") from None


def _box(path: Path, axes: _axes.Axes, dtype: np.dtype[Any], *box: slice) -> NDArray[Any]:
    with _open(path) as (image, stream):
        values = axes.cut(image.dataobj, *box)
        while isinstance(stream, gzip.GzipFile) and stream.read(2**20):
            pass  # The checksum is at the end.
    if values.dtype.names:
        return structured_to_unstructured(values[..., 0])
    return values.astype(dtype, copy=False)


def _grid(header: Any, axes: _axes.Axes) -> Grid:
    """The affine decides, since programs that resample often leave the header's zooms behind."""
    affine, zooms = header.get_best_affine()[:3], header["pixdim"][1:4]
    lengths = np.linalg.norm(affine[:, :3], axis=0)
    turn = np.divide(affine[:, :3], lengths, out=np.zeros((3, 3)), where=lengths > 0)
    lengths = zooms if np.allclose(lengths, zooms, rtol=1e-4, atol=0) else lengths
    return Grid.of(
        [lengths[axis] if axis < 3 else None for axis in axes.spatial],
        [_UNITS.get(int(header["xyzt_units"]) % 8)] * len(axes.spatial),
        affine[::-1, 3].tolist() if axes.is_volume else (),
        turn=turn[::-1, ::-1],
        kind=Kind.nifti,
        header=header,
    )
