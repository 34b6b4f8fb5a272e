"""The region adjacency graph of a label map, as arrays."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _arguments, _core
from bass_rs._input import ChannelAxis, Image, read_image
from bass_rs._label_maps import LabelMap, contiguous, read_labels, row_blocks

if TYPE_CHECKING:
    import networkx
    import scipy.sparse

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False, repr=False)
class RegionGraph:
    """K regions, one a row, and the E borders between them. Made by `region_graph`.

    Attributes
    ----------
    ids : (K,) array
        The label of each row, ascending.
    edges : (E, 2) int64 array
        The rows ``i < j`` of the regions that share a pixel side, sorted.
    border_lengths : (E,) int64 array
        How many pixel sides they share.
    areas : (K,) int64 array
        Numbers of pixels.
    centroids : (K, 2) float64 array
        Row and column.
    boxes : (K, 4) int64 array
        Top, left, bottom and right; the last two are exclusive.
    means, stds : (K, C) float64 arrays, or None without an image
        Each band's mean and population standard deviation, in the image's own units.
    """

    ids: NDArray[np.integer[Any]]
    edges: Integers
    border_lengths: Integers
    areas: Integers
    centroids: Floats
    boxes: Integers
    means: Floats | None
    stds: Floats | None

    def __repr__(self) -> str:
        return f"<RegionGraph of {len(self.ids)} regions and {len(self.edges)} edges>"

    def to_scipy(self) -> "scipy.sparse.csr_array":
        """Return the symmetric (K, K) matrix of border lengths, indexed by row. Needs SciPy."""
        from scipy.sparse import csr_array

        ends = np.concatenate([self.edges, self.edges[:, ::-1]])
        lengths = np.tile(self.border_lengths, 2)
        return csr_array((lengths, tuple(ends.T)), shape=(len(self.ids), len(self.ids)))

    def to_networkx(self) -> "networkx.Graph[int]":
        """Return a graph whose nodes are the labels. Needs NetworkX.

        Nodes have ``area``, ``centroid``, ``box`` and, given an image, ``mean`` and ``std``.
        Edges have ``border_length``.
        """
        import networkx

        columns = {"area": self.areas, "centroid": self.centroids, "box": self.boxes}
        if self.means is not None and self.stds is not None:
            columns |= {"mean": self.means, "std": self.stds}
        rows = zip(
            *(c.tolist() if c.ndim == 1 else c.copy() for c in columns.values()), strict=True
        )
        graph: networkx.Graph[int] = networkx.Graph()
        for label, row in zip(self.ids.tolist(), rows, strict=True):
            graph.add_node(label, **dict(zip(columns, row, strict=True)))
        first, second = self.ids[self.edges].T.tolist()
        borders = zip(first, second, self.border_lengths.tolist(), strict=True)
        graph.add_weighted_edges_from(borders, weight="border_length")
        return graph


def region_graph(
    labels: ArrayLike,
    image: ArrayLike | None = None,
    *,
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> RegionGraph:
    """Measure the regions of a label map and find which of them touch.

    Parameters
    ----------
    labels : (H, W) integer array
        Any label map. Negative labels are left out.
    image : array, optional
        Gives the regions `means` and `stds`. Pixels without data (NaN, infinite or masked) do
        not enter those two, and a region that has no others gets NaN.
    background : int, optional
        One more label to leave out.
    mask : (H, W) bool array, optional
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
    threads = _arguments.threads(threads)
    picture = read_optional_image(image, mask, channel_axis, threads)
    shape = None if picture is None else picture.shape
    regions = read_labels(labels, shape=shape, background=background, threads=threads)
    means, stds = (None, None) if picture is None else moments(regions, picture, threads)[1:]
    edges, lengths = _core.borders(regions.dense, threads)
    areas, centroids, boxes = _core.region_shapes(regions.dense, len(regions.ids), threads)
    return RegionGraph(regions.ids, edges, lengths, areas, centroids, boxes, means, stds)


def read_optional_image(
    image: ArrayLike | None, mask: ArrayLike | None, channel_axis: ChannelAxis, threads: int | None
) -> Image | None:
    if image is not None:
        return read_image(image, mask, channel_axis, threads)
    if mask is not None:
        raise ValueError(
            "mask says where image has data, but image is None; "
            "to leave pixels out of labels, make them negative"
        )
    return None


def moments(regions: LabelMap, image: Image, threads: int | None) -> tuple[Floats, Floats, Floats]:
    """Return each region's number of pixels with data, and their means and deviations."""
    readable = (np.uint8, np.uint16, np.int16, np.float32, np.float64)
    dtype = next(dtype for dtype in readable if np.can_cast(image.pixels.dtype, dtype))
    pixels = contiguous(image.pixels, dtype)

    def measure(values: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
        return _core.region_moments(regions.dense, len(regions.ids), values, image.mask, threads)

    counts, means, stds = measure(pixels)
    if dtype is np.float64:
        # Where squares left the range of float64, measure again in other units.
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
