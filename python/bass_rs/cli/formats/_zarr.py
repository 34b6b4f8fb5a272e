"""Zarr arrays, as they come from OME, from xarray, or with no metadata at all."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from bass_rs import _declared
from bass_rs._tiled.parts import converted
from bass_rs.cli import _axes, _ome_zarr
from bass_rs.cli._grid import Grid
from bass_rs.cli._ome_zarr import Level
from bass_rs.cli._parts import load
from bass_rs.cli._picture import Picture, Reading
from bass_rs.cli._results import SOFTWARE, is_zarr
from bass_rs.geo._place import Place

_HAS_FORMAT_3 = hasattr(zarr.storage, "LocalStore")
_CHUNK_SIDES = {2: 1024, 3: 128}


@dataclass(frozen=True)
class _Found:
    """An array, with the OME-Zarr level that it is and the attributes of that level's group."""

    array: Any
    axes: _axes.Axes
    level: Level | None = None
    attributes: Any = None


@dataclass(frozen=True)
class Labels:
    """A stored label map, which is sliced along its spatial axes only."""

    array: Any
    axes: _axes.Axes
    tile: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.axes.pick(self.array.shape)

    @property
    def dtype(self) -> Any:
        return self.array.dtype

    def __getitem__(self, key: Any) -> NDArray[Any]:
        return self.axes.parts(self.array)[np.index_exp[key]][..., 0]

    def put(self, index: tuple[int, ...], labels: NDArray[Any]) -> None:
        """Write one tile. No other tile shares a chunk with it."""
        box = [slice(at * side, (at + 1) * side) for at, side in zip(index, self.tile, strict=True)]
        self.array[self.axes.key(box)] = labels.transpose(np.argsort(self.axes.spatial))


def store(path: Path) -> Any:
    """Given a plain name, Zarr would take one that contains `::` for a URL."""
    return vars(zarr.storage)["LocalStore" if _HAS_FORMAT_3 else "DirectoryStore"](path.absolute())


def is_volume(path: Path, reading: Reading) -> bool:
    return _find(path, reading).axes.is_volume


def read(path: Path, reading: Reading) -> Picture:
    found = _find(path, reading)
    array, axes = found.array, found.axes
    reading.limit.check_bytes(array.chunks, array.dtype)
    parts = axes.parts(array)
    if found.level:
        names = _ome_zarr.channel_names(found.attributes)
        return Picture(load(parts, reading), names, grid=found.level.grid(axes))
    if (nodata := _declared.nodata(array)) is not None:
        hide = partial(_declared.hide_nodata, number=nodata, axis=-1)
        parts = converted(parts, hide, len(axes.spatial))
    picture = Picture(load(parts, reading))
    if axes.is_volume or not (_declared.axis_names(array) and is_zarr(path.parent)):
        return picture
    return replace(picture, locate=partial(_locate, path, parts.shape[:2]))


def create(
    path: Path, like: Any, tile: tuple[int, ...], grid: Grid, nodata: int, **notes: Any
) -> Labels:
    """Make an empty label map with the shape and dtype of `like`, in chunks that divide `tile`."""
    count = len(like.shape)
    usual = _CHUNK_SIDES[count]
    chunks = [
        min(usual, length) if side >= length or side % usual == 0 else side
        for side, length in zip(tile, like.shape, strict=True)
    ]
    notes = {"software": SOFTWARE, **notes}
    if not (described := _ome_zarr.level_for_labels(grid, count)):
        labels = _create(path, like, _axes.Axes(count, tuple(range(count))), tile, chunks, nodata)
        labels.array.attrs.update(notes)
        return labels

    level, axes = described
    level = level if _HAS_FORMAT_3 else replace(level, version="0.4")
    old = level.version == "0.4"
    form: dict[str, Any] = {"zarr_format": 2 if old else 3} if _HAS_FORMAT_3 else {}
    zarr.open_group(store(path), mode="w-", **form).attrs.update(notes | level.attributes())
    names = [axis["name"] for axis in level.axes]
    form |= {"dimension_separator": "/"} if old else {"dimension_names": names}
    return _create(path / _ome_zarr.LEVEL, like, axes, tile, chunks, nodata, **form)


def create_scratch(path: Path, like: Any, tile: tuple[int, ...], nodata: int) -> Labels:
    """For labels on their way to another format, which takes a volume plane by plane."""
    chunks = [*[1] * (len(tile) - 2), *tile[-2:]]
    return _create(path, like, _axes.Axes(len(tile), tuple(range(len(tile)))), tile, chunks, nodata)


def _create(
    path: Path,
    like: Any,
    axes: _axes.Axes,
    tile: tuple[int, ...],
    chunks: list[int],
    nodata: int,
    **options: Any,
) -> Labels:
    def spread(lengths: Any) -> tuple[int, ...]:
        by_axis = dict(zip(axes.spatial, lengths, strict=True))
        return tuple(by_axis.get(axis, 1) for axis in range(axes.count))

    options |= {"shape": spread(like.shape), "chunks": spread(chunks), "dtype": like.dtype}
    return Labels(zarr.open_array(store(path), mode="w-", fill_value=nodata, **options), axes, tile)


def _find(path: Path, reading: Reading) -> _Found:
    stored: Any = zarr.open(store(path), mode="r")
    if isinstance(stored, zarr.Group):
        return _find_in_group(path, stored, reading)
    # One level of an OME-Zarr volume, named to get a lower resolution, has its scale in the group.
    # With three axes, --channel-axis makes it an image, as it does any array.
    is_image = reading.channel_axis is not None and sum(n > 1 for n in stored.shape) <= 3
    if is_zarr(path.parent) and not is_image:
        attributes = zarr.open(store(path.parent), mode="r").attrs
        if level := Level.of(attributes, path.name):
            axes = level.find_axes(stored.shape, reading)
            if axes.is_volume:
                return _Found(stored, axes, level, attributes)
    return _Found(stored, _axes.of_array(stored.shape, _declared.axis_names(stored), reading))


def _find_in_group(path: Path, group: Any, reading: Reading) -> _Found:
    ome = _ome_zarr.metadata(group.attrs)
    if "bioformats2raw.layout" in ome and "0" in group:
        if "1" in group:
            raise ValueError(f"holds several images; name one, as in {path / '0'}")
        return _find_in_group(path / "0", group["0"], reading)
    name = ome["multiscales"][0]["datasets"][0]["path"] if ome.get("multiscales") else ""
    if not (level := Level.of(group.attrs, name)):
        members = ", ".join(str(path / name) for name in sorted(group.keys())[:5])
        raise ValueError(f"is a Zarr group; name one of its arrays ({members or 'it has none'})")
    return _Found(group[name], level.find_axes(group[name].shape, reading), level, group.attrs)


def _locate(path: Path, shape: Any) -> Place:
    """xarray keeps the coordinates and the CRS in the array's group."""
    if not {"grid_mapping", "coordinates"} & set(zarr.open(store(path), mode="r").attrs):
        return Place()

    import xarray

    from bass_rs.geo import _grid

    group = xarray.open_zarr(store(path.parent), decode_coords="all", consolidated=False)
    return _grid.locate(group[path.name], shape)
