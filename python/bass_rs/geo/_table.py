"""The columns that describe regions, in a table or beside their polygons."""

import re
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._graph import moments, read_optional_image
from bass_rs._input import ChannelAxis
from bass_rs._label_maps import LabelMap
from bass_rs.geo._place import Place

Columns = dict[str, NDArray[Any]]


def measure(
    regions: LabelMap,
    place: Place,
    names: Sequence[str | None],
    image: ArrayLike | None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = -1,
    threads: int | None = None,
) -> Columns:
    means = stds = None
    if (picture := read_optional_image(image, regions, mask, channel_axis, threads)) is not None:
        _, means, stds = moments(regions, picture, threads)
    pixels, centroids, _ = _core.region_shapes(regions.dense, len(regions.ids), threads)
    x, y = place.to_map(*(centroids + 0.5).T)
    area = pixels * place.pixel_area
    columns: Columns = {"label": regions.ids, "pixels": pixels, "area": area, "x": x, "y": y}
    for kind, values in (("mean", means), ("std", stds)):
        if values is not None:
            # The prefix also keeps a spreadsheet from taking a name for a formula.
            titles = (f"{kind}_{name}" for name in _distinct(names, values.shape[1]))
            columns.update(zip(titles, values.T, strict=True))
    return columns


def _distinct(names: Sequence[str | None], count: int) -> list[str]:
    """Name the bands. A GeoPackage ignores letter case, so names that then clash get numbers."""
    given = names if len(names) == count else [None] * count
    # A spreadsheet may start a new cell at any of these, even within quotes.
    plain = [
        re.sub(r'[\x00-\x1f,;"]+', " ", name or "").strip() or f"band{number}"
        for number, name in enumerate(given, 1)
    ]
    if len({name.casefold() for name in plain}) < count:
        return [f"{name}_{number}" for number, name in enumerate(plain, 1)]
    return plain
