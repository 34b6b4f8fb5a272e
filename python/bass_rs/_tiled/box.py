"""A rectangle of an image, or a block of a volume."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Box:
    start: tuple[int, ...]
    stop: tuple[int, ...]

    @classmethod
    def of(cls, shape: Sequence[int]) -> "Box":
        return cls((0,) * len(shape), tuple(shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(operator.sub, self.stop, self.start))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.start, self.stop))

    def __and__(self, other: "Box") -> "Box | None":
        start, stop = map(max, self.start, other.start), map(min, self.stop, other.stop)
        shared = Box(tuple(start), tuple(stop))
        return shared if min(shared.shape) > 0 else None

    def within(self, outer: "Box") -> tuple[slice, ...]:
        """Where this box lies in an array that covers `outer`."""
        ends = zip(self.start, self.stop, outer.start, strict=True)
        return tuple(slice(start - corner, stop - corner) for start, stop, corner in ends)

    def aligned(self, step: int) -> "Box":
        """Move the start back to multiples of `step`."""
        return Box(tuple(at - at % step for at in self.start), self.stop)

    def grown(self, margins: Sequence[int], shape: Sequence[int]) -> "Box":
        """Add a margin on both sides along each axis, but stay inside an array of `shape`."""
        start, stop = map(operator.sub, self.start, margins), map(operator.add, self.stop, margins)
        return Box(tuple(max(at, 0) for at in start), tuple(map(min, stop, shape)))
