"""TIFFs that tifffile decodes: stacks of planes or channels, and files with a rare codec."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from bass_rs._tiled.parts import Parts
from bass_rs.cli._picture import Alpha, Picture, Reading
from bass_rs.cli.formats import _ome_xml
from bass_rs.cli.formats._axes import Axes
from bass_rs.geo._table import Band

_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)

Open = Callable[[], tifffile.TiffFile]
"""Opens the file anew, in any process."""


def describe(
    reopen: Open, tiff: tifffile.TiffFile, series: Any, axes: Axes, reading: Reading
) -> Picture:
    page, shape = series.keyframe, axes.shape(series.shape)
    if not (_holds_plain_values(page) or _has_display_colours(series, reading)):
        kind = getattr(page.photometric, "name", page.photometric)
        raise ValueError(f"holds {kind} values, which are not supported in this kind of TIFF")
    seekable = series.dataoffset is not None or _page_numbers(series, axes) is not None
    blocks = (1, *block_size(page))[-len(axes.spatial) :]
    box = partial(_box, reopen, tiff.series.index(series), axes)
    in_samples = axes.band is not None and shape[-1] == page.samplesperpixel
    called_alpha = in_samples and page.extrasamples and page.extrasamples[-1] in _ALPHAS
    parts = Parts(shape, series.dtype, blocks, box)
    alpha = Alpha.of(shape[-1] - 1, series.dtype, page.bitspersample) if called_alpha else None
    bands = list(map(Band, _channel_names(tiff, series)))
    return Picture(parts, bands, alpha=alpha, seekable=seekable)


def block_size(page: Any) -> tuple[int, int]:
    """The height and width of the least that can be read."""
    if page.compression == COMPRESSION.NONE and not page.is_tiled:
        return 1, 1
    return _segment_size(page)


def _segment_size(page: Any) -> tuple[int, int]:
    return page.tilelength or page.rowsperstrip, page.tilewidth or page.imagewidth


def _holds_plain_values(page: Any) -> bool:
    """JPEG and similar codecs decode YCbCr to RGB by themselves."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression in tifffile.TIFF.IMAGE_COMPRESSIONS
    return page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)


def _has_display_colours(series: Any, reading: Reading) -> bool:
    """In a microscope's stack, a palette or an inversion only says how to show the values."""
    page = series.keyframe
    is_a_stack = series.kind != "generic" and series.size > page.size
    if page.photometric == PHOTOMETRIC.PALETTE:
        return bool(is_a_stack or page.is_imagej or reading.stored)
    return bool(page.photometric == PHOTOMETRIC.MINISWHITE and (is_a_stack or page.is_imagej))


def _page_numbers(series: Any, axes: Axes) -> NDArray[Any] | None:
    """For each plane, the pages that hold its bands. None if a page is not part of one plane.

    tifffile writes an array with more than 4 bands along its last axis as one page a row.
    """
    page, count = series.keyframe, len(series.pages)
    *depth, height, width, bands = axes.shape(series.shape)
    planes = math.prod(depth)
    last = series.axes.endswith("C") and bands > page.samplesperpixel
    if last or page.shaped[1:4] != (1, height, width):
        return None
    if count * page.samplesperpixel != planes * bands or count % planes:
        return None
    if depth and axes.band is not None and axes.band < axes.spatial[0]:
        return np.arange(count).reshape(-1, planes).T
    return np.arange(count).reshape(planes, -1)


def _channel_names(tiff: tifffile.TiffFile, series: Any) -> list[str | None]:
    if (image := _ome_xml.find_image(tiff, series)) is not None:
        return [channel.get("Name") for channel in image.iterfind("{*}Pixels/{*}Channel")]
    labels = (tiff.imagej_metadata or {}).get("Labels")
    return labels if isinstance(labels, list) else []


def _box(reopen: Open, index: int, axes: Axes, *box: slice) -> NDArray[Any]:
    with refusing_damage(), reopen() as tiff:
        series = tiff.series[index]
        if series.dataoffset is not None:  # The values lie uncompressed in one run.
            return np.array(axes.cut(series.asarray(out="memmap"), *box), series.dtype, order="C")
        if (numbers := _page_numbers(series, axes)) is None:
            return axes.cut(series.asarray(), *box)
        *planes, rows, columns = box
        shape = [*(part.stop - part.start for part in box), axes.shape(series.shape)[-1]]
        values = np.empty(shape, series.dtype)
        for plane, pages in zip(
            values if planes else [values], numbers[tuple(planes)], strict=True
        ):
            decoded = [_decode(series.pages[page], rows, columns) for page in pages.tolist()]
            np.concatenate(decoded, axis=2, out=plane)
        return values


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
