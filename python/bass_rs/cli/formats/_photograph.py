"""JPEG, PNG, WebP and their like. libvips keeps 16-bit colour, which Pillow cuts to 8 bits."""

import logging
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyvips
from numpy.typing import NDArray

from bass_rs.cli._parts import upright, whole
from bass_rs.cli._picture import Picture, Reading, stack_error, without_alpha
from bass_rs.cli.formats._signatures import Type, head, identify
from bass_rs.geo._place import Place

# Errors arrive as exceptions; the log would repeat them without the file's name.
logging.getLogger("pyvips").addHandler(logging.NullHandler())
pyvips.cache_set_max(0)

_LOADERS = {
    Type.jpeg: "jpegload_source",
    Type.png: "pngload_source",
    Type.webp: "webpload_source",
    Type.gif: "gifload_source",
    Type.avif: "heifload_source",
    Type.tiff: "tiffload_source",
}
_PNG_COLOUR_TYPE, _PALETTE = slice(25, 26), b"\x03"
# libjpeg only warns of damage in the middle of a file, so warnings are errors, except for these.
_HARMLESS = re.compile(
    "Invalid SOS parameters|unknown JFIF revision|Unknown Adobe color transform|bad ICC marker"
    "|extraneous bytes before marker 0x(?!d[0-7])"
)


def describe(path: Path, reading: Reading) -> Picture:
    kind = identify(path) or Type.tiff
    with _open(path, kind, "error") as image:
        if (frames := _count_frames(path, image)) > 1:
            raise stack_error(f"{frames} frames")
        orientation = image.get("orientation") if image.get_typeof("orientation") else 1
        image = _in_rgb(image)
        shape = image.height, image.width, image.bands - (image.bands in (2, 4))
        dtype = pyvips.vimage.FORMAT_TO_TYPESTR[image.format]
    parts = whole(shape, dtype, partial(_decode, path, kind))
    if reading.stored and _has_a_palette(path, kind):
        from bass_rs.cli.formats import _pillow

        parts = _pillow.describe(path, reading).pixels
    picture = Picture(upright(parts, orientation), seekable=False)
    if kind in (Type.jpeg, Type.png) and orientation == 1:
        return replace(picture, locate=partial(_locate, path, kind))
    return picture


def _has_a_palette(path: Path, kind: Type) -> bool:
    return kind is Type.gif or (kind is Type.png and head(path)[_PNG_COLOUR_TYPE] == _PALETTE)


def _locate(path: Path, kind: Type) -> Place:
    """A world file or another sidecar may make it a map. GDAL is imported only if there is one."""
    own = path.suffix[1:]
    endings = [f".{own[:1]}{own[-1:]}w", f".{own}w", ".jpw", ".wld", ".tab", ".aux"]
    names = [path.stem + spelling for end in endings for spelling in (end.lower(), end.upper())]
    names += [path.name + ending for ending in (".aux.xml", ".aux", ".AUX")]
    if not any(os.path.exists(path.parent / name) for name in names):  # noqa: PTH110  Long names.
        return Place()

    from bass_rs.cli.formats import _gdal

    return _gdal.locate(path, kind)


@contextmanager
def _open(path: Path, kind: Type, fail_on: str) -> Iterator[Any]:
    pyvips.vips_lib.vips_error_clear()  # It still holds the warnings of earlier files.
    # By descriptor, since libvips would take brackets in a name for options.
    with path.open("rb") as file:
        source = pyvips.Source.new_from_descriptor(file.fileno())
        try:
            yield getattr(pyvips.Image, _LOADERS[kind])(
                source, access="sequential", fail_on=fail_on
            )
        except pyvips.Error as error:
            cause = "; ".join(dict.fromkeys((error.detail or error.message).strip().splitlines()))
            raise ValueError(f"is damaged ({cause})") from error


def _decode(path: Path, kind: Type) -> NDArray[Any]:
    if kind is Type.jpeg:
        try:
            return _pixels(path, kind, "warning")
        except ValueError as error:
            if not _HARMLESS.search(str(error)):
                raise
    return _pixels(path, kind, "error")


def _pixels(path: Path, kind: Type, fail_on: str) -> NDArray[Any]:
    with _open(path, kind, fail_on) as image:
        pixels: NDArray[Any] = _in_rgb(image).numpy().reshape(image.height, image.width, -1)
    return without_alpha(pixels) if pixels.shape[2] in (2, 4) else pixels


def _count_frames(path: Path, image: Any) -> int:
    loader = image.get("vips-loader")
    if loader.startswith("png"):
        return _count_png_frames(path)
    return 1 if loader.startswith("tiff") else int(image.get_n_pages())


def _count_png_frames(path: Path) -> int:
    """libvips overlooks animation, and Pillow refuses a file with long notes."""
    with path.open("rb") as file:
        file.seek(8)
        while len(chunk := file.read(12)) == 12:
            length, kind, frames = struct.unpack(">I4sI", chunk)
            if kind in (b"acTL", b"IDAT"):
                return int(frames) if kind == b"acTL" else 1
            file.seek(length, 1)
    return 1


def _in_rgb(image: Any) -> Any:
    if image.interpretation in ("lab", "labs", "labq"):
        return image.colourspace("srgb")
    if image.interpretation != "cmyk":
        return image
    if image.get_typeof("icc-profile-data"):
        return image.icc_transform("srgb", embedded=True)
    light, full = image.invert(), 255 if image.format == "uchar" else 65535
    colours = (light[:3] * light[3] / full).rint().cast(image.format)
    return colours.bandjoin(image[4]) if image.bands > 4 else colours
