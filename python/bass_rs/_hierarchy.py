"""Grouping the regions of a label map into a tree."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._bass import segment_features
from bass_rs._borders import read_edges
from bass_rs._graph import Floats, Integers, read_image_of, read_position
from bass_rs._inputs import scalars
from bass_rs._inputs.images import ChannelAxis, Labels, Spacing, read_image
from bass_rs._inputs.label_maps import LabelMap, paint, read_labels, row_blocks
from bass_rs._inputs.steering import DEFAULT_COUNT

# The default threshold, as a share of the contrast across a typical strong border.
_THRESHOLD_SHARE = 0.9


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """A binary tree over K regions, with N = 2K - 1 nodes. Made by `hierarchy`.

    The K leaves come first, then the other nodes in the order of merging. Every label map that it
    returns is int32. Its regions are numbered from `start_label`, in the order of their first
    leaves, and left-out pixels get ``start_label - 1``.

    Attributes
    ----------
    ids : (K,) array
        Each leaf's original label, ascending. If `min_area` joined several, it is the lowest.
    parents : (N,) int64 array
        Each node's parent, as ``higra.Tree`` takes it. The root is last, and is its own parent.
    level_sizes : tuple of int
        The number of regions at each level.
    areas, centroids, boxes : arrays of N rows
        As in `RegionGraph`, but always in pixels, even with `spacing`.
    appearance : (N, 2 * (C + 4)) float32 array
        The means of the C channels (CIELAB for a photograph) and of the x, y, xx and yy derivatives
        of the first channel, followed by their standard deviations. A volume adds the z and zz
        derivatives, and so has 2 * (C + 6) columns.
    ranks : (K,) float64 array
        The leaves' PageRank.
    start_label : int
        The first label of its maps.
    """

    ids: NDArray[np.integer[Any]]
    parents: Integers
    level_sizes: tuple[int, ...]
    areas: Integers
    centroids: Floats
    boxes: Integers
    appearance: NDArray[np.float32]
    ranks: Floats
    _leaves: Labels
    _borders: NDArray[np.uint32]
    # The leaves are lined up so that those of any node are consecutive. This is each node's range.
    _spans: NDArray[np.uint32]
    start_label: int = 0

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __repr__(self) -> str:
        return f"<Hierarchy of {self.n_leaves} leaves and {self.n_levels} levels>"

    @property
    def n_leaves(self) -> int:
        """The number of regions at level 0."""
        return len(self.ids)

    @property
    def n_levels(self) -> int:
        """The number of levels, from the leaves to the one region."""
        return len(self.level_sizes)

    @property
    def default_threshold(self) -> float:
        """What `select` takes by default: 0.9 times the contrast of a typical strong border."""
        moments = np.zeros(2)
        for rows in row_blocks((len(self._borders), self.appearance.shape[1])):
            first, second = self.appearance[self._borders[rows].T].astype(np.float64)
            contrasts = np.sqrt(np.square(first - second).sum(1))
            moments += (contrasts**5).sum(), (contrasts**6).sum()
        return float(_THRESHOLD_SHARE * moments[1] / moments[0]) if moments[0] else math.inf

    def level(self, i: int) -> Labels:
        """Return level `i` as a label map: 0 is the leaves, and -1, the last, is one region."""
        i = scalars.integer("the level i", i, -self.n_levels, self.n_levels - 1)
        return self._cut(self.level_sizes[i])

    def cut(self, n_regions: int) -> Labels:
        """Return a label map of exactly `n_regions` regions, from 1 to `n_leaves`."""
        n_regions = scalars.integer("n_regions", n_regions, min(1, self.n_leaves))
        if n_regions > self.n_leaves:
            raise ValueError(
                f"n_regions must be at most the number of leaves, {self.n_leaves}, "
                f"got {scalars.describe(n_regions)}"
            )
        return self._cut(n_regions)

    def select(self, threshold: float | None = None) -> Labels:
        """Return a label map of the largest nodes that are roughly homogeneous.

        In such a node, any two leaves that touch, or touch the same leaf, have rows of `appearance`
        less than `threshold` apart. It never spans two islands of a mask.

        Parameters
        ----------
        threshold : float, optional
            In CIELAB units; larger gives fewer regions. By default, `default_threshold`.
        """
        if threshold is None:
            threshold = self.default_threshold
        limit = scalars.real("threshold", threshold, 0, math.inf)
        nodes = _core.select_nodes(self.parents, self._borders, self.appearance, limit)
        return self._partition(nodes)

    def candidates(self) -> list[Candidate]:
        """Return every node as a candidate region, in the order of `parents`."""
        return self._candidates(np.arange(len(self.parents)))

    def enclosing(self, position: tuple[int, ...]) -> list[Candidate]:
        """Return the regions that hold a pixel, from its leaf to the root.

        Parameters
        ----------
        position : (row, column) or (plane, row, column)
            A pixel of the image. If it is left out, no region holds it.
        """
        leaf = self._leaves[read_position(position, self._leaves.shape)]
        if leaf < 0:
            return []
        place, (starts, ends) = self._spans[leaf, 0], self._spans.T
        return self._candidates(np.flatnonzero((starts <= place) & (place < ends)))

    def _candidates(self, nodes: NDArray[np.intp]) -> list[Candidate]:
        rows = zip(
            nodes.tolist(), self.areas[nodes].tolist(), self.boxes[nodes].tolist(), strict=True
        )
        return [Candidate(node, area, tuple(box), self) for node, area, box in rows]

    def _cut(self, n_regions: int) -> Labels:
        made = 2 * self.n_leaves - n_regions
        parents = self.parents[:made]
        return self._partition(np.flatnonzero((parents >= made) | (parents == np.arange(made))))

    def _partition(self, nodes: NDArray[np.integer[Any]]) -> Labels:
        begins = np.zeros(self.n_leaves, np.int32)
        begins[self._spans[nodes, 0]] = 1
        groups = begins.cumsum()[self._spans[: self.n_leaves, 0]] - 1
        first_leaves = np.full(len(nodes), self.n_leaves)
        np.minimum.at(first_leaves, groups, np.arange(self.n_leaves))
        numbers = np.bincount(first_leaves).cumsum(dtype=np.int32) - np.int32(1)
        labels = numbers[first_leaves[groups]] + np.int32(self.start_label)
        return paint(self._leaves, labels, self.start_label - 1)


@dataclass(frozen=True, slots=True)
class Candidate:
    """One node of a `Hierarchy`.

    Attributes
    ----------
    node : int
        Its index in the hierarchy's arrays.
    area : int
        Its number of pixels.
    box : four ints, or six in a volume
        The first index along each axis, then one past the last: top, left, bottom and right in an
        image.
    """

    node: int
    area: int
    box: tuple[int, ...]
    _tree: Hierarchy = field(repr=False, compare=False)

    def mask(self, *, crop: bool = False) -> NDArray[np.bool_]:
        """Return where the region is, in the whole image or, with `crop`, in its box."""
        tree, axes = self._tree, len(self.box) // 2
        box = tuple(map(slice, self.box[:axes], self.box[axes:]))
        start, end = tree._spans[self.node]
        window = tree._leaves[box]
        cropped = scalars.flag("crop", crop)
        mask = np.zeros(window.shape if cropped else tree._leaves.shape, bool)
        inside = mask if cropped else mask[box]
        for rows in row_blocks(window.shape):
            places = tree._spans[window[rows], 0]
            inside[rows] = (window[rows] >= 0) & (start <= places) & (places < end)
        return mask


def hierarchy(
    image: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    min_area: float | None = None,
    connected: bool = False,
    edges: ArrayLike | None = None,
    spacing: Spacing = None,
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    start_label: int = 0,
    threads: int | None = None,
) -> Hierarchy:
    """Merge regions by their appearance, level by level, until one is left.

    Parameters
    ----------
    image : array
        Any image or volume, as for `segment`.
    labels : (H, W) or (D, H, W) integer array, optional
        The leaves: any label map. Negative labels are left out. By default, ``segment(image)``.
    min_area : float, optional
        A hard limit in pixels. Smaller regions of `labels` first join the neighbour most like
        them, so the tree has fewer leaves. Only a whole island of a mask can still be smaller.
    connected : bool
        If True, only regions that touch are merged, and the islands of a mask are merged last. By
        default a region may also join a neighbour's neighbour, as the sky does across a pole. The
        specks of a mask may then join each other too, so that they do not use up a cut's regions.
    edges : array of the labels' shape, optional
        Your own edge strength at each pixel, from 0 to 1, in place of the Sobel magnitude.
    spacing : sequence of float, optional
        The length of a pixel along each spatial axis. Gradients, borders and shapes are then
        compared in true proportions.
    background : int, optional
        A label to leave out of `labels` besides the negative ones, such as 0.
    mask : bool array of the labels' shape, optional
        True where there is data. Other pixels, and those that lack every band, are left out.
    channel_axis : int, None or "auto"
        The axis of `image` that holds its bands.
    start_label : int
        The first label of the tree's maps. Left-out pixels get ``start_label - 1``.
    threads : int, optional
        By default, the cores that this process may use.

    Returns
    -------
    Hierarchy

    Examples
    --------
    >>> tree = hierarchy(np.array([[10, 12, 200, 205]], np.uint8), [[0, 1, 2, 3]])
    >>> tree.cut(2).tolist(), tree.level_sizes
    ([[0, 0, 1, 1]], (4, 3, 2, 1))
    >>> root = tree.candidates()[-1]
    >>> root.area, root.box
    (4, (0, 0, 1, 4))
    """
    threads, connected = scalars.threads(threads), scalars.flag("connected", connected)
    if min_area is not None:
        min_area = scalars.real("min_area", min_area, 0, math.inf)
    if labels is not None:
        leaves = read_labels(labels, background=background, threads=threads)
        picture = read_image_of(image, leaves, mask, channel_axis, threads, spacing)
    elif background is None:
        picture = read_image(image, mask, channel_axis, threads, spacing=spacing)
    else:
        raise ValueError("background names one of labels, but labels is None; use mask instead")
    start_label = scalars.start_label(start_label, math.prod(picture.shape))
    scaling = picture.scaling(threads)
    if labels is None:
        # Segmenting may smooth the channels in place, so it gets its own.
        labels = segment_features(
            picture.features(threads, scaling), DEFAULT_COUNT, threads=threads
        )
        leaves = read_labels(labels, threads=threads)
    features = picture.features(threads, scaling)
    leaves = leaves.within(picture.mask, threads)
    strengths = None if edges is None else read_edges(edges, leaves.shape, leaves.dense >= 0)
    if min_area is not None:
        least = math.ceil(min(min_area, scalars.INT32_MAX))
        numbers = _core.join_small(
            features, leaves.dense, len(leaves.ids), strengths, least, threads
        )
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
        leaves = LabelMap(leaves.ids[firsts], paint(leaves.dense, numbers.view(np.int32), -1))
    fields = _core.hierarchy(features, leaves.dense, len(leaves.ids), connected, strengths, threads)
    return Hierarchy(ids=leaves.ids, _leaves=leaves.dense, start_label=start_label, **fields)
