"""The region adjacency graph of a label map, as arrays."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._blocks import Block, Tables
from bass_rs._inputs import scalars
from bass_rs._inputs.axis_order import by_axis_names
from bass_rs._inputs.images import ChannelAxis, Spacing, read_spacing, refuse_batch
from bass_rs._measure import by_band
from bass_rs._scenes import read_scene

if TYPE_CHECKING:
    import networkx
    import pandas
    import scipy.sparse

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# An image has the last two of each.
_AXIS_NAMES = ("plane", "row", "column")
BOX_STARTS = ("front", "top", "left")
BOX_ENDS = ("back", "bottom", "right")
# The default sigma, relative to the mean of d². With more, a normalised cut may find one region.
_SIGMA_SHARE = 0.1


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
        columns |= zip(BOX_STARTS[axes] + BOX_ENDS[axes], self.boxes.T, strict=True)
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

        scikit-image's examples for ``merge_hierarchical`` read some of them by other names, which
        are there too: ``pixel count``, ``mean color`` and ``total color``, and an edge's ``count``.

        Parameters
        ----------
        mode : "distance" or "similarity"
            With "distance", ``weight`` is a distance d, as ``cut_threshold`` takes it. That is the
            border's strength if there is an edge map, else the distance between the two means if
            there is an image, else 1. With "similarity" it is ``exp(-d**2 / sigma)``, as
            ``cut_normalized`` takes it.
        sigma : float, optional
            By default, a tenth of the mean of ``d**2``.
        """
        import networkx

        nodes = {"area": self.areas, "centroid": self.centroids, "box": self.boxes}
        nodes["pixel count"] = self.areas
        if self.means is not None and self.stds is not None:
            nodes |= {"mean": self.means, "std": self.stds, "mean color": self.means}
            with np.errstate(over="ignore"):
                nodes["total color"] = self.means * self.areas[:, None]
        edges = {"weight": self._weights(mode, sigma), "border_length": self.border_lengths}
        edges["count"] = self.border_lengths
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
            shares = known / math.sqrt(len(known) / _SIGMA_SHARE)
            unit = float(np.hypot.reduce(shares, initial=0)) or 1.0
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


@by_axis_names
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
        Any label map. Negative labels are left out. A Dask array is read block by block.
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
    refuse_batch(image, channel_axis, spacing)
    scene = read_scene(
        labels,
        image,
        edges=edges,
        background=background,
        mask=mask,
        channel_axis=channel_axis,
        threads=threads,
    )
    steps = read_spacing(spacing, len(scene.shape))
    ids, sums, pairs, by_pair, _ = scene.add_up(partial(_scan, steps), halo=1)
    # The scene and each table are freed as soon as they have been read.
    bands, lengths = scene.bands, by_pair.pop("lengths").rows
    del scene
    strengths = None if edges is None else by_pair.pop("integrals").rows / lengths
    if spacing is None:
        lengths = lengths.astype(np.int64)
    means = stds = None
    if bands:
        means, stds = by_band(_core.moments(sums.pop("moments").rows, threads), bands)
    areas, centroids, boxes = _core.places(sums.pop("shapes").rows, len(steps), threads)
    return RegionGraph(
        ids=ids,
        edges=pairs,
        border_lengths=lengths,
        areas=areas if spacing is None else areas.astype(np.float64) * math.prod(steps),
        centroids=centroids if spacing is None else centroids * steps,
        boxes=boxes,
        means=means,
        stds=stds,
        border_strengths=strengths,
    )


def _scan(spacing: tuple[float, ...], block: Block) -> Tables:
    # The borders come first, so that the other sums can reuse the memory that their scan frees.
    pairs, by_pair = block.borders(spacing)
    by_label = {"shapes": block.shapes()}
    if block.bands:
        by_label["moments"] = block.moments()
    return Tables(block.regions.ids, by_label, pairs, by_pair)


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
