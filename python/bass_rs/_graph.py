"""The region adjacency graph of a label map, as arrays."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._inputs import scalars
from bass_rs._inputs.edges import read_edges
from bass_rs._inputs.images import ChannelAxis, Image, Spacing, read_image, read_spacing
from bass_rs._inputs.label_maps import LabelMap, check_shape, contiguous, read_labels, row_blocks

if TYPE_CHECKING:
    import networkx
    import pandas
    import scipy.sparse

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# An image has the last two of each.
_AXIS_NAMES = ("plane", "row", "column")
_BOX_STARTS = ("front", "top", "left")
_BOX_ENDS = ("back", "bottom", "right")


@dataclass(frozen=True, eq=False, repr=False)
class RegionGraph:
    """The statistics of K regions, and the E borders between them. Made by `region_graph`.

    Attributes
    ----------
    ids : (K,) array
        The label of each row, ascending.
    edges : (E, 2) int64 array
        Sorted pairs of rows ``i < j`` whose regions share a pixel's side or a voxel's face.
    border_lengths : (E,) int64 array
        How many sides or faces they share. With `spacing`, their length or area, as float64.
    areas : (K,) int64 array
        Numbers of pixels or voxels. With `spacing`, their area or volume, as float64.
    centroids : (K, 2) or (K, 3) float64 array
        Row and column; in a volume plane, row and column. With `spacing`, multiplied by it.
    boxes : (K, 4) or (K, 6) int64 array
        The first index along each axis, then one past the last: top, left, bottom and right in an
        image. They are indices even with `spacing`.
    means, stds : (K, C) float64 arrays, or None without an image
        Each band's mean and population standard deviation, in the image's own units.
    border_strengths : (E,) float64 array, or None without an edge map
        The map's mean along the border, taken on both sides of it.
    """

    ids: NDArray[np.integer[Any]]
    edges: Integers
    border_lengths: Integers | Floats
    areas: Integers | Floats
    centroids: Floats
    boxes: Integers
    means: Floats | None
    stds: Floats | None
    border_strengths: Floats | None = None

    def __repr__(self) -> str:
        return f"<RegionGraph of {len(self.ids)} regions and {len(self.edges)} edges>"

    def to_scipy(self) -> scipy.sparse.csr_array:
        """Return the symmetric (K, K) matrix of border lengths, indexed by row. Needs SciPy."""
        from scipy.sparse import csr_array

        ends = np.concatenate([self.edges, self.edges[:, ::-1]])
        lengths = np.tile(self.border_lengths, 2)
        return csr_array((lengths, tuple(ends.T)), shape=(len(self.ids), len(self.ids)))

    def to_pandas(self) -> pandas.DataFrame:
        """Return a table with a row for each region, indexed by ``label``. Needs pandas.

        Its columns are ``area``, ``row`` and ``column`` (the centroid), ``top``, ``left``,
        ``bottom``, ``right`` and, given an image, ``mean_0``, ``std_0`` and so on for each band.
        A volume also has ``plane``, ``front`` and ``back``.
        """
        import pandas

        axes = slice(-self.centroids.shape[1], None)
        columns: dict[str, NDArray[Any]] = {"area": self.areas}
        columns |= zip(_AXIS_NAMES[axes], self.centroids.T, strict=True)
        columns |= zip(_BOX_STARTS[axes] + _BOX_ENDS[axes], self.boxes.T, strict=True)
        for name, table in (("mean", self.means), ("std", self.stds)):
            if table is not None:
                columns |= {f"{name}_{band}": values for band, values in enumerate(table.T)}
        return pandas.DataFrame(columns, pandas.Index(self.ids, name="label"))

    def to_networkx(
        self, mode: Literal["distance", "similarity"] = "distance", *, sigma: float | None = None
    ) -> networkx.Graph[int]:
        """Return a NetworkX graph whose nodes are the labels. scikit-image's graph cuts take it.

        Nodes have ``labels``, ``area``, ``centroid``, ``box`` and, given an image, ``mean`` and
        ``std``. Edges have ``weight``, ``border_length`` and, given a map, ``border_strength``.

        Parameters
        ----------
        mode : "distance" or "similarity"
            With "distance", ``weight`` is a distance d, as ``cut_threshold`` takes it. That is the
            border's strength if there is an edge map, else the distance between the two means if
            there is an image, else 1. With "similarity" it is ``exp(-d**2 / sigma)``, as
            ``cut_normalized`` takes it.
        sigma : float, optional
            By default, the mean of ``d**2``.
        """
        import networkx

        nodes = {"area": self.areas, "centroid": self.centroids, "box": self.boxes}
        if self.means is not None and self.stds is not None:
            nodes |= {"mean": self.means, "std": self.stds}
        edges = {"weight": self._weights(mode, sigma), "border_length": self.border_lengths}
        if self.border_strengths is not None:
            edges["border_strength"] = self.border_strengths
        graph: networkx.Graph[int] = networkx.Graph()
        for label, fields in zip(self.ids.tolist(), _records(nodes), strict=True):
            graph.add_node(label, labels=[label], **fields)
        graph.add_edges_from(zip(*self.ids[self.edges].T.tolist(), _records(edges), strict=True))
        return graph

    def _weights(self, mode: str, sigma: float | None) -> Floats:
        if not isinstance(mode, str) or mode not in ("distance", "similarity"):
            found = scalars.describe(mode)
            raise ValueError(f'mode must be "distance" or "similarity", got {found}')
        if sigma is not None and mode == "distance":
            raise ValueError('sigma applies only to mode="similarity"')
        distances = self._distances()
        if mode == "distance":
            return distances
        if sigma is None:
            known = distances[np.isfinite(distances)]
            unit = float(np.hypot.reduce(known / math.sqrt(len(known)), initial=0)) or 1.0
        else:
            least, most = sys.float_info.min, sys.float_info.max
            unit = math.sqrt(scalars.real("sigma", sigma, least, most))
        with np.errstate(over="ignore"):
            return np.exp(-np.square(distances / unit))

    def _distances(self) -> Floats:
        """Two means are compared in the bands that both have. With none, the distance is inf."""
        if self.border_strengths is not None:
            return self.border_strengths
        if self.means is None:
            return np.ones(len(self.edges))
        with np.errstate(over="ignore"):
            gaps = self.means[self.edges[:, 0]] - self.means[self.edges[:, 1]]
            distances = np.hypot.reduce(gaps, axis=1, initial=0, where=~np.isnan(gaps))
        return np.where(np.isnan(gaps).all(axis=1), np.inf, distances)


def _records(columns: Mapping[str, NDArray[Any]]) -> Iterator[dict[str, Any]]:
    rows = zip(*(c.tolist() if c.ndim == 1 else c.copy() for c in columns.values()), strict=True)
    return (dict(zip(columns, row, strict=True)) for row in rows)


def region_graph(
    labels: ArrayLike,
    image: ArrayLike | None = None,
    *,
    edges: ArrayLike | None = None,
    spacing: Spacing = None,
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> RegionGraph:
    """Measure the regions of a label map and find which of them touch.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) integer array
        Any label map. Negative labels are left out.
    image : array, optional
        Needed for `means` and `stds`. They skip missing values (NaN, infinite or masked), and are
        NaN where a region has no value in a band.
    edges : array of the labels' shape, optional
        Your own edge strength at each pixel, from 0 to 1. Gives the `border_strengths`.
    spacing : sequence of float, optional
        The length of a pixel along each axis of `labels`. `areas`, `centroids` and
        `border_lengths` are then in its units, as in scikit-image's ``regionprops``.
    background : int, optional
        A label to leave out besides the negative ones, such as 0.
    mask : bool array of the labels' shape, optional
        True where `image` has data.
    channel_axis : int, None or "auto"
        The axis of `image` that holds its bands.
    threads : int, optional
        By default, the cores that this process may use.

    Returns
    -------
    RegionGraph

    Examples
    --------
    >>> graph = region_graph([[7, 7, 9], [3, 3, 9]], [[1, 3, 5], [0, 0, 5]])
    >>> graph.ids.tolist(), graph.means[:, 0].tolist()
    ([3, 7, 9], [0.0, 2.0, 5.0])
    >>> graph.edges.tolist(), graph.border_lengths.tolist()
    ([[0, 1], [0, 2], [1, 2]], [2, 1, 1])
    """
    threads = scalars.threads(threads)
    regions = read_labels(labels, background=background, threads=threads)
    steps = read_spacing(spacing, len(regions.shape))
    picture = read_optional_image(image, regions, mask, channel_axis, threads)
    means, stds = (None, None) if picture is None else moments(regions, picture, threads)[1:]
    edge_map = None if edges is None else read_edges(edges, regions.shape)
    count = len(regions.ids)
    pairs, lengths, strengths = _core.borders(regions.dense, count, steps, edge_map, threads)
    areas, centroids, boxes = _core.region_shapes(regions.dense, count, threads)
    return RegionGraph(
        ids=regions.ids,
        edges=pairs,
        border_lengths=lengths.astype(np.int64) if spacing is None else lengths,
        areas=areas if spacing is None else areas.astype(np.float64) * math.prod(steps),
        centroids=centroids if spacing is None else centroids * steps,
        boxes=boxes,
        means=means,
        stds=stds,
        border_strengths=strengths,
    )


def read_image_of(
    image: ArrayLike,
    shape: tuple[int, ...],
    mask: ArrayLike | None,
    channel_axis: ChannelAxis,
    threads: int | None,
    spacing: Spacing = None,
    find_nan: bool = True,
) -> Image:
    """Check the image that goes with labels of this shape. With three axes, it is a volume."""
    axes = 3 if len(shape) == 3 else None
    try:
        picture = read_image(
            image, mask, channel_axis, threads, spacing=spacing, axes=axes, find_nan=find_nan
        )
    except ValueError as error:
        if axes is None:
            raise
        raise ValueError(f"labels of shape {shape} call for a volume: {error}") from None
    check_shape("labels", shape, picture.shape)
    return picture


def read_optional_image(
    image: ArrayLike | None,
    regions: LabelMap,
    mask: ArrayLike | None,
    channel_axis: ChannelAxis,
    threads: int | None,
) -> Image | None:
    if image is not None:
        return read_image_of(image, regions.shape, mask, channel_axis, threads)
    if mask is not None:
        raise ValueError(
            "mask says where image has data, but image is None; "
            "to leave pixels out of labels, make them negative"
        )
    return None


def read_position(position: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Check the indices of one pixel."""
    names = _AXIS_NAMES[-len(shape) :]
    message = f"position must be ({', '.join(names)}), got {scalars.describe(position)}"
    if not isinstance(position, tuple | list | np.ndarray) or not np.iterable(position):
        raise TypeError(message)
    if len(position) != len(shape):
        raise ValueError(message)
    axes = zip(names, position, shape, strict=True)
    return tuple(scalars.integer(f"position's {name}", at, 0, n - 1) for name, at, n in axes)


