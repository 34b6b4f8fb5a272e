"""NIfTI, Analyze and MGZ.

Their first axis varies fastest, so their axes (i, j, k) are the columns, rows and planes.
"""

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
from bass_rs.cli._grid import Grid, Kind, Scan
from bass_rs.cli._outputs import SOFTWARE, Format
from bass_rs.cli._parts import slabs
from bass_rs.cli._picture import Alpha, Picture, Reading, Report
from bass_rs.cli.formats import _axes
from bass_rs.cli.formats._signatures import Type, head, header_file, identify, is_gzip, unpacked

# nibabel would print each harmless repair of a header, without the file's name.
logging.getLogger("nibabel.global").disabled = True

_GEOMETRY = (
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("sform_code", "srow_x", "srow_y", "srow_z", "pixdim", "xyzt_units", "dim_info"),
)
_UNITS = {1: "meter", 2: "millimeter", 3: "micrometer"}
_NIFTIS = {
    b"n+1\0": nibabel.Nifti1Image,
    b"n+2\0": nibabel.Nifti2Image,
    b"ni1\0": nibabel.Nifti1Pair,
    b"ni2\0": nibabel.Nifti2Pair,
}
_LONGEST_IN_VERSION_1 = 2**15 - 1


def describe(path: Path, reading: Reading) -> Picture:
    with _open(path) as (image, _):
        stored = image.dataobj
    sides = tuple(map(int, stored.shape))
    axes = _axes.by_letters(sides, "XYZTCQQ"[: len(sides)], reading)
    shape, dtype, colours = axes.shape(sides), stored.dtype, stored.dtype.names
    seekable = not is_gzip(path)
    if seekable and path.stat().st_size < stored.offset + math.prod(sides) * dtype.itemsize:
        raise ValueError("is truncated")
    if colours and axes.band is not None:
        raise ValueError("holds several colour images; save each as a file of its own")
    if colours:
        shape, dtype = (*shape[:-1], len(colours)), np.dtype(np.uint8)
    elif (stored.slope, stored.inter) != (1, 0):
        dtype = np.promote_types(dtype, np.float32)
    parts = Parts(shape, dtype, (1,) * len(axes.spatial), partial(_box, path, axes, dtype))
    alpha = Alpha(3) if colours and len(colours) == 4 else None
    return Picture(parts, grid=_grid(image, axes), form=Format.nii, alpha=alpha, seekable=seekable)


def write(path: Path, labels: Any, grid: Grid, report: Report) -> None:
    shape = (*labels.shape[::-1], 1)[: max(len(labels.shape), grid.scan.axes if grid.scan else 0)]
    source = grid.header if grid.kind is Kind.nibabel else None
    long = isinstance(source, nibabel.Nifti2Header) or max(shape) > _LONGEST_IN_VERSION_1
    kind: Any = nibabel.Nifti2Header if long else nibabel.Nifti1Header
    header = kind(endianness="<")
    header.set_data_shape(shape)
    if source is None:
        _set_geometry(header, grid)
    else:
        for name in _GEOMETRY:
            header[name] = source[name]
    header.set_data_dtype(np.int32)
    header.set_intent("label")
    header["descrip"] = SOFTWARE
    # Without a name and a time in the gzip header, every run writes the same bytes.
    with path.open("wb") as file, gzip.GzipFile("", "wb", 1, file, mtime=0) as stream:
        header.write_to(stream)
        for slab in slabs(labels, report):
            stream.write(slab.data)


def _set_geometry(header: Any, grid: Grid) -> None:
    code = next((code for code, unit in _UNITS.items() if unit == grid.unit), 2)
    header["xyzt_units"] = code if grid.unit else 0
    factor = grid.factor_to(_UNITS[code]) or 1
    if grid.scan:
        affine = np.diag([factor, factor, factor, 1]) @ grid.scan.affine
        header.set_qform(affine, "scanner")
        header.set_sform(affine, "scanner")
        return
    lengths = np.array(grid.lengths[::-1], float) * factor if grid.is_complete else ()
    # With no affine, readers would mirror the first axis.
    header.set_qform(np.diag([*(*lengths, 1, 1, 1)[:3], 1]), "aligned")


@contextmanager
def _open(path: Path) -> Iterator[tuple[Any, Any]]:
    """Yield the image and the stream of its data. `nibabel.load` would go by the file's name."""
    damage = (
        *(nibabel.spatialimages.HeaderDataError, nibabel.wrapstruct.WrapStructError),
        *(nibabel.freesurfer.mghformat.MGHError, gzip.BadGzipFile, zlib.error, EOFError),
    )
    kind, header = _image_class(path)
    with unpacked(path) as stream, unpacked(header) as header_stream:
        files = kind.make_file_map({"image": stream, "header": header_stream})
        if "mat" in files:  # Where SPM keeps the affine of an Analyze file.
            files["mat"].filename = str(path.with_suffix(".mat"))
        try:
            yield kind.from_file_map(files), stream
        except damage as error:
            raise ValueError(f"is truncated or damaged ({error})") from None


def _image_class(path: Path) -> tuple[Any, Path]:
    """Also return the file that holds the header."""
    kind = identify(path)
    if kind is Type.mgh:
        return nibabel.MGHImage, path
    header = header_file(path) or path
    if kind is Type.analyze:
        return nibabel.Spm2AnalyzeImage, header
    for file in (path, header):
        start = head(file)
        if found := _NIFTIS.get(start[344:348]) or _NIFTIS.get(start[4:8]):
            return found, file
    raise ValueError("is truncated or damaged")


def _box(path: Path, axes: _axes.Axes, dtype: np.dtype[Any], *box: slice) -> NDArray[Any]:
    with _open(path) as (image, stream):
        values = axes.cut(image.dataobj, *box)
        while isinstance(stream, gzip.GzipFile) and stream.read(2**20):
            pass  # The checksum is at the end.
    if values.dtype.names:
        return structured_to_unstructured(values[..., 0])
    return values.astype(dtype, copy=False)


def _grid(image: Any, axes: _axes.Axes) -> Grid:
    """The affine decides, since programs that resample often leave the header's zooms behind."""
    header = image.header if isinstance(image.header, nibabel.Nifti1Header) else None
    unit = "millimeter" if header is None else _UNITS.get(int(header["xyzt_units"]) % 8)
    scan = Scan(image.affine, min(len(image.shape), 3))
    grid = Grid.of_scan(scan, axes.spatial, unit, Kind.nibabel, header)
    # Where they agree, the zooms are the rounder numbers.
    zooms = tuple(map(float, image.header.get_zooms()[: len(axes.spatial)][::-1]))
    agree = grid.is_complete and np.allclose(np.array(grid.lengths), zooms, rtol=1e-4, atol=0)
    return replace(grid, lengths=zooms) if agree else grid
