"""The tree of a Dask label map: its sums block by block, and its maps as Dask arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import delayed
from numpy.typing import NDArray

from bass_rs import _core
from bass_rs._blocks import Block, Blocks, Sums, Tables
from bass_rs._inputs.images import Image, Labels, Scaling, Weights, read_image
from bass_rs._inputs.label_maps import only_with_data
from bass_rs._paint import look_up
from bass_rs._tiled import graph
from bass_rs._tiled.arrays import Arrays

if TYPE_CHECKING:
    from bass_rs._hierarchy import Hierarchy


def merge(
    blocks: Blocks,
    spacing: tuple[float, ...],
    weights: tuple[float, ...] | None,
    features: NDArray[np.float32] | None,
    min_area: int | None,
    by_rank: bool,
    connected: bool,
) -> dict[str, Any]:
    """As the core's `hierarchy`. It computes the scaling, the gradient, and then the sums."""
    pixel = np.zeros((1,) * len(spacing) + (blocks.bands,), blocks.arrays.pixels.dtype)
    specimen = read_image(pixel, channel_axis=-1, spacing=spacing, weights=weights)
    shared = graph.shared_scaling(blocks.arrays, spacing, weights)
    scaling = blocks.compute(shared) or specimen.scaling()
    scan = _Scan(scaling, spacing, weights, by_rank)
    if blocks.arrays.edges is None:
        found = blocks.add_up(scan.sum_gradient, halo=1).by_label["gradient"]
        scan = replace(scan, gradient=found.rows[0].tolist())
    ids, sums, hides = _as_words(blocks.add_up(scan, _core.LEAF_HALO, _core.LEAF_STEP))
    like = _core.Features(specimen, scaling.parameters, 1)
    choices = features, min_area, by_rank, connected, blocks.threads
    fields = _core.merge_leaves(ids.astype(np.uint64), sums, like, scan.gradient, *choices)
    # The maps need not read an image that leaves no more pixels out than the labels do.
    arrays = blocks.arrays._replace(edges=None) if hides else Arrays(None)
    table = np.append(fields["_leaves"], np.int32(-1))
    leaves = replace(blocks, arrays=arrays).map(partial(_leaves_of, ids, table, weights), np.int32)
    return fields | {"ids": fields["ids"].astype(ids.dtype), "_leaves": leaves}


def seen_labels(blocks: Blocks, weights: Weights) -> Any:
    """The labels' numbers, without the pixels that the image leaves out."""
    ids = replace(blocks, arrays=Arrays(None)).add_up(Tables.of).ids
    numbers = np.append(np.arange(len(ids), dtype=np.int32), np.int32(-1))
    return blocks.map(partial(_leaves_of, ids, numbers, weights), np.int32)


def paint(leaves: Any, table: NDArray[Any]) -> Any:
    """`table` has an entry for each leaf, and then one for the left-out pixels."""
    meta = np.empty((0,) * leaves.ndim, table.dtype)
    return leaves.map_blocks(look_up, delayed(table), meta=meta)


def contours(leaves: Any, tree: Hierarchy) -> Any:
    meta, framed = np.empty((0,) * leaves.ndim, np.float32), da.overlap.overlap(leaves, 1, -1)
    shared = delayed(tree, traverse=False)
    return framed.map_blocks(_contours_within, shared, chunks=leaves.chunks, meta=meta)


class Part(NamedTuple):
    """A block as the core reads it. The pixels that the image leaves out become -1 in `dense`."""

    image: Image
    scaling: Any
    dense: Labels
    regions: int
    place: tuple[tuple[int, ...], ...] | None
    edges: NDArray[np.float32] | None
    by_rank: bool


@dataclass(frozen=True)
class _Scan:
    scaling: Scaling
    spacing: tuple[float, ...]
    weights: tuple[float, ...] | None
    by_rank: bool
    gradient: Sequence[int] | None = None

    def sum_gradient(self, block: Block) -> Tables:
        """PageRank judges a border's strength against the mean gradient of the whole scene."""
        sums = np.array([_core.sum_gradient(self._for_core(block), block.threads)], np.uint64)
        return Tables(np.zeros(1, int), {"gradient": Sums(sums)}, np.empty((0, 2), np.int64), {})

    def __call__(self, block: Block) -> Tables:
        labelled = np.count_nonzero(block.regions.dense >= 0)
        (shapes, colours, slopes), pairs, borders, outlines = _core.sum_leaves(
            self._for_core(block), self.gradient, block.threads
        )
        hides = np.full(len(shapes), np.count_nonzero(block.regions.dense >= 0) < labelled)
        by_label = {"shapes": Sums(shapes, _core.join_shapes), "colours": Sums(colours)}
        by_label["hides"], by_pair = Sums(hides, np.logical_or.reduceat), {"borders": Sums(borders)}
        if not self.by_rank:
            by_label["slopes"], by_pair["outlines"] = Sums(slopes), Sums(outlines)
        return Tables(block.regions.ids, by_label, pairs, by_pair)

    def _for_core(self, block: Block) -> Part:
        assert block.image is not None
        image = block.image._replace(spacing=self.spacing, weights=self.weights)
        maps = block.regions.dense, len(block.regions.ids), block.place, block.edges
        return Part(image, self.scaling.parameters, *maps, self.by_rank)


def _as_words(tables: Tables) -> tuple[NDArray[Any], dict[str, NDArray[np.uint64]], bool]:
    """The ids, the sums as the core takes them, and whether the image hides a labelled pixel."""
    rows = {name: sums.rows for name, sums in (tables.by_label | tables.by_pair).items()}
    hides, rows["pairs"] = bool(rows.pop("hides").any()), tables.pairs
    unused = dict.fromkeys(["slopes", "outlines"], np.empty((0, 1), np.uint64))
    return tables.ids, unused | {name: each.view(np.uint64) for name, each in rows.items()}, hides


def _leaves_of(ids: NDArray[Any], table: Labels, weights: Weights, block: Block) -> Labels:
    rows = np.append(np.searchsorted(ids, block.regions.ids), -1)
    leaves = look_up(block.regions.dense, table[rows])
    return leaves if block.image is None else only_with_data(leaves, block.image, weights)


def _contours_within(framed: Labels, tree: Hierarchy) -> NDArray[np.float32]:
    heights = _core.contours(replace(tree, _leaves=np.array(framed, order="C")))
    return heights[(slice(1, -1),) * framed.ndim]
