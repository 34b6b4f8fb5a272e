"""Which axes of a stored array are space, and which holds the bands."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs._inputs import declared
from bass_rs._tiled.parts import Parts
from bass_rs.cli._picture import Reading, stack_error

_LETTERS = {"z": "Z", "depth": "Z", "plane": "Z", "t": "T", "time": "T"}


@dataclass(frozen=True)
class Axes:
    """`spatial` are the axes of the planes, if any, the rows and the columns.

    Of the array's `count` axes, any that is neither spatial nor `band` has length 1.
    """

    count: int
    spatial: tuple[int, ...]
    band: int | None = None

    @property
    def is_volume(self) -> bool:
        return len(self.spatial) == 3

    def pick(self, values: Sequence[Any]) -> tuple[Any, ...]:
        """Of one value for each axis, those of the spatial axes."""
        return tuple(values[axis] for axis in self.spatial)

    def shape(self, stored: Sequence[int]) -> tuple[int, ...]:
        return *self.pick(stored), 1 if self.band is None else stored[self.band]

    def key(self, box: Sequence[slice]) -> tuple[Any, ...]:
        slices = dict(zip((*self.spatial, self.band), (*box, slice(None)), strict=True))
        return tuple(slices.get(axis, 0) for axis in range(self.count))

    def cut(self, array: Any, *box: slice) -> NDArray[Any]:
        """Return a box of the array, with the bands last."""
        order = [*self.spatial] if self.band is None else [*self.spatial, self.band]
        part = np.asarray(array[self.key(box)]).transpose(np.argsort(np.argsort(order)))
        return part[..., None] if self.band is None else part

    def parts(self, array: Any) -> Parts:
        blocks = self.pick(getattr(array, "chunks", [1] * self.count))
        return Parts(self.shape(array.shape), array.dtype, blocks, partial(self.cut, array))


def by_letters(shape: Sequence[int], letters: str, reading: Reading) -> Axes:
    """Each axis has a letter: X, Y, Z, C for channels, T for time, or any other if unknown."""
    if letters.count("Y") != 1 or letters.count("X") != 1:
        raise ValueError(f"has shape {tuple(shape)}, which is neither an image nor a volume")
    plane = letters.index("Y"), letters.index("X")
    long = [axis for axis, length in enumerate(shape) if length != 1 or axis in plane]
    bands = [axis for axis in long if letters[axis] == "C"]
    pages = [axis for axis in long if letters[axis] not in "CYX"]
    if reading.volume and not pages and bands and bands[0] < plane[0]:
        pages = [bands.pop(0)]  # Some writers declare any pages to be channels.
    elif reading.volume and not pages:
        pages = [axis for axis, letter in enumerate(letters) if letter in "ZQ"][-1:]
    elif reading.channel_axis is not None and not bands and len(pages) > reading.volume:
        chosen = long[_checked(reading.channel_axis, len(long))]
        if chosen in pages and letters[chosen] != "Z":
            bands, pages = [chosen], [axis for axis in pages if axis != chosen]

    found = f"shape {tuple(shape)}"
    if len(pages) > 1 or len(bands) > 1:
        advice = "save each time point or position as a file of its own"
        raise stack_error(found, advice + ("" if bands else ", or name the bands' --channel-axis"))
    if pages and letters[pages[0]] == "T" and not reading.volume:
        raise stack_error(f"{found}, a time series", "--volume takes its pages as depth")
    if pages and letters[pages[0]] != "Z" and not reading.volume:
        advice = "it does not say whether its pages are depth or time, so add --volume for depth"
        raise stack_error(found, advice)
    return Axes(len(shape), (*pages, *plane), bands[0] if bands else None)


def of_array(shape: Sequence[int], names: Sequence[Any], reading: Reading) -> Axes:
    """For an array whose axes may have no `names`, and then follow the rules of `segment`."""
    padded = len(shape) > 3 or bool(names)  # With axes for time and depth, even in one picture.
    single = [axis for axis, length in enumerate(shape[:-2]) if length == 1 and padded]
    long = [axis for axis in range(len(shape)) if axis not in single]
    letters = [_LETTERS.get(str(name).lower(), "Q") for name in names or [""] * len(shape)]
    band, has_depth = declared.band_axis(tuple(names)), any(letters[axis] == "Z" for axis in long)
    # One --channel-axis serves a folder that also holds grey arrays.
    if len(long) > 2 + reading.volume and reading.channel_axis is not None:
        band = long[_checked(reading.channel_axis, len(long))]
    elif len(long) > 2 + (reading.volume or has_depth) and band not in long:
        if shape[-1] <= 4 and letters[-1] != "Z":
            band = long[-1]
        elif len(long) == 3:
            raise ValueError(
                f"has shape {tuple(shape)}: say which axis holds the bands with --channel-axis, "
                "or add --volume for a grey volume"
            )
    others = [axis for axis in reversed(long) if axis != band]
    # The axes keep their order even if they are named x, y, z.
    deep = any(letters[axis] == "Z" for axis in others[:3])
    for axis, letter in zip(others, "XYZ" if deep else "XY", strict=False):
        letters[axis] = letter
    if band is not None:
        letters[band] = "C"
    return by_letters(shape, "".join(letters), reading)


def _checked(channel_axis: int, count: int) -> int:
    if not -count <= channel_axis < count:
        raise ValueError(f"has {count} axes, so --channel-axis cannot be {channel_axis}")
    return channel_axis
