"""TIFF: any number of bands of any type, whole or in parts."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from bass_rs.cli import _photograph
from bass_rs.cli._picture import Limit, Picture, stack_error, upright

_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_CHANNEL_AXES = {"YX": None, "YXS": 2, "SYX": 0, "CYX": 0}


@dataclass(frozen=True)
class _Series:
    """An image in a TIFF file, which any process can read in parts."""

    path: Path
    index: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    chunks: tuple[int, ...]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: tuple[slice, ...]) -> Any:
        try:
            return tifffile.imread(self.path, series=self.index, squeeze=True, selection=key)
        except RuntimeError as error:
            raise ValueError(f"is damaged ({error})") from None


def read(path: Path, limit: Limit, lazy: bool) -> Picture:
    with _refusing_damage() as check_log, tifffile.TiffFile(path) as tiff:
        image = _only_image(tiff)
        check_log()
        page = image.keyframe
        if _needs_conversion(page):
            _check_blocks(image, limit)
            return _photograph.read(path, b"", limit)
        pixels = _load(path, tiff, image, limit, lazy)
        masks = [
            _load(path, tiff, other, limit, lazy)[..., 0] != 0
            for other in tiff.series
            if other.keyframe.is_mask and other.keyframe.shape[:2] == pixels.shape[:2]
        ]
        if page.photometric == PHOTOMETRIC.PALETTE:
            pixels = _look_up(pixels, page.colormap, lazy)
        elif "GDAL_NODATA" in page.tags:
            masks.append(_has_data(pixels, float(page.tags["GDAL_NODATA"].value)))
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            pixels = -pixels if pixels.dtype.kind == "f" else ~pixels
        if page.extrasamples and page.extrasamples[-1] in _ALPHAS:
            masks.append(pixels[..., -1] != 0)
            # Many writers mark any fourth band as alpha, infrared too, so a graded one stays.
            if not lazy and _is_constant(pixels[..., -1][masks[-1]]):
                pixels = pixels[..., :-1]
        orientation = page.tags.valueof("Orientation", 1)
    mask = upright(np.stack(masks).all(0), orientation) if masks else None
    return Picture(upright(pixels, orientation), mask)


@contextmanager
def _refusing_damage() -> Iterator[Any]:
    """tifffile logs a broken structure and goes on with what it could read."""
    log, handler = logging.getLogger("tifffile"), BufferingHandler(10_000)

    def check() -> None:
        for record in handler.buffer:
            if record.levelno >= logging.ERROR:
                raise ValueError(f"is damaged ({record.getMessage()})")

    log.addHandler(handler)
    try:
        yield check
    except (tifffile.TiffFileError, RuntimeError) as error:
        raise ValueError(f"is damaged ({error})") from error
    finally:
        log.removeHandler(handler)


def _only_image(tiff: tifffile.TiffFile) -> Any:
    """Overviews, masks and a slide's thumbnail and label are not further images."""
    levels = [level for series in tiff.series for level in series.levels]
    if not levels:
        raise ValueError("is damaged (it holds no image)")
    image, *others = levels
    pages: list[Any] = [other.keyframe for other in others]
    extra = [page for page in pages if not (page.is_reduced or page.is_mask)]
    if extra and image.kind not in ("svs", "ndpi", "scn", "bif", "qpi", "philips"):
        raise stack_error(f"{len(tiff.pages)} pages")
    if _axes(image) not in _CHANNEL_AXES:
        raise stack_error(f"shape {image.shape}")
    return image


def _axes(series: Any) -> str:
    lengths = zip(series.axes, series.shape, strict=True)
    return "".join(axis for axis, length in lengths if length > 1 or axis in "YX")


def _needs_conversion(page: Any) -> bool:
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression not in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    return page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB)


def _check_blocks(series: Any, limit: Limit) -> None:
    """Every strip or tile must be of a sane size and lie within the file."""
    limit.check_bytes(series.keyframe.chunks, series.dtype)
    for page in series.pages:
        if page is None or len(page.dataoffsets) < math.prod(series.keyframe.chunked):
            raise ValueError(f"is damaged (it declares shape {series.shape} but holds less)")
        if np.add(page.dataoffsets, page.databytecounts).max() > page.parent.filehandle.size:
            raise ValueError("is truncated")


def _load(path: Path, tiff: tifffile.TiffFile, series: Any, limit: Limit, lazy: bool) -> Any:
    axes, page = _axes(series), series.keyframe
    shape = tuple(series.shape[series.axes.index(axis)] for axis in axes)
    axis = _CHANNEL_AXES[axes]
    if not lazy:
        limit.check(page.imagelength, page.imagewidth, 1 if axis is None else shape[axis], "u1")
        limit.check_bytes(shape, series.dtype)
        _check_blocks(series, limit)
        array = series.asarray().reshape(shape)
    else:
        from bass_rs._tiled.source import as_dask

        _check_blocks(series, limit)
        index = tiff.series.index(series)
        rows, columns = page.tilelength or page.rowsperstrip, page.tilewidth or page.imagewidth
        chunks = tuple({"Y": rows, "X": columns}.get(name, 1) for name in axes)
        stored: Any = _Series(path.resolve(), index, shape, series.dtype, chunks)
        if series.dataoffset is not None:  # Uncompressed, and often in a single strip.
            stored = tifffile.memmap(path, series=index, mode="r").reshape(shape)
        array = as_dask(stored, axis)
    return array[..., None] if axis is None else np.moveaxis(array, axis, 2)


def _look_up(indices: Any, colormap: Any, lazy: bool) -> Any:
    # The format asks for 16-bit entries, but some writers store 8-bit ones.
    colours = (colormap >> 8 if colormap.max() > 255 else colormap).T.astype(np.uint8)
    if not lazy:
        return colours.take(indices[..., 0], axis=0)
    chunks = (*indices.chunks[:2], 3)
    return indices.map_blocks(_look_up, colormap, False, chunks=chunks, dtype=np.uint8)


def _has_data(pixels: Any, nodata: float) -> Any:
    """In 8 bits a single band at the nodata value is an ordinary saturated colour."""
    with np.errstate(over="ignore"):
        differs = pixels != (pixels.dtype.type(nodata) if pixels.dtype.kind == "f" else nodata)
    return differs.any(2) if pixels.dtype == np.uint8 else differs.all(2)


def _is_constant(values: Any) -> bool:
    return bool((values == values[:1]).all())
