"""Labels in Zarr: a plain array, or an OME-Zarr of one level."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from bass_rs.cli._outputs import SOFTWARE
from bass_rs.cli._picture import Picture
from bass_rs.cli.formats import _axes, _ome_zarr, _zarr_place
from bass_rs.cli.formats._zarr import HAS_FORMAT_3, store

_CHUNK_SIDES = {2: 1024, 3: 128}
_SMALL_SIDE = 64


@dataclass(frozen=True)
class StoredLabels:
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


def create(
    path: Path, like: Any, tile: tuple[int, ...], picture: Picture, nodata: int, **notes: Any
) -> StoredLabels:
    """Make an empty label map with the shape and dtype of `like`, in chunks that divide `tile`."""
    count = len(like.shape)
    usual = _CHUNK_SIDES[count]
    chunks = [
        min(usual, length) if side >= length or side % usual == 0 else side
        for side, length in zip(tile, like.shape, strict=True)
    ]
    notes = {"software": SOFTWARE, **notes}
    if not (described := _ome_zarr.level_for_labels(picture.grid, count)):
        where = _zarr_place.attributes(picture.known_place(), picture.grid) if count == 2 else {}
        named = {"dimension_names": ["y", "x"]} if where and HAS_FORMAT_3 else {}
        axes = _axes.Axes(count, tuple(range(count)))
        labels = _create(path, like, axes, tile, chunks, nodata, **named)
        labels.array.attrs.update(notes | where)
        return labels

    level, axes = described
    level = level if HAS_FORMAT_3 else replace(level, version="0.4")
    old = level.version == "0.4"
    form: dict[str, Any] = {"zarr_format": 2 if old else 3} if HAS_FORMAT_3 else {}
    zarr.open_group(store(path), mode="w-", **form).attrs.update(notes | level.attributes())
    names = [axis["name"] for axis in level.axes]
    form |= {"dimension_separator": "/"} if old else {"dimension_names": names}
    return _create(path / _ome_zarr.LEVEL, like, axes, tile, chunks, nodata, **form)


def create_scratch(path: Path, like: Any, tile: tuple[int, ...], nodata: int) -> StoredLabels:
    """For labels on their way to another format, which takes a volume plane by plane."""
    chunks = [*[1] * (len(tile) - 2), *tile[-2:]]
    return _create(path, like, _axes.Axes(len(tile), tuple(range(len(tile)))), tile, chunks, nodata)


def create_leaves(path: Path, like: Any, tile: tuple[int, ...], nodata: int) -> StoredLabels:
    """For superpixels that are to be grouped. A volume's are read with a halo, tile by tile."""
    chunks = [_SMALL_SIDE if len(tile) == 3 and side % _SMALL_SIDE == 0 else side for side in tile]
    return _create(path, like, _axes.Axes(len(tile), tuple(range(len(tile)))), tile, chunks, nodata)


def _create(
    path: Path,
    like: Any,
    axes: _axes.Axes,
    tile: tuple[int, ...],
    chunks: list[int],
    nodata: int,
    **options: Any,
) -> StoredLabels:
    def spread(lengths: Any) -> tuple[int, ...]:
        by_axis = dict(zip(axes.spatial, lengths, strict=True))
        return tuple(by_axis.get(axis, 1) for axis in range(axes.count))

    options |= {"shape": spread(like.shape), "chunks": spread(chunks), "dtype": like.dtype}
    return StoredLabels(
        zarr.open_array(store(path), mode="w-", fill_value=nodata, **options), axes, tile
    )
