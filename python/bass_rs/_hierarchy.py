"""Grouping the regions of a label map into a tree."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._bass import segment
from bass_rs._graph import Floats, Integers, read_position
from bass_rs._inputs import scalars
from bass_rs._inputs.axis_order import by_axis_names
from bass_rs._inputs.edges import read_edges
from bass_rs._inputs.images import (
    ChannelAxis,
    Image,
    Labels,
    Spacing,
    Weights,
    masked_entries,
    read_image,
    read_spacing,
    read_weights,
    refuse_batch,
    to_array,
)
from bass_rs._inputs.label_maps import Cells, only_with_data, read_cells, read_image_of
from bass_rs._pool import pool
from bass_rs._scenes import dask_array, read_lazy_scene

Method = Literal["outlines", "pagerank"]


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """A binary tree over K regions, with N = 2K - 1 nodes. Made by `hierarchy`.

    The K leaves come first, then the other nodes in the order of merging. Every label map that it
    returns is int32. Its regions are numbered from `start_label`, in the order of their first
    leaves, and left-out pixels get ``start_label - 1``. If the labels were a Dask array, every
    map and mask is one too, with the same chunks.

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
    # These, with `parents` and `appearance`, are the arrays of the core's `Tree`.
    _leaves: Any
    _borders: NDArray[np.uint32]
    _spans: NDArray[np.uint32]
    start_label: int = 0
    _heights: NDArray[np.float32] | None = None
    # An outlines tree starts with only what its ranks can be found from.
    _ranks: Floats | None = None
    _ties: NDArray[np.float32] | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles of 0.1.0 and 0.2.0 hold the ranks under their public name."""
        vars(self).update({"_ranks" if name == "ranks" else name: it for name, it in state.items()})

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
    def ranks(self) -> Floats:
        """The leaves' PageRank, (K,)."""
        if (ranks := self._ranks) is None:
            assert self._ties is not None
            ranks = _core.leaf_ranks(self.n_leaves, self._borders, self._ties)
            ranks.flags.writeable = False
            vars(self)["_ranks"] = ranks
        return ranks

    @property
    def default_threshold(self) -> float:
        """What `select` takes by default. It comes from the contrast of the strong borders."""
        return _core.default_threshold(self._in_a_row())

    @property
    def heights(self) -> NDArray[np.float32]:
        """For each node, the probability that the border which it erases is an object's outline.

        A parent's is never below its child's. It is 0 for a leaf, and 1 where islands of a mask
        join. A tree of ``method="pagerank"`` has none.
        """
        if self._heights is None:
            raise ValueError('a tree of method="pagerank" has no heights; use method="outlines"')
        return self._heights

    def level(self, i: int) -> Any:
        """Return level `i` as a label map: 0 is the leaves, and -1, the last, is one region."""
        i = scalars.integer("the level i", i, -self.n_levels, self.n_levels - 1)
        return self._map(_core.cut, self.level_sizes[i])

    def cut(self, n_regions: int | None = None, *, scale: float | None = None) -> Any:
        """Return a label map of larger regions. Give one of the two arguments.

        Parameters
        ----------
        n_regions : int
            Exactly this many regions, from 1 to `n_leaves`.
        scale : float
            From 0 to 1. Regions merge while their border's probability of being an outline is below
            it, so a larger scale gives fewer regions. Start from 0.5.
        """
        if (n_regions is None) == (scale is None):
            raise TypeError("cut takes either n_regions or scale")
        if scale is not None:
            return self._map(_core.cut_at, scalars.real("scale", scale, 0, 1))
        n_regions = scalars.integer("n_regions", n_regions, min(1, self.n_leaves))
        if n_regions > self.n_leaves:
            raise ValueError(
                f"n_regions must be at most the number of leaves, {self.n_leaves}, "
                f"got {scalars.describe(n_regions)}"
            )
        return self._map(_core.cut, n_regions)

    def select(self, threshold: float | None = None) -> Any:
        """Return a label map of the largest nodes that are roughly homogeneous.

        In such a node, any two leaves that touch, or touch the same leaf, have rows of `appearance`
        less than `threshold` apart. It never spans two islands of a mask.

        Parameters
        ----------
        threshold : float, optional
            In CIELAB units; larger gives fewer regions. By default, `default_threshold`.
        """
        if threshold is not None:
            threshold = scalars.real("threshold", threshold, 0, math.inf)
        return self._map(_core.select, threshold)

    def contours(self) -> Any:
        """Return a float32 image of the height at which each border disappears, and 0 elsewhere.

        The pixels on both sides of a border have it. So ``contours() >= scale`` marks the
        `borders` of ``cut(scale=scale)``.
        """
        if isinstance(self._leaves, np.ndarray):
            return _core.contours(self)
        from bass_rs import _lazy_trees

        return _lazy_trees.contours(self._leaves, replace(self._in_a_row(), _heights=self.heights))

    def to_linkage(self) -> Floats:
        """Return the tree as SciPy's linkage matrix, for dendrograms and SHAP.

        Each of the K - 1 rows is a merge: its two nodes, its height and its number of leaves. In a
        tree of ``method="pagerank"``, the height counts the merges.
        """
        children = np.argsort(self.parents[:-1], kind="stable").reshape(-1, 2)
        merges = slice(self.n_leaves, None)
        counted = np.arange(1, len(children) + 1)
        heights = counted if self._heights is None else self._heights[merges]
        return np.column_stack([children, heights, np.diff(self._spans[merges])]).astype(float)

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
        leaf = int(self._leaves[tuple(read_position(position, self._leaves.shape))])
        return self._candidates(np.array(_core.enclosing(self._in_a_row(), leaf), np.intp))

    def _in_a_row(self) -> Hierarchy:
        """The same tree over a map with one pixel for each leaf, and then a left-out one."""
        row = np.arange(self.n_leaves + 1, dtype=np.int32)
        row[-1] = -1
        return replace(self, _leaves=row[None])

    def _map(self, question: Callable[[Hierarchy, Any], NDArray[Any]], argument: Any) -> Any:
        if isinstance(self._leaves, np.ndarray):
            return question(self, argument)
        from bass_rs import _lazy_trees

        return _lazy_trees.paint(self._leaves, question(self._in_a_row(), argument)[0])

    def _candidates(self, nodes: NDArray[np.intp]) -> list[Candidate]:
        rows = zip(
            nodes.tolist(), self.areas[nodes].tolist(), self.boxes[nodes].tolist(), strict=True
        )
        return [Candidate(node, area, tuple(box), self) for node, area, box in rows]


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

    def mask(self, *, crop: bool = False) -> Any:
        """Return where the region is, in the whole image or, with `crop`, in its box."""
        tree, axes, crop = self._tree, len(self.box) // 2, scalars.flag("crop", crop)
        box = tuple(map(slice, self.box[:axes], self.box[axes:]))
        if not isinstance(tree._leaves, np.ndarray):
            lazy = tree._map(self._holds, (slice(0, 1), slice(0, tree.n_leaves + 1)))
            return lazy[box] if crop else lazy
        if crop:
            return self._holds(tree, box)
        mask = np.zeros(tree._leaves.shape, bool)
        mask[box] = self._holds(tree, box)
        return mask

    def _holds(self, tree: Hierarchy, box: tuple[slice, ...]) -> NDArray[np.bool_]:
        return _core.node_mask(tree, self.node, box)


