"""Polygons from a label map. GDAL traces them, and Shapely builds them all in a few calls."""

from array import array
from itertools import chain
from typing import Any

import geopandas
import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio import Affine, features

from bass_rs._blocks import Block
from bass_rs.geo._place import Place
from bass_rs.geo._table import Columns

Indices = NDArray[np.intp]
# Of the identity rasterio warns, and its own way of hiding that fails among threads.
_ROWS_FIRST = Affine(0, 1, 0, 1, 0, 0)


def trace(block: Block, place: Place) -> NDArray[np.object_]:
    """Return each region's geometry within the core, or None, in the order of their labels.

    With a halo of one pixel, it shares every vertex with its neighbours in other blocks too.
    """
    place.require_transform()
    dense, count = block.regions.dense[block.inner], len(block.regions.ids)
    if dense.max() < 0:
        return np.empty(count, object)
    # Flat arrays, since millions of tuples would keep the garbage collector busy.
    points, ring_ends, piece_ends, owners = array("d"), [0], [0], []
    for piece, row in features.shapes(dense, mask=dense >= 0, transform=_ROWS_FIRST):
        for ring in piece["coordinates"]:
            points.fromlist([*chain.from_iterable(ring)])
            ring_ends.append(len(points) // 2)
        piece_ends.append(len(ring_ends) - 1)
        owners.append(int(row))

    rows, columns = np.frombuffer(points).reshape(-1, 2).T.astype(np.intp)
    rows, columns, ends = _with_junctions(_junctions(block), rows, columns, np.array(ring_ends))
    vertices = np.column_stack(
        place.to_map(rows + block.core.start[0], columns + block.core.start[1])
    )
    kind = shapely.GeometryType.POLYGON
    pieces = shapely.from_ragged_array(kind, vertices, (ends, np.array(piece_ends)))
    return _gather(pieces, np.array(owners), count)


def to_frame(columns: Columns, place: Place) -> geopandas.GeoDataFrame:
    return geopandas.GeoDataFrame(columns, geometry="geometry", crs=place.crs)


def _with_junctions(
    junctions: NDArray[np.bool_], rows: Indices, columns: Indices, ends: Indices
) -> tuple[Indices, Indices, Indices]:
    """Add a vertex wherever a straight side passes the border between two neighbours.

    GDAL gives the two neighbours a vertex there, but not the straight side. Rounding or a change of
    CRS would then open a thin gap.
    """
    stride = junctions.shape[1]
    corners = rows * stride + columns
    moves = np.diff(corners, append=0)
    moves[ends[1:] - 1] = 1  # A ring's last vertex leads nowhere, and is taken once.
    steps = np.sign(moves) * np.where(np.abs(moves) < stride, 1, stride)
    lengths = moves // steps
    starts = np.cumsum(lengths) - lengths
    walk = np.repeat(corners - starts * steps, lengths)
    walk += np.arange(len(walk)) * np.repeat(steps, lengths)

    kept = junctions.ravel()[walk]
    kept[starts] = True
    rows, columns = np.divmod(walk[kept], stride)
    return rows, columns, np.append(0, np.cumsum(kept)[starts[ends[1:] - 1]])


def _junctions(block: Block) -> NDArray[np.bool_]:
    """The corners of the core's pixels at which three or four borders meet. Its rim is one too."""
    rim = tuple(slice(part.start, part.stop + 2) for part in block.inner)
    framed = np.pad(block.regions.dense, 1, constant_values=-1)[rim]
    framed[1:-1, 1:-1] += len(block.regions.ids) + 1
    upright = (framed[:, 1:] != framed[:, :-1]).view(np.uint8)
    level = (framed[1:] != framed[:-1]).view(np.uint8)
    return np.asarray(upright[1:] + upright[:-1] + level[:, 1:] + level[:, :-1] >= 3)


def _gather(pieces: NDArray[Any], owners: Indices, count: int) -> NDArray[np.object_]:
    counts = np.bincount(owners, minlength=count)
    geometries = np.empty(len(counts), object)
    geometries[owners] = pieces
    shared = np.flatnonzero(counts[owners] > 1)
    shared = shared[np.argsort(owners[shared], kind="stable")]
    if len(shared):
        shapely.multipolygons(pieces[shared], indices=owners[shared], out=geometries)
    return geometries
