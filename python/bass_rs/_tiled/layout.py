"""Where the tiles lie, and which go first.

Tiles are segmented in four phases, by the parities of their row and column. Along an axis where
its index is even, a tile's window reaches a halo beyond its core, into tiles of later phases. So
the windows of one phase never meet, and no window covers any core of an earlier phase.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Index = tuple[int, int]

MAX_TILES = 2**18


class Box(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __and__(self, other: "Box") -> "Box | None":
        top, bottom = max(self.top, other.top), min(self.bottom, other.bottom)
        left, right = max(self.left, other.left), min(self.right, other.right)
        return Box(top, bottom, left, right) if top < bottom and left < right else None

    def within(self, outer: "Box") -> tuple[slice, slice]:
        rows = slice(self.top - outer.top, self.bottom - outer.top)
        return rows, slice(self.left - outer.left, self.right - outer.left)


@dataclass(frozen=True)
class Layout:
    height: int
    width: int
    side: int
    halo: int

    @property
    def grid(self) -> Index:
        return -(-self.height // self.side), -(-self.width // self.side)

    @property
    def count(self) -> int:
        return math.prod(self.grid)

    def indices(self) -> Iterator[Index]:
        rows, columns = self.grid
        return product(range(rows), range(columns))

    def number(self, index: Index) -> int:
        return index[0] * self.grid[1] + index[1]

    def core(self, index: Index) -> Box:
        return self._grown(index, 0, 0)

    def window(self, index: Index) -> Box:
        return self._grown(index, *(0 if position % 2 else self.halo for position in index))

    def reach(self, index: Index) -> NDArray[np.bool_]:
        """The part of its window that a tile segments: the core, and a halo of uneven depth.

        Long superpixels, as in a clear sky, end where the halo does; a straight end makes a seam.
        """
        window, core = self.window(index), self.core(index)
        reach = np.ones(window.shape, bool)
        random = np.random.default_rng(self.number(index))
        for axis, (view, inside) in enumerate(
            zip((reach, reach.T), core.within(window), strict=True)
        ):
            along = np.arange(view.shape[1])
            knots = np.arange(0, len(along) + self.halo, max(self.halo // 3, 1))
            for strip in (view[: inside.start][::-1], view[inside.stop :]):
                depth = np.interp(along, knots, random.uniform(0.5, 1, len(knots)) * self.halo)
                if index[1 - axis] % 2:  # The window's sides are those of the core.
                    depth = np.minimum(depth, np.minimum(along, self.side - 1 - along) + 1)
                strip &= np.arange(len(strip), dtype=np.int32)[:, None] < depth.astype(np.int32)
        return reach

    def earlier_neighbours(self, index: Index) -> list[Index]:
        """The tiles whose superpixels may reach into this one's window."""
        around = (
            range(max(position - 1, 0), min(position + 2, count))
            for position, count in zip(index, self.grid, strict=True)
        )
        return [(y, x) for y, x in product(*around) if _phase((y, x)) < _phase(index)]

    def _grown(self, index: Index, rows: int, columns: int) -> Box:
        top, left = index[0] * self.side, index[1] * self.side
        return Box(
            max(top - rows, 0),
            min(top + self.side + rows, self.height),
            max(left - columns, 0),
            min(left + self.side + columns, self.width),
        )


def _phase(index: Index) -> Index:
    return index[0] % 2, index[1] % 2


def usual_side(bands: int) -> int:
    """Large enough for the halo to cost little, small enough for a tile to take little memory."""
    return 1024 if bands <= 16 else 512 if bands <= 64 else 256


def lay_out(height: int, width: int, bands: int, area: float, side: int | None) -> Layout:
    spacing, usual = math.sqrt(area), usual_side(bands)
    halo = math.ceil(4.5 * spacing)
    if side is None:
        side = usual * max(math.ceil(2 * halo / usual), 1 if 6 * halo <= usual else 2)
    side = max(side, math.ceil(6 * spacing))
    # The halos of a tile's two neighbours must not meet.
    layout = Layout(height, width, side, min(halo, side // 2))
    if layout.count > MAX_TILES:
        raise ValueError(
            f"array may have at most {MAX_TILES:,} tiles, got {layout.count:,} of {side} pixels a "
            f"side for its {height:,} x {width:,} pixels; raise tile_size"
        )
    return layout
