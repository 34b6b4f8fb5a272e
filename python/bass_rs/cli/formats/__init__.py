"""The files that the command reads and writes, with one module for each library.

A reader is a module with `describe(path, reading) -> Picture`. It reads only the header: the
picture's pixels are `Parts`, which decode on demand. A module is imported when a file needs it.
"""

from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

from bass_rs.cli._picture import Picture, Reading
from bass_rs.cli.formats._signatures import Type, data_file, head, identify

_READERS = {
    Type.npy: "_numpy",
    Type.zarr: "_zarr",
    Type.tiff: "_tiff",
    Type.slide: "_openslide",
    **dict.fromkeys([Type.jpeg, Type.png, Type.gif, Type.webp, Type.avif], "_photograph"),
    **dict.fromkeys([Type.bmp, Type.netpbm], "_pillow"),
    **dict.fromkeys([Type.jpeg2000, Type.envi, Type.erdas], "_gdal"),
    **dict.fromkeys([Type.nifti, Type.analyze, Type.mgh], "_nibabel"),
    **dict.fromkeys([Type.dicom, Type.nrrd, Type.metaimage], "_itk"),
}


def describe(path: Path, reading: Reading) -> Picture:
    """Open a file by what it holds, whatever its name says."""
    kind = identify(path := data_file(path))
    if kind is not Type.zarr:
        # Workers may have another current directory, and GDAL reads a prefix such as `zip:`.
        path = path.absolute()
    if kind in (Type.tiff, Type.dicom, None) or path.suffix.lower() == ".mrxs":
        from bass_rs.cli.formats._openslide import is_slide

        kind = Type.slide if is_slide(path) else kind
    if kind is None:
        raise ValueError(_why_unread(path))
    picture: Picture = import_module(f"{__name__}.{_READERS[kind]}").describe(path, reading)
    return replace(picture, locate=cache(picture.locate))


def _why_unread(path: Path) -> str:
    if not head(path):
        return "is truncated or damaged" if path.stat().st_size else "is empty"
    formats = ", ".join(kind.value for kind in Type)
    return f"is in an unsupported format, or is not an image. The formats are {formats}"
