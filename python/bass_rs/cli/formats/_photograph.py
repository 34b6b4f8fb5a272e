"""JPEG, PNG, WebP and their like. libvips keeps 16-bit colour, which Pillow cuts to 8 bits."""

import logging
import re
import struct
from functools import partial
from pathlib import Path
from typing import Any

import netpbmfile
import numpy as np
import pyvips
from numpy.typing import NDArray
from PIL import Image

from bass_rs.cli import _gdal
from bass_rs.cli._picture import Limit, Picture, stack_error, upright, without_alpha

# Errors arrive as exceptions; the log would repeat them without the file's name.
logging.getLogger("pyvips").addHandler(logging.NullHandler())
pyvips.cache_set_max(0)
Image.MAX_IMAGE_PIXELS = None  # `Limit` checks the size instead.

_LOADERS = ("jpeg", "png", "webp", "gif", "heif", "tiff")
_JPEG, _PNG = b"\xff\xd8", b"\x89PNG"
# libjpeg only warns of damage in the middle of a file, so warnings are errors, except for these.
_HARMLESS = re.compile(
    "Invalid SOS parameters|unknown JFIF revision|Unknown Adobe color transform|bad ICC marker"
    "|extraneous bytes before marker 0x(?!d[0-7])"
)


def read(path: Path, signature: bytes, limit: Limit) -> Picture:
    # The wheels of libvips leave out BMP and Netpbm.
    if signature.startswith(b"BM"):
        return read_with_pillow(path, "BMP", limit)
    if re.match(rb"P[1-6]\s", signature):
        return _read_netpbm(path, limit)
    if not signature.startswith(_JPEG):
        return _read_with_vips(path, signature, limit, "error")
    try:
        return _read_with_vips(path, signature, limit, "warning")
    except ValueError as error:
        if not _HARMLESS.search(str(error)):
            raise
        return _read_with_vips(path, signature, limit, "error")


def _read_with_vips(path: Path, signature: bytes, limit: Limit, fail_on: str) -> Picture:
    driver = "JPEG" if signature.startswith(_JPEG) else "PNG" if signature.startswith(_PNG) else ""
    # Ultra HDR is an ordinary JPEG with an appendix, though libvips would choose another loader.
    loader = partial(pyvips.Image.new_from_source, options="")
    loader = pyvips.Image.jpegload_source if driver == "JPEG" else loader
    pyvips.vips_lib.vips_error_clear()  # It still holds the warnings of earlier files.
    # By descriptor, since libvips would take brackets in a name for options.
    with path.open("rb") as file:
        source = pyvips.Source.new_from_descriptor(file.fileno())
        try:
            image = loader(source, access="sequential", fail_on=fail_on)
            if not image.get("vips-loader").startswith(_LOADERS):
                raise ValueError("is not in a supported image format")
            limit.check((image.height, image.width, image.bands), np.uint16)
            if (frames := _count_frames(path, image)) > 1:
                raise stack_error(f"{frames} frames")
            orientation = image.get("orientation") if image.get_typeof("orientation") else 1
            pixels = upright(_decode(image), orientation)
        except pyvips.Error as error:
            cause = "; ".join(dict.fromkeys((error.detail or error.message).strip().splitlines()))
            raise ValueError(f"is damaged or not an image ({cause})") from error
    if driver and orientation == 1:  # A world file beside it may make it a map.
        return Picture(pixels, locate=partial(_gdal.locate, path, driver))
    return Picture(pixels)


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


def _decode(image: Any) -> NDArray[Any]:
    if image.interpretation == "cmyk" and image.get_typeof("icc-profile-data"):
        image = image.icc_transform("srgb", embedded=True)
    elif image.interpretation == "cmyk":
        light, full = image.invert(), 255 if image.format == "uchar" else 65535
        colours = (light[:3] * light[3] / full).rint().cast(image.format)
        image = colours.bandjoin(image[4]) if image.bands > 4 else colours
    elif image.interpretation in ("lab", "labs", "labq"):
        image = image.colourspace("srgb")
    pixels: NDArray[Any] = image.numpy().reshape(image.height, image.width, -1)
    return without_alpha(pixels) if image.bands in (2, 4) else pixels


def read_with_pillow(path: Path, form: str, limit: Limit) -> Picture:
    with path.open("rb") as file, Image.open(file, formats=[form]) as image:
        limit.check((image.height, image.width, 4), np.uint8)
        shown = image.convert("RGB") if image.mode in ("P", "LAB", "YCbCr") else image
        pixels = np.atleast_3d(np.asarray(shown))
    return Picture(without_alpha(pixels) if pixels.shape[2] == 4 else pixels)


def _read_netpbm(path: Path, limit: Limit) -> Picture:
    """Pillow takes any header, but cuts or rescales values of more than 8 bits."""
    with path.open("rb") as file, Image.open(file, formats=["PPM"]) as image:
        shape, decoding = (image.height, image.width, len(image.getbands())), image.tile[0][3]
        deep = image.mode == "I" or (
            isinstance(decoding, tuple) and decoding[-1] in range(256, 2**16)
        )
    limit.check(shape, np.uint16)
    try:
        if not deep:
            return read_with_pillow(path, "PPM", limit)
        return Picture(netpbmfile.imread(path).reshape(shape))
    except (OSError, ValueError) as error:
        raise ValueError(f"is truncated or damaged ({error})") from None