@cache
def readable_type(given: np.dtype[Any]) -> type[np.number[Any]]:
    """The narrowest dtype that the core's statistics accept and that `given` can be cast to."""
    readable = (np.uint8, np.uint16, np.int16, np.int32, np.float32, np.float64)
    return next(dtype for dtype in readable if np.can_cast(given, dtype))


def moments(regions: LabelMap, image: Image, threads: int | None) -> tuple[Floats, Floats, Floats]:
    """Return, for each region and band, the number of values, their mean and their deviation."""
    dtype = readable_type(image.pixels.dtype)
    pixels = contiguous(image.pixels, dtype)

    def measure(values: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
        return _core.region_moments(regions.dense, len(regions.ids), values, image.mask, threads)

    counts, means, stds = measure(pixels)
    if dtype is np.float64:
        # Where the squares overflowed or underflowed, measure again with the values rescaled.
        tiny = (means != 0) & (np.maximum(abs(means), stds) < 2.0**-400)
        for lost, unit in ((np.isinf(stds), 2.0**600), (tiny, 2.0**-600)):
            if lost.any():
                with np.errstate(all="ignore"):
                    _, other_means, other_stds = measure(_divided(pixels, unit))
                    means[lost], stds[lost] = other_means[lost] * unit, other_stds[lost] * unit
    return counts, means, stds


def _divided(pixels: Floats, unit: float) -> Floats:
    quotients = np.empty_like(pixels)
    for rows in row_blocks(pixels.shape):
        np.divide(pixels[rows], unit, out=quotients[rows])
    return quotients
