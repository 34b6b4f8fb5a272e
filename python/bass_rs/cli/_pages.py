"""TIFFs that tifffile decodes: those with a page for each channel, and those of a rare codec."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from bass_rs.cli._parts import Parts, load
from bass_rs.cli._picture import Limit, Picture

_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)


def read(path: Path, tiff: tifffile.TiffFile, series: Any, limit: Limit, lazy: bool) -> Picture:
    page, sizes = series.keyframe, dict(zip(series.axes, series.shape, strict=True))
    single = series.size == page.size
    if single and not _holds_plain_values(page):
        kind = getattr(page.photometric, "name", page.photometric)
        raise ValueError(f"holds {kind} values, which are not supported in this kind of TIFF")
    shape = sizes["Y"], sizes["X"], series.size // (sizes["Y"] * sizes["X"])
    blocks = block_size(page) if _is_in_planes(series) else shape[:2]
    window = partial(_window, path, tiff.series.index(series))
    parts = Parts(shape, series.dtype, (*blocks, shape[2]), window)
    called_alpha = single and page.extrasamples and page.extrasamples[-1] in _ALPHAS
    pixels = load(parts, limit, lazy, shape[2] - 1 if called_alpha else None)
    return Picture(pixels, _channel_names(tiff))


def axes(series: Any) -> str:
    lengths = zip(series.axes, series.shape, strict=True)
    return "".join(axis for axis, length in lengths if length > 1 or axis in "YX")


def block_size(page: Any) -> tuple[int, int]:
    """The height and width of the least that can be read."""
    if page.compression == COMPRESSION.NONE and not page.is_tiled:
        return 1, 1
    return _segment_size(page)


def _segment_size(page: Any) -> tuple[int, int]:
    return page.tilelength or page.rowsperstrip, page.tilewidth or page.imagewidth


def _holds_plain_values(page: Any) -> bool:
    """The codecs of photographs give RGB whatever they store."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression in tifffile.TIFF.IMAGE_COMPRESSIONS
    return page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)


def _is_in_planes(series: Any) -> bool:
    """tifffile writes an array of more than 4 bands along its last axis as one page a row."""
    return axes(series) != "YXC" or series.size == series.keyframe.size


def _channel_names(tiff: tifffile.TiffFile) -> list[str | None]:
    if tiff.ome_metadata:
        channels = ElementTree.fromstring(tiff.ome_metadata).iterfind("{*}Image[1]//{*}Channel")
        return [channel.get("Name") for channel in channels]
    labels = (tiff.imagej_metadata or {}).get("Labels")
    return labels if isinstance(labels, list) else []


def _window(path: Path, index: int, rows: slice, columns: slice) -> NDArray[Any]:
    with refusing_damage(), tifffile.TiffFile(path) as tiff:
        series = tiff.series[index]
        if series.dataoffset is None and _is_in_planes(series):
            return np.dstack([_decode(page, rows, columns) for page in series.pages])
        # Uncompressed values in one run are mapped, not read.
        whole = series.asarray(out=None if series.dataoffset is None else "memmap")
    whole = np.moveaxis(whole, [series.axes.index(axis) for axis in "YX"], [0, 1])[rows, columns]
    return np.array(whole, series.dtype).reshape(*whole.shape[:2], -1)


def check_deflate(path: Path, rows: slice, columns: slice) -> None:
    """GDAL stops inflating once a block is full, before the checksum that would show damage."""
    with refusing_damage(), tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        most = math.prod(page.chunks) * math.ceil(page.bitspersample / 8)
        for _, data in _segments(page, rows, columns):
            imagecodecs.deflate_decode(data, out=most)


def _decode(page: Any, rows: slice, columns: slice) -> NDArray[Any]:
    planes, *_, samples = page.keyframe.shaped
    size = rows.stop - rows.start, columns.stop - columns.start
    window = np.zeros((*size, planes, samples), page.keyframe.dtype)
    for index, data in _segments(page, rows, columns):
        values, at, _ = page.keyframe.decode(data, index, jpegtables=page.jpegtables)
        top, left = at[2] - rows.start, at[3] - columns.start
        part = values[0, max(-top, 0) : size[0] - top, max(-left, 0) : size[1] - left]
        window[max(top, 0) :, max(left, 0) :, at[0]][: len(part), : part.shape[1]] = part
    return window.reshape(*size, -1)


def _segments(page: Any, rows: slice, columns: slice) -> Iterator[tuple[int, bytes]]:
    """The number and the bytes of each stored strip or tile that a window meets."""
    planes, _, height, width, _ = page.keyframe.shaped
    tall, wide = _segment_size(page.keyframe)
    down, across = math.ceil(height / tall), math.ceil(width / wide)
    ys = range(rows.start // tall, math.ceil(rows.stop / tall))
    xs = range(columns.start // wide, math.ceil(columns.stop / wide))
    with Path(page.parent.filehandle.path).open("rb") as file:
        for plane, y, x in product(range(planes), ys, xs):
            index = (plane * down + y) * across + x
            if page.databytecounts[index]:
                file.seek(page.dataoffsets[index])
                yield index, file.read(page.databytecounts[index])


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (tifffile.TiffFileError, RuntimeError) as error:  # The second is from a codec.
        raise ValueError(f"is damaged ({error})") from None
