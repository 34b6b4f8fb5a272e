"""DICOM, NRRD and MetaImage. SimpleITK reports every position to the left, back and top (LPS)."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK
from numpy.typing import NDArray

from bass_rs.cli._grid import Grid, Kind, Scan, mirrored
from bass_rs.cli._outputs import Format
from bass_rs.cli._parts import whole
from bass_rs.cli._picture import Picture, Reading
from bass_rs.cli.formats import _axes
from bass_rs.cli.formats._itk_header import Header
from bass_rs.cli.formats._signatures import Type, head, identify

sitk: Any = SimpleITK
sitk.ProcessObject.SetGlobalWarningDisplay(False)

_READERS = {Type.dicom: "GDCMImageIO", Type.nrrd: "NrrdImageIO", Type.metaimage: "MetaImageIO"}
_SERIES, _SERIES_NUMBER, _POSITION, _FRAME_TIME = "0020|000e", "0020|0011", "0020|0032", "0018|1063"
_BITS = "0028|0100"
_RUN_LENGTHS, _BIG_ENDIAN = b"1.2.840.10008.1.2.5", b"1.2.840.10008.1.2.2"


@dataclass(frozen=True)
class Membership:
    """Which series a DICOM file belongs to, and where it lies. Any of these may be empty."""

    series: str
    number: str
    position: str


def describe(path: Path, reading: Reading) -> Picture:
    kind = identify(path) or Type.dicom
    header = Header() if kind is Type.dicom else Header.of(path, kind)
    with _open(path, kind) as file:
        count, bands = file.GetDimension(), file.GetNumberOfComponents()
        letters = "XYT" if file.HasMetaDataKey(_FRAME_TIME) else "XYZTQ"
        sides = (*file.GetSize()[::-1], bands)
        dtype = sitk.GetArrayViewFromImage(sitk.Image([1, 1], file.GetPixelID())).dtype
        scan = Scan(mirrored(_affine(file)), min(count, 3))
        if kind is Type.dicom:
            _refuse_what_gdcm_misreads(file, head(path))
    axes = _axes.by_letters(sides, letters[:count][::-1] + "C", reading)
    parts = whole(axes.shape(sides), dtype, partial(_decode, path, kind, header, axes, sides))
    grid = Grid.of_scan(scan, [count - 1 - axis for axis in axes.spatial], header.unit, Kind.itk)
    return Picture(parts, grid=grid, form=Format.nii, seekable=False)


def membership(path: Path) -> Membership:
    with _open(path, Type.dicom) as file:
        tags = (_SERIES, _SERIES_NUMBER, _POSITION)
        found = (file.GetMetaData(tag) if file.HasMetaDataKey(tag) else "" for tag in tags)
        return Membership(*(value.strip(" \0") for value in found))


@contextmanager
def _open(path: Path, kind: Type) -> Iterator[Any]:
    if any("\ud800" <= letter <= "\udfff" for letter in str(path)):  # It would abort the process.
        raise ValueError("has a path that is not valid UTF-8, which SimpleITK needs; rename it")
    file = sitk.ImageFileReader()
    file.SetImageIO(_READERS[kind])
    file.SetFileName(str(path))
    try:
        file.ReadImageInformation()
        yield file
    except RuntimeError as error:
        # The first line is a place in the library's source.
        cause = str(error).strip().splitlines()[-1].rpartition("): ")[2]
        detail = "" if cause.startswith("Reason:") else f" ({cause})"
        raise ValueError(
            f"is truncated, damaged or of a kind that ITK cannot read{detail}"
        ) from None


def _refuse_what_gdcm_misreads(file: Any, start: bytes) -> None:
    bits = int(file.GetMetaData(_BITS)) if file.HasMetaDataKey(_BITS) else 0
    if _RUN_LENGTHS in start and file.GetNumberOfComponents() > 1 and bits > 8:
        raise ValueError("has colours of more than 8 bits in run lengths, which is unsupported")
    if _BIG_ENDIAN in start and bits > 16:
        raise ValueError("has big-endian numbers of 32 bits, which is unsupported")


def _affine(file: Any) -> NDArray[np.float64]:
    count, affine = file.GetDimension(), np.eye(4)
    steps, kept = np.reshape(file.GetDirection(), (count, count)) * file.GetSpacing(), min(count, 3)
    affine[:kept, :kept], affine[:kept, 3] = steps[:kept, :kept], file.GetOrigin()[:kept]
    return affine


def _decode(
    path: Path, kind: Type, header: Header, axes: _axes.Axes, sides: tuple[int, ...]
) -> NDArray[Any]:
    with _open(path, kind) as file:
        values = sitk.GetArrayFromImage(file.Execute())
    header.verify()
    return axes.cut(values.reshape(sides), *[slice(None)] * len(axes.spatial))
