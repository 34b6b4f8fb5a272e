"""Where the tiles lie, and in which order they are segmented.

The *cores* of the tiles divide the array. A tile's *phase* says along which axes its index is odd,
so an image has four phases and a volume eight. Tiles of one phase never touch, and the phases are
taken in order. A tile reads its *window*: the core, and a *halo* that lies in later tiles. It
segments its *reach*: the core and the inner part of the halo.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs._tiled.box import Box
from bass_rs._tiled.scratch import scratch_mask

Index = tuple[int, ...]

MAX_TILES = 2**18


@dataclass(frozen=True)
class Layout:
    """Every field has an entry for each spatial axis.

    `depths` are the least and the greatest depth of the reach in the halo.
    """

    shape: tuple[int, ...]
    sides: tuple[int, ...]
    halos: tuple[int, ...]
    depths: tuple[tuple[float, float], ...]

    @property
    def grid(self) -> Index:
        return tuple(
            -(-length // side) for length, side in zip(self.shape, self.sides, strict=True)
        )

    @property
    def count(self) -> int:
        return math.prod(self.grid)

    @property
    def largest_window(self) -> int:
        """No window has more pixels."""
        axes = zip(self.shape, self.sides, self.halos, strict=True)
        return math.prod(min(side + 2 * halo, length) for length, side, halo in axes)

    def indices(self) -> Iterator[Index]:
        return product(*map(range, self.grid))

    def number(self, index: Index) -> int:
        return int(np.ravel_multi_index(index, self.grid))

    def core(self, index: Index) -> Box:
        start = tuple(map(operator.mul, index, self.sides))
        return Box(start, tuple(map(min, map(operator.add, start, self.sides), self.shape)))

    def window(self, index: Index) -> Box:
        """A halo along one axis also extends along all the axes after it.

        It thus passes the corners of the core, and no reach ends close to a core.
        """
        leads = (at % 2 == 0 and count > 1 for at, count in zip(index, self.grid, strict=True))
        margins = map(operator.mul, self.halos, accumulate(leads, operator.or_))
        return self.core(index).grown(list(margins), self.shape)

    def halo_parts(self, index: Index) -> list[Box]:
        """The part of the window in each later tile."""
        window = self.window(index)
        later = (other for other in self._around(index) if _phase(other) > _phase(index))
        return [part for other in later if (part := window & self.core(other))]

    def earlier_neighbours(self, index: Index) -> list[Index]:
        """The tiles whose superpixels may extend into this one's window."""
        return [other for other in self._around(index) if _phase(other) < _phase(index)]

    def reach(self, index: Index) -> NDArray[np.bool_]:
        """Mark the reach in the window, in a scratch array.

        Long superpixels, as in a clear sky, end where the reach does. Its depth therefore varies at
        random, or their ends would line up in a seam.
        """
        window, core = self.window(index), self.core(index)
        reach = scratch_mask("reach", window.shape, True)
        random = np.random.default_rng(self.number(index))
        steps = [max(int(deep - shallow), 1) for shallow, deep in self.depths]
        for axis, inside in enumerate(core.within(window)):
            view, others = np.moveaxis(reach, axis, 0), steps[:axis] + steps[axis + 1 :]
            for halo in (view[: inside.start][::-1], view[inside.stop :]):
                depth = _uneven(random, self.depths[axis], view.shape[1:], others)
                halo &= np.less.outer(np.arange(len(halo), dtype=np.int32), depth.astype(np.int32))
        return reach

    def _around(self, index: Index) -> Iterator[Index]:
        axes = zip(index, self.grid, strict=True)
        return product(*(range(max(at - 1, 0), min(at + 2, count)) for at, count in axes))


def _phase(index: Index) -> list[int]:
    return [at % 2 for at in index]


