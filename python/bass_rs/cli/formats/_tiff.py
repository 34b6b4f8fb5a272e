"""TIFF: which of its pages are the picture, and which library knows what they mean."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from bass_rs.cli._grid import Grid
from bass_rs.cli._parts import upright
from bass_rs.cli._picture import Limit, Picture, Reading, stack_error
from bass_rs.cli.formats import _axes, _pages, _tiff_stack
from bass_rs.geo._place import Place
from bass_rs.geo._table import Band

logging.getLogger("tifffile").addHandler(logging.NullHandler())

_SLIDE_KINDS = ("svs", "ndpi", "bif", "qpi", "philips")
_SIDE_PICTURES = ("thumbnail", "label", "label image", "macro", "macro image", "overview")
_CODECS_THAT_GDAL_LACKS = ("JPEG2000", "JPEG_2000", "APERIO_JP2000", "JPEGXL", "JPEGXR", "PNG")
_GDAL_TAGS = ("GDAL_NODATA", "GeoKeyDirectoryTag", "ModelTiepointTag", "ModelTransformationTag")


def describe(path: Path, reading: Reading) -> Picture:
    with (
        _pages.refusing_damage(),
        _watching_the_log() as check_log,
        _open(path) as tiff,
    ):
        image = _only_image(tiff)
        check_log()
        page, axes = image.keyframe, _find_axes(image, reading)
        if not reading.lazy:
            reading.limit.check(axes.shape(image.shape), page.dtype or "u1")
        _check_blocks(image, reading.limit)
        orientation = page.tags.valueof("Orientation", 1)
        is_a_slide = image.kind in _SLIDE_KINDS or image.is_pyramidal
        grid = _tiff_stack.read_grid(tiff, image, axes, is_a_slide)
        if axes.is_volume or not _is_for_gdal(tiff, image):
            picture = _pages.describe(partial(_open, path), tiff, image, axes, reading)
        elif _needs_colour_management(page, orientation):
            return replace(_in_colour(path, page, reading), grid=_upright_grid(grid, orientation))
        else:
            picture = _through_gdal(path, page, reading)
        picture = replace(picture, grid=grid, bands=_calibrated(picture, tiff))
    # A map's coordinates refer to its pixels as they are stored, so a map is never turned.
    if orientation == 1 or axes.is_volume or picture.locate() != Place():
        return picture
    pixels = upright(picture.pixels, orientation)
    return replace(picture, pixels=pixels, grid=_upright_grid(grid, orientation))


def _through_gdal(path: Path, page: Any, reading: Reading) -> Picture:
    from bass_rs.cli.formats import _gdal

    return _gdal.describe(path, reading, _pages.block_size(page))


def _calibrated(picture: Picture, tiff: tifffile.TiffFile) -> Sequence[Band]:
    """ImageJ's function 0 is a straight line. It stores signed numbers that way, too."""
    about, count = tiff.imagej_metadata or {}, picture.pixels.shape[-1]
    if about.get("cf") != 0:
        return picture.bands
    bands = picture.bands if len(picture.bands) == count else [Band()] * count
    return [Band(band.name, about.get("c1", 1), about.get("c0", 0)) for band in bands]


def _upright_grid(grid: Grid, orientation: int) -> Grid:
    return replace(grid, lengths=grid.lengths[::-1]) if orientation in (5, 6, 7, 8) else grid


def _find_axes(series: Any, reading: Reading) -> _axes.Axes:
    reading = replace(reading, volume=False) if _is_a_map(series.keyframe) else reading
    return _axes.by_letters(series.shape, series.axes.replace("S", "C"), reading)


def _open(path: Path) -> tifffile.TiffFile:
    """Ignore descriptions that mislead tifffile.

    GDAL copies that of a lone picture even when it crops the file. And in a stack that was written
    page by page, each page describes itself as a whole image.
    """
    with tifffile.TiffFile(path) as tiff:
        first = tiff.pages.first
        others = (page.aspage() for page in islice(tiff.pages, 1, None))
        alone = all(page.is_reduced or page.is_mask for page in others)
        # These may describe further planes that have no page in this file.
        continued = tiff.is_ome or tiff.is_imagej or '"truncated"' in first.description
        rewritten = _is_a_map(first) or (len(tiff.pages) > 1 and not tiff.is_ome)
        paged = not alone and tiff.is_shaped and _repeats_its_description(tiff)
    if paged or (alone and (rewritten or not continued)):
        return tifffile.TiffFile(path, is_ome=False, is_imagej=False, is_shaped=False)
    return tifffile.TiffFile(path)


