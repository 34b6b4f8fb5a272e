"""Sums of a coarse map's interpolated values over regions, without enlarging the map.

Interpolation is linear, so a region's sum is a weighted sum of the cells. Only those weights are
added up over the pixels, which costs the same for any number of channels.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

# Up to so many entries for each pixel, a full matrix of regions and cells is faster than a list.
_MOST_ENTRIES = 16


def interpolated_sums(rows: Tensor, count: int, features: Tensor) -> Tensor:
    """Return (N, count, C), for `rows` of (N, H, W) from 0 and `features` of (N, C, h, w)."""
    images, channels, *grid = features.shape
    cells = math.prod(grid)
    first_cells, corners = _corners(rows.shape[1:], grid, features)
    regions = torch.arange(images, device=rows.device)[:, None] * count + rows.flatten(1)
    keys = regions * cells + first_cells
    if count * cells <= _MOST_ENTRIES * len(first_cells):
        matrix = features.new_zeros(images * count * cells)
        for offset, shares in corners:
            matrix[offset:].index_add_(0, keys.flatten(), shares.repeat(images))
        return matrix.view(images, count, cells) @ features.flatten(2).mT

    boxes, box_of_pixel = keys.flatten().unique(return_inverse=True)
    entries, parts = [], []
    for offset, shares in corners:
        entries.append(boxes + offset)
        parts.append(_totals(box_of_pixel, len(boxes), shares.repeat(images)))
    pairs, pair_of_entry = torch.cat(entries).unique(return_inverse=True)
    weights, regions = _totals(pair_of_entry, len(pairs), torch.cat(parts)), pairs // cells
    table = features.movedim(1, -1).reshape(images * cells, channels).contiguous()
    terms = table.index_select(0, regions // count * cells + pairs % cells).mul_(weights[:, None])
    return _totals(regions, images * count, terms).view(images, count, channels)


def _totals(groups: Tensor, count: int, values: Tensor) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, groups, values)


def _corners(
    sides: Sequence[int], grid: Sequence[int], like: Tensor
) -> tuple[Tensor, Iterator[tuple[int, Tensor]]]:
    """Each pixel lies in a box of cells. Return the number of each pixel's first cell, and for each
    corner of the box its offset from that cell and its share in each pixel.
    """
    first, taps = torch.zeros(1, dtype=torch.int64, device=like.device), []
    for axis, (side, length) in enumerate(zip(sides, grid, strict=True)):
        centres = torch.arange(side, dtype=torch.float64, device="cpu") + 0.5
        places = (centres * length / side - 0.5).clamp(0, length - 1)
        before = places.long().clamp(max=max(length - 2, 0))
        beyond, stride = (places - before).to(like), math.prod(grid[axis + 1 :])
        first = (first[:, None] + before.to(like.device) * stride).flatten()
        taps.append([(0, 1 - beyond), (stride, beyond)][:length])

    def corner(chosen: Sequence[tuple[int, Tensor]]) -> tuple[int, Tensor]:
        shares = like.new_ones(1)
        for _, along in chosen:
            shares = shares.outer(along).flatten()
        return sum(offset for offset, _ in chosen), shares

    return first, map(corner, itertools.product(*taps))
