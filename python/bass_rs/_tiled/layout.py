"""Where the tiles lie, and which go first.

Tiles are segmented in four phases, by the parities of their row and column. A tile's window adds a
halo to its core, along each axis where there are tiles of later phases. The windows of one phase
never meet.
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
    depths: tuple[float, float]
    """The least and the greatest depth to which a tile reaches into its halo."""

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
        rows = index[0] % 2 == 0 and self.height > self.side
        # The halo above and below a tile passes its corners, so that no reach ends near a core.
        return self._grown(index, self.halo * rows, self.halo * (rows or index[1] % 2 == 0))

    def strips(self, index: Index) -> list[Box]:
        """The parts of its window that lie in later tiles."""
        window, core = self.window(index), self.core(index)
        strips = [window._replace(bottom=core.top), window._replace(top=core.bottom)]
        if index[1] % 2 == 0:
            strips.append(core._replace(left=window.left, right=core.left))
            strips.append(core._replace(left=core.right, right=window.right))
        return [strip for strip in strips if strip.size]

    def reach(self, index: Index) -> NDArray[np.bool_]:
        """The core, and the halo to an uneven depth.

        Long superpixels, as in a clear sky, end where the reach does; a straight end makes a seam.
        """
        window, core = self.window(index), self.core(index)
        reach = np.ones(window.shape, bool)
        random = np.random.default_rng(self.number(index))
        step = max(int(self.depths[1] - self.depths[0]), 1)
        for view, inside in zip((reach, reach.T), core.within(window), strict=True):
            along = np.arange(view.shape[1])
            knots = np.arange(0, len(along) + step, step)
            for strip in (view[: inside.start][::-1], view[inside.stop :]):
                depth = np.interp(along, knots, random.uniform(*self.depths, len(knots)))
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


def lay_out(
    height: int, width: int, bands: int, area: float, least: int, side: int | None
) -> Layout:
    spacing, usual = math.sqrt(area), usual_side(bands)
    halo = math.ceil(4.5 * spacing)
    if side is None:
        side = usual * max(math.ceil(2 * halo / usual), 1 if 6 * halo <= usual else 2)
    side = max(side, math.ceil(6 * spacing))
    # The reach's end lies `least` pixels from both the core and the window's edge. So whatever it
    # cuts in two, however thin, has the least area on both sides.
    lengths = np.cumsum([max(2 * spacing, least), 1.6 * spacing, max(0.9 * spacing, least)])
    # The halos of a tile's two neighbours must not meet.
    halo = min(math.ceil(lengths[2]), side // 2)
    shallow, deep, _ = (lengths * halo / lengths[2]).tolist()
    layout = Layout(height, width, side, halo, (shallow, deep))
    if layout.count > MAX_TILES:
        raise ValueError(
            f"array may have at most {MAX_TILES:,} tiles, got {layout.count:,} of {side} pixels a "
            f"side for its {height:,} x {width:,} pixels; raise tile_size"
        )
    return layout
