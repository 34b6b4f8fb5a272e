"""JPEG, PNG, WebP and their like. libvips keeps 16-bit colour, which Pillow cuts to 8 bits."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
from PIL import BmpImagePlugin, PngImagePlugin, PpmImagePlugin

from bass_rs.cli._picture import Limit, Picture, stack_error, upright, without_alpha

# Errors arrive as exceptions; the log would repeat them without the file's name.
logging.getLogger("pyvips").addHandler(logging.NullHandler())
pyvips.cache_set_max(0)

_LOADERS = ("jpeg", "png", "webp", "gif", "heif", "tiff")
_BITMAPS = {b"BM": BmpImagePlugin.BmpImageFile} | dict.fromkeys(
    [b"P1", b"P2", b"P3", b"P4", b"P5", b"P6"], PpmImagePlugin.PpmImageFile
)


def read(path: Path, signature: bytes, limit: Limit) -> Picture:
    if signature[:2] in _BITMAPS:
        return _read_bitmap(path, signature, limit)
    # By descriptor, since libvips would take brackets in a name for options.
    with path.open("rb") as file:
        source = pyvips.Source.new_from_descriptor(file.fileno())
        # libjpeg reports damage in the middle of a file as a mere warning.
        fail_on = "warning" if signature.startswith(b"\xff\xd8") else "error"
        try:
            image = pyvips.Image.new_from_source(source, "", access="sequential", fail_on=fail_on)
            if not image.get("vips-loader").startswith(_LOADERS):
                raise ValueError("is not in a supported image format")
            limit.check(image.height, image.width, image.bands, np.uint16)
            if (pages := _count_pages(path, image)) > 1:
                raise stack_error(f"{pages} frames")
            return _decode(image)
        except pyvips.Error as error:
            cause = (error.detail or error.message).strip().splitlines()[0]
            raise ValueError(f"is damaged or not an image ({cause})") from error


def _count_pages(path: Path, image: Any) -> int:
    if image.get("vips-loader").startswith("png"):  # libvips overlooks animation in a PNG.
        with PngImagePlugin.PngImageFile(path) as png:
            return png.n_frames
    return 1 if image.get("vips-loader").startswith("tiff") else int(image.get_n_pages())


def _decode(image: Any) -> Picture:
    orientation = image.get("orientation") if image.get_typeof("orientation") else 1
    if image.interpretation == "cmyk" and image.get_typeof("icc-profile-data"):
        image = image.icc_transform("srgb", embedded=True)
    elif image.interpretation == "cmyk":
        light, full = image.invert(), 255 if image.format == "uchar" else 65535
        colours = (light[:3] * light[3] / full).rint().cast(image.format)
        image = colours.bandjoin(image[4]) if image.bands > 4 else colours
    elif image.interpretation in ("lab", "labs", "labq"):
        image = image.colourspace("srgb")
    pixels = upright(image.numpy().reshape(image.height, image.width, -1), orientation)
    return without_alpha(pixels) if image.bands in (2, 4) else Picture(pixels)


def _read_bitmap(path: Path, signature: bytes, limit: Limit) -> Picture:
    """BMP and Netpbm, which the wheels of libvips leave out."""
    with _BITMAPS[signature[:2]](path) as image:
        limit.check(image.height, image.width, 4, np.uint8)
        pixels = np.atleast_3d(np.asarray(image.convert("RGB") if image.mode == "P" else image))
    return without_alpha(pixels) if pixels.shape[2] == 4 else Picture(pixels)
