"""The columns that describe regions, in a table or beside their polygons."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._graph import moments, read_optional_image
from bass_rs._inputs.images import ChannelAxis, Image
from bass_rs._inputs.label_maps import LabelMap, row_blocks
from bass_rs.geo._place import Place

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Band:
    """A stored number times `scale`, plus `offset`, is the physical value."""

    name: str | None = None
    scale: float = 1.0
    offset: float = 0.0


def measure(
    regions: LabelMap,
    place: Place,
    bands: Sequence[Band],
    image: ArrayLike | None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = -1,
    threads: int | None = None,
) -> Columns:
    picture = read_optional_image(image, regions, mask, channel_axis, threads)
    pixels, centroids, _ = _core.region_shapes(regions.dense, len(regions.ids), threads)
    x, y = place.to_map(*(centroids + 0.5).T)
    area = _areas(regions, pixels, place)
    columns: Columns = {"label": regions.ids, "pixels": pixels, "area": area, "x": x, "y": y}
    return columns if picture is None else columns | statistics(regions, picture, bands, threads)


def statistics(
    regions: LabelMap, image: Image, bands: Sequence[Band], threads: int | None
) -> Columns:
    """Each band's physical mean and standard deviation. `bands` count only if all are there."""
    _, means, stds = moments(regions, image, threads)
    bands = bands if len(bands) == means.shape[1] else [Band()] * means.shape[1]
    scales, offsets = np.array([(band.scale, band.offset) for band in bands]).T
    names, columns = _distinct([band.name for band in bands]), Columns()
    for kind, values in (("mean", means * scales + offsets), ("std", stds * abs(scales))):
        # The prefix also keeps a spreadsheet from taking a name for a formula.
        columns.update(zip((f"{kind}_{name}" for name in names), values.T, strict=True))
    return columns


def _areas(regions: LabelMap, pixels: NDArray[Any], place: Place) -> NDArray[Any]:
    """In longitude and latitude, each pixel has an area of its own, in square metres."""
    if place.globe is None:
        return np.asarray(pixels * place.pixel_area)
    rows, columns = (np.arange(length) + 0.5 for length in regions.shape)
    if not place.transform[3]:  # The latitude is the same along a row.
        columns = columns[:1]
    areas = np.zeros(len(pixels) + 1)
    for block in row_blocks(regions.shape):
        labels = regions.dense[block]
        east, north = place.globe.metres(place.to_map(rows[block, None], columns)[1])
        weights = np.broadcast_to(east * north, labels.shape)
        areas += np.bincount(labels.ravel() + 1, weights.ravel(), len(areas))
    return areas[1:] * place.pixel_area


def _distinct(names: Sequence[str | None]) -> list[str]:
    """Name the bands. A GeoPackage ignores letter case, so names that then clash get numbers."""
    # A spreadsheet may start a new cell at any of these, even within quotes.
    plain = [
        re.sub(r'[\x00-\x1f,;"]+', " ", name or "").strip() or f"band{number}"
        for number, name in enumerate(names, 1)
    ]
    if len({name.casefold() for name in plain}) < len(plain):
        return [f"{name}_{number}" for number, name in enumerate(plain, 1)]
    return plain
