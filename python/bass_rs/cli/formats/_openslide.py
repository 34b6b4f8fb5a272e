"""Slides from scanners, whose layouts OpenSlide knows."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import openslide
from numpy.typing import NDArray

from bass_rs._tiled.parts import Parts
from bass_rs.cli._grid import Grid, Kind
from bass_rs.cli._picture import Picture, Reading, without_alpha


def is_slide(path: Path) -> bool:
    """OpenSlide would take any tiled TIFF, and cut it to 8-bit RGB."""
    return openslide.OpenSlide.detect_format(path) not in (None, "generic-tiff")


def describe(path: Path, reading: Reading) -> Picture:
    """The rectangle that was scanned, at the full resolution."""
    with _open(path) as slide:
        whole = {"x": 0, "y": 0, "width": slide.dimensions[0], "height": slide.dimensions[1]}
        left, top, width, height = (
            int(slide.properties.get(f"openslide.bounds-{name}", value))
            for name, value in whole.items()
        )
        lengths = [slide.properties.get(f"openslide.mpp-{axis}") for axis in "yx"]
    grid = Grid.of(lengths, ["micrometer"] * 2, kind=Kind.slide)
    window = partial(_window, path, top, left)
    return Picture(Parts((height, width, 3), np.dtype("u1"), (1, 1), window), grid=grid)


def _window(path: Path, top: int, left: int, rows: slice, columns: slice) -> NDArray[Any]:
    size = columns.stop - columns.start, rows.stop - rows.start
    with _open(path) as slide:
        region = slide.read_region((left + columns.start, top + rows.start), 0, size)
    return without_alpha(np.asarray(region))


@contextmanager
def _open(path: Path) -> Iterator[openslide.OpenSlide]:
    try:
        yield _opened(path, path.stat().st_mtime_ns)
    except openslide.OpenSlideError as error:
        raise ValueError(f"is damaged, or a slide that OpenSlide cannot read ({error})") from None


@lru_cache(maxsize=1)
def _opened(path: Path, version: int) -> openslide.OpenSlide:
    """Some formats take seconds to open, so all the tiles share one handle."""
    return openslide.OpenSlide(path)
