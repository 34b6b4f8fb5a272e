"""Which format a file has, from its first bytes. No decoder is needed for that."""

import gzip
import os
import re
import zlib
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import IO, cast


class Type(Enum):
    jpeg = "JPEG"
    png = "PNG"
    webp = "WebP"
    avif = "AVIF"
    gif = "GIF"
    bmp = "BMP"
    netpbm = "Netpbm"
    tiff = "TIFF"
    slide = "OpenSlide's slides"
    jpeg2000 = "JPEG 2000"
    envi = "ENVI"
    erdas = "Erdas Imagine"
    nifti = "NIfTI"
    analyze = "Analyze"
    mgh = "MGZ"
    dicom = "DICOM images"
    nrrd = "NRRD"
    metaimage = "MetaImage"
    npy = ".npy"
    zarr = "Zarr"


_CERTAIN = {
    Type.npy: rb"\x93NUMPY",
    Type.dicom: rb".{128}DICM",
    Type.tiff: rb"II[*+]\0|MM\0[*+]",
    Type.jpeg: rb"\xff\xd8\xff",
    Type.png: rb"\x89PNG",
    Type.gif: rb"GIF8[79]a",
    Type.webp: rb"RIFF.{4}WEBP",
    Type.avif: rb".{4}ftyp(?:.{4}){0,12}avi[fs]",
    Type.jpeg2000: rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    Type.erdas: rb"EHFA_HEADER_TAG",
    Type.nrrd: rb"NRRD000\d",
}
# A file of bare numbers may start like these by chance.
_LIKELY = {
    Type.bmp: rb"BM.{12}[\x0c-\x7c]\0\0\0",
    Type.netpbm: rb"P[1-6]\s",
    Type.metaimage: rb"(?:[^\0]*\n)?[ \t]*NDims[ \t]*=",
}
_GZIPPED_OR_NOT = {
    Type.nifti: rb".{344}n\+1\0|.{4}n\+2\0",
    Type.mgh: rb"\0\0\0\x01(?:\0\0(?!\0\0)..){4}\0\0\0[\0-\x0a]",
}
# These are told by the start of a header, NAME.hdr, beside their data.
_PAIRED = {
    Type.envi: rb"ENVI\s",
    Type.nifti: rb".{344}ni1\0|.{4}ni2\0",
    Type.analyze: rb"\x5c\x01\0\0|\0\0\x01\x5c",
}
_DATA_ENDINGS = (".img", ".dat", ".bil", ".bsq", ".bip", ".raw", ".bin", ".envi", "")
# Directories, waveforms, presentation states, raw data, reports, documents, and plans of therapy.
_DICOM_WITHOUT_IMAGE = re.compile(
    rb"\x02\0\x02\0UI..1\.2\.840\.10008\.(1\.3\.10|5\.1\.4\.1\.1\.(9|11|66|88|104|481\.[3-9])\b)",
    re.DOTALL,
)


def identify(path: Path) -> Type | None:
    """Slides are left to OpenSlide."""
    if path.is_dir():
        return Type.zarr
    with path.open("rb") as file:
        start = file.read(4096)
    kind = _match(_CERTAIN, start)
    if kind is Type.dicom and _DICOM_WITHOUT_IMAGE.search(start):
        return None
    if kind is None and (header := header_file(path)):
        kind = _match(_PAIRED, head(header))
    return kind or _match(_LIKELY, start) or _match(_GZIPPED_OR_NOT, head(path))


def _match(signatures: dict[Type, bytes], start: bytes) -> Type | None:
    found = (kind for kind, pattern in signatures.items() if re.match(pattern, start, re.DOTALL))
    return next(found, None)


def header_file(data: Path) -> Path | None:
    """Of a.img, that is a.hdr or a.img.hdr. Of a.img.gz, it is a.hdr.gz."""
    base, ending, packing = _split(data)
    bases = [base + ending, base] if ending.lower() in _DATA_ENDINGS else [base + ending]
    return _first_file(data, bases, [".hdr"], packing)


def data_file(path: Path) -> Path:
    """The file that a header describes. Any other file stands for itself."""
    base, ending, packing = _split(path)
    if ending.lower() != ".hdr" or not (path.is_file() and _match(_PAIRED, head(path))):
        return path
    if (found := _first_file(path, [base], _DATA_ENDINGS, packing)) is None:
        raise ValueError(f"is a header without its data file, such as {base}.img{packing}")
    return found


def _split(path: Path) -> tuple[str, str, str]:
    plain, packing = (Path(path.stem), ".gz") if path.suffix == ".gz" else (path, "")
    return plain.stem, plain.suffix, packing


def _first_file(
    beside: Path, bases: list[str], endings: list[str] | tuple[str, ...], packing: str
) -> Path | None:
    spellings = [spelling for ending in endings for spelling in (ending, ending.upper())]
    paths = (beside.parent / (base + ending + packing) for base in bases for ending in spellings)
    return next(filter(os.path.isfile, paths), None)


def is_zarr(path: Path) -> bool:
    return any(os.access(path / name, os.F_OK) for name in ("zarr.json", ".zarray", ".zgroup"))


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def unpacked(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if is_gzip(path) else path.open("rb")


def head(path: Path) -> bytes:
    """The start of a file's content. Of a gzip file that cannot be unpacked, nothing."""
    with suppress(gzip.BadGzipFile, zlib.error, EOFError), unpacked(path) as file:
        return file.read(4096)
    return b""