@by_axis_names
def hierarchy(
    image: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    method: Method = "outlines",
    features: ArrayLike | None = None,
    min_area: float | None = None,
    connected: bool = False,
    edges: ArrayLike | None = None,
    spacing: Spacing = None,
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    weights: Weights = None,
    start_label: int = 0,
    threads: int | None = None,
) -> Hierarchy:
    """Merge regions into ever larger ones, two at a time, until one is left.

    Parameters
    ----------
    image : array
        Any image or volume, as for `segment`.
    labels : (H, W) or (D, H, W) integer array, optional
        The leaves: any label map. Negative labels are left out. By default, ``segment(image)``,
        with `edges` if the method is outlines.
        A Dask array is read block by block, with the image, so neither need fit in memory. It is
        read several times, so store what `segment_tiled` returns first.
    method : "outlines" or "pagerank"
        "outlines" always merges the two regions whose border is least likely to be the outline of
        an object. "pagerank" merges a share of all the regions at every level.
    features : array, optional
        Further features, such as a network's: a row for each label, ascending, or a grid of them
        as `pool` takes it. Regions whose features differ merge later. Only for "outlines".
    min_area : float, optional
        A hard limit in pixels. Smaller regions of `labels` first join the neighbour most like
        them, so the tree has fewer leaves. Only a whole island of a mask can still be smaller.
    connected : bool
        If True, the islands of a mask are merged last. By default its specks may join each other
        sooner, so that they do not use up a cut's regions. With "pagerank", a region may then also
        join a neighbour's neighbour, as the sky does across a pole.
    edges : array of the labels' shape, optional
        Your own edge strength at each pixel, from 0 to 1, such as a probability of membrane.
    spacing : sequence of float, optional
        The length of a pixel along each spatial axis. Gradients, borders and shapes are then
        compared in true proportions.
    background : int, optional
        A label to leave out of `labels` besides the negative ones, such as 0.
    mask : bool array of the labels' shape, optional
        True where there is data. Other pixels, and those that lack every band, are left out.
    channel_axis : int, None or "auto"
        The axis of `image` that holds its bands.
    weights : sequence of float, optional
        How much each band counts, as for `segment`.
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
    if not isinstance(method, str) or method not in ("outlines", "pagerank"):
        raise ValueError(f'method must be "outlines" or "pagerank", got {scalars.describe(method)}')
    refuse_batch(image, channel_axis, spacing)
    if features is not None and labels is None and background is None:
        shared: dict[str, Any] = {"spacing": spacing, "mask": mask, "channel_axis": channel_axis}
        shared["edges"] = edges if method == "outlines" else None
        labels = segment(image, weights=weights, threads=threads, **shared)
    if min_area is not None:
        min_area = scalars.real("min_area", min_area, 0, math.inf)
    least = None if min_area is None else math.ceil(min(min_area, scalars.INT32_MAX))
    by_rank = method == "pagerank"
    if labels is not None and dask_array(labels) is not None:
        from bass_rs import _lazy_trees

        if image is None:
            raise TypeError("image must be an array, got None")
        blocks = read_lazy_scene(labels, image, edges, background, mask, channel_axis, threads)
        lengths, pixels = read_spacing(spacing, len(blocks.shape)), math.prod(blocks.shape)
        shares = read_weights(weights, blocks.bands)
        seen = partial(_lazy_trees.seen_labels, blocks, shares)
        rows = _read_features(features, seen, pixels, threads)
        fields = _lazy_trees.merge(blocks, lengths, shares, rows, least, by_rank, connected)
        return Hierarchy(start_label=scalars.start_label(start_label, len(fields["ids"])), **fields)
    if labels is not None:
        leaves = read_cells(labels, background=background)
        picture = read_image_of(
            image, leaves.values.shape, mask, channel_axis, threads, spacing, False, weights
        )
    elif background is None:
        leaves, picture = (
            None,
            read_image(image, mask, channel_axis, spacing=spacing, weights=weights, find_nan=False),
        )
    else:
        raise ValueError("background names one of labels, but labels is None; use mask instead")
    start_label = scalars.start_label(start_label, math.prod(picture.shape))
    strengths = None if edges is None else read_edges(edges, picture.shape)
    seen = partial(_seen_labels, leaves, picture, threads)
    rows = _read_features(features, seen, math.prod(picture.shape), threads)
    fields = _core.hierarchy(picture, leaves, rows, least, by_rank, connected, strengths, threads)
    ids = fields.pop("ids").astype(np.int32 if leaves is None else leaves.values.dtype)
    return Hierarchy(ids=ids, start_label=start_label, **fields)


def _seen_labels(leaves: Cells | None, image: Image, threads: int | None) -> Labels:
    assert leaves is not None
    return only_with_data(leaves.numbered(threads).dense, image, image.weights)


def _read_features(
    features: Any, labels: Callable[[], Any], pixels: int, threads: int | None
) -> NDArray[np.float32] | None:
    """Return a row for each leaf. What has more axes than a table is a grid, and is pooled.

    `labels` makes the map of the leaves, without the pixels that the image leaves out.
    """
    if features is None:
        return None
    # A grid may be too large to load.
    table: Any = features if getattr(features, "ndim", 0) > 2 else to_array("features", features)
    if table.ndim > 2:
        try:
            table = pool(labels(), features, threads=threads)
        except ValueError as error:
            raise ValueError(f"features are no grid that pool takes: {error}") from error
    elif (masked := masked_entries(features)) is not None:
        table = np.where(masked, np.nan, table)
    if table.ndim == 0 or 0 in table.shape[1:] or len(table) > pixels:
        raise ValueError(f"features must have a row for each leaf, got shape {table.shape}")
    with np.errstate(over="ignore"):
        rows = table.astype(np.float32)
    return np.ascontiguousarray(rows[:, None] if rows.ndim == 1 else rows)