def _repeats_its_description(tiff: tifffile.TiffFile) -> bool:
    return tiff.pages[1].aspage().description == tiff.pages.first.description


def _is_a_map(page: Any) -> bool:
    return any(name in page.tags for name in _GDAL_TAGS)


@contextmanager
def _watching_the_log() -> Iterator[Any]:
    """tifffile logs a broken structure and goes on with what it could read."""
    log, handler = logging.getLogger("tifffile"), BufferingHandler(10_000)

    def check() -> None:
        for record in handler.buffer:
            # Newer releases only warn of a tag that lies past the end, and go on without it.
            if record.levelno >= logging.ERROR or "invalid value offset" in record.getMessage():
                raise ValueError(f"is damaged ({record.getMessage()})")

    log.addHandler(handler)
    try:
        yield check
    finally:
        log.removeHandler(handler)


def _only_image(tiff: tifffile.TiffFile) -> Any:
    """Overviews, masks, thumbnails and a slide's label are not further images."""
    if not tiff.series:
        raise ValueError("is damaged (it holds no image)")
    first = tiff.series[0]
    # tifffile takes any page of half the size for an overview, unless a format says otherwise.
    levels = (series.levels if series.kind == "generic" else [series] for series in tiff.series)
    images = [level for each in levels for level in each if not _is_an_aside(level)]
    image, *others = [first] if first.kind in _SLIDE_KINDS or not images else images
    if others:
        found = f"{len(images)} separate images in {len(tiff.pages)} pages"
        raise stack_error(found, "save each image as a file of its own")
    return image


def _is_an_aside(series: Any) -> bool:
    page = series.keyframe
    return bool(page.is_reduced or page.is_mask or series.name.lower() in _SIDE_PICTURES)


def _check_blocks(series: Any, limit: Limit) -> None:
    """Every strip or tile must be of a sane size and lie within the file."""
    key = series.keyframe
    limit.check_bytes(key.chunks, series.dtype)
    # Subsampled colours take less room, and a sparse file leaves blocks out.
    plain = key.compression == COMPRESSION.NONE and key.photometric != PHOTOMETRIC.YCBCR
    least = key.size * np.min(key.bitspersample).item() // 8 if plain else 0
    for page in series.pages:
        if (
            page is None
            or len(page.dataoffsets) < math.prod(key.chunked)
            or (all(page.databytecounts) and page.parent.filehandle.size < least)
        ):
            raise ValueError(
                f"is truncated or damaged (it declares shape {series.shape} but holds less)"
            )
        if np.add(page.dataoffsets, page.databytecounts).max() > page.parent.filehandle.size:
            raise ValueError("is truncated")


def _is_for_gdal(tiff: tifffile.TiffFile, image: Any) -> bool:
    """GDAL reads only the first page. It gets every map, since tifffile would lose its place."""
    page = image.keyframe
    alone = (
        page.parent is tiff and page.offset == tiff.pages.first.offset and image.size == page.size
    )
    foreign = getattr(page.compression, "name", "").startswith(_CODECS_THAT_GDAL_LACKS)
    return bool(alone and (not foreign or _is_a_map(page)))


def _needs_colour_management(page: Any, orientation: int) -> bool:
    """GDAL converts these roughly, ignores their profile, and turns each strip by itself."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return orientation != 1 and page.compression != COMPRESSION.JPEG
    return page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB)


def _in_colour(path: Path, page: Any, reading: Reading) -> Picture:
    """libvips refuses 8-bit CIELAB and misreads 8-bit YCbCr, so Pillow reads those."""
    from bass_rs.cli.formats import _gdal, _photograph, _pillow

    for_pillow = page.bitspersample == 8 and page.photometric != PHOTOMETRIC.SEPARATED
    picture: Picture = (_pillow if for_pillow else _photograph).describe(path, reading)
    return replace(picture, locate=partial(_gdal.locate, path))