def _uneven(
    random: np.random.Generator,
    bounds: tuple[float, float],
    shape: Sequence[int],
    steps: Sequence[int],
) -> NDArray[Any]:
    """Random values at every `steps` pixels, and linear slopes between them."""
    knots = [np.arange(0, length + step, step) for length, step in zip(shape, steps, strict=True)]
    values = random.uniform(*bounds, [len(each) for each in knots])
    for axis, length in enumerate(shape):
        interpolate = partial(np.interp, np.arange(length), knots[axis])
        values = np.apply_along_axis(interpolate, axis, values)
    return values


def lay_out(
    shape: tuple[int, ...],
    bands: int,
    spacing: Sequence[float],
    area: float,
    least: int,
    sides: Sequence[int] | None,
) -> Layout:
    """`least` is the least area of a superpixel, and `sides` are the user's choice, if any."""
    widths = _superpixel_widths(shape, spacing, area)
    if sides is None and len(shape) == 2:
        sides = [_image_side(bands, width) for width in widths]
    elif sides is None:
        sides = _volume_sides(shape, bands, widths)
    sides = tuple(map(max, sides, (math.ceil(6 * width) for width in widths)))
    # So far from both ends of the halo, the reach cuts a strand of an image or a sheet of a volume
    # into parts that each have the least area. For a volume's strands that would cost too much.
    margin = least ** (1 / (len(shape) - 1))
    halos, depths = zip(*map(partial(_halo, margin), sides, widths), strict=True)
    layout = Layout(shape, sides, halos, depths)
    if layout.count > MAX_TILES:
        raise ValueError(
            f"array may have at most {MAX_TILES:,} tiles, got {layout.count:,} of shape {sides} "
            f"for its shape {shape}; raise tile_size"
        )
    return layout


def usual_side(bands: int) -> int:
    """In an image. Larger tiles spend less on their halos, and smaller ones need less memory."""
    return 1024 if bands <= 16 else 512 if bands <= 64 else 256


def _image_side(bands: int, width: float) -> int:
    usual, halo = usual_side(bands), math.ceil(4.5 * width)
    return usual * max(math.ceil(2 * halo / usual), 1 if 6 * halo <= usual else 2)


def _volume_sides(shape: Sequence[int], bands: int, widths: Sequence[float]) -> list[int]:
    """Powers of two, as chunks usually are, with about as many supervoxels along each axis."""
    most, sides = 2**24 / max(bands / 2, 1), [1, 1, 1]
    while math.prod(map(min, sides, shape)) * 2 <= most:
        if not (short := [axis for axis in (2, 1, 0) if sides[axis] < shape[axis]]):
            break
        sides[min(short, key=lambda axis: sides[axis] / widths[axis])] *= 2
    return sides


def _superpixel_widths(shape: Sequence[int], spacing: Sequence[float], area: float) -> list[float]:
    """How many pixels a round superpixel spans along each axis."""
    lengths = np.divide(spacing, min(spacing))
    widths = (np.sqrt if len(shape) == 2 else np.cbrt)(area * lengths.prod()) / lengths
    possible = np.clip(widths, 1, shape)
    if len(shape) == 2 or (possible == widths).all():
        return [max(float(width), 1) for width in widths]
    # A supervoxel cannot be thinner than a plane or thicker than the stack. It spreads sideways.
    axis = int(np.abs(np.log(possible / widths)).argmax())
    others = _superpixel_widths(
        np.delete(shape, axis).tolist(), np.delete(lengths, axis).tolist(), area / possible[axis]
    )
    return [*others[:axis], float(possible[axis]), *others[axis:]]


def _halo(margin: float, side: int, width: float) -> tuple[int, tuple[float, float]]:
    """Return the halo's depth, and the least and greatest depth of the reach."""
    depths = np.cumsum([max(2 * width, margin), 1.6 * width, max(0.9 * width, margin)])
    halo = min(math.ceil(depths[2]), side // 2)  # The halos of two neighbours must not meet.
    shallow, deep, _ = (depths * halo / depths[2]).tolist()
    return halo, (shallow, deep)
