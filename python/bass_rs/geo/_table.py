"""The columns that describe regions, in a table or beside their polygons."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs import _core
from bass_rs._blocks import Block, Sums, Tables
from bass_rs._graph import BOX_ENDS, BOX_STARTS
from bass_rs._inputs.label_maps import row_blocks
from bass_rs._measure import Group, by_band, measure_scene
from bass_rs._scenes import Scene
from bass_rs.geo._place import Globe, Place

Columns = dict[str, NDArray[Any]]

_ALWAYS = ("intensity_mean", "intensity_std")


@dataclass(frozen=True)
class Band:
    """A stored number times `scale`, plus `offset`, is the physical value."""

    name: str | None = None
    scale: float = 1.0
    offset: float = 0.0


def sums(block: Block, place: Place) -> Tables:
    """What the columns that every table has are made of."""
    tables = Tables.of(block, shapes=block.shapes())
    if block.bands:
        tables.by_label["moments"] = block.moments()
    if place.globe and len(block.shape) == 2:
        tables.by_label["ground"] = Sums(_ground(block, place, place.globe))
    return tables


def describe(tables: Tables, place: Place, bands: Sequence[Band], count: int) -> Columns:
    """The columns that an image's table always has. Its pixels have `count` bands."""
    pixels, centroids, _ = _core.places(tables.by_label["shapes"].rows, 2, 1)
    x, y = place.to_map(*(centroids + 0.5).T)
    area = place.pixel_area * (tables.by_label["ground"].rows if place.globe else pixels)
    columns: Columns = {"label": tables.ids, "pixels": pixels, "area": area, "x": x, "y": y}
    return columns | statistics(tables, bands, count) if count else columns


def statistics(tables: Tables, bands: Sequence[Band], count: int) -> Columns:
    """Each band's physical mean and standard deviation."""
    found = by_band(_core.moments(tables.by_label["moments"].rows, 1), count)
    return _by_band(dict(zip(_ALWAYS, found, strict=True)), bands)


def measures(
    scene: Scene, groups: Sequence[Group], spacing: tuple[float, ...], bands: Sequence[Band]
) -> Columns:
    """The columns of `groups` that a table does not have anyway."""
    if not groups:
        return {}
    columns, axes = Columns(), slice(-len(spacing), None)
    found = measure_scene(scene, groups, spacing)
    for name in ("label", "area", "centroid", *_ALWAYS):
        found.pop(name, None)
    if "bbox" in found:
        columns |= zip(BOX_STARTS[axes] + BOX_ENDS[axes], found.pop("bbox").T, strict=True)
    columns |= {name: found.pop(name) for name in [*found] if found[name].ndim == 1}
    return columns | _by_band(found, bands) if found else columns


def _by_band(tables: Columns, bands: Sequence[Band]) -> Columns:
    """Physical values for each measure and band. `bands` count only if all are there."""
    count = next(iter(tables.values())).shape[1]
    bands = bands if len(bands) == count else [Band()] * count
    scales, offsets = np.array([(band.scale, band.offset) for band in bands]).T
    stored = {name.partition("_")[2]: values for name, values in tables.items()}
    factors = dict.fromkeys(["mean", "min", "max", "difference"], scales)
    factors |= {"std": abs(scales), "slope": abs(scales), "skewness": np.sign(scales)}
    if "min" in stored:  # A negative scale turns the least into the greatest.
        ends = np.array([stored["min"], stored["max"]])
        stored["min"], stored["max"] = np.where(scales < 0, ends[::-1], ends)
    names, columns = _distinct([band.name for band in bands]), Columns()
    for kind, values in stored.items():
        values = values * factors.get(kind, 1) + (offsets if kind in ("mean", "min", "max") else 0)
        # The prefix also keeps a spreadsheet from taking a name for a formula.
        columns.update(zip((f"{kind}_{name}" for name in names), values.T, strict=True))
    return columns


def _ground(block: Block, place: Place, globe: Globe) -> NDArray[Any]:
    """Each region's sum of the square metres in a square unit of longitude and latitude."""
    rows, columns = (np.arange(part.start, part.stop) + 0.5 for part in block.core.slices)
    if not place.transform[3]:  # The latitude is the same along a row.
        columns = columns[:1]
    dense, areas = block.regions.dense[block.inner], np.zeros(len(block.regions.ids) + 1)
    for part in row_blocks(dense.shape):
        east, north = globe.metres(place.to_map(rows[part, None], columns)[1])
        weights = np.broadcast_to(east * north, dense[part].shape)
        areas += np.bincount(dense[part].ravel() + 1, weights.ravel(), len(areas))
    return areas[1:]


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
