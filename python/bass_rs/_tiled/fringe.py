"""What a tile hands to its later neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs._tiled.box import Box

Ids = NDArray[np.signedinteger[Any]]


def run_starts(values: Ids) -> NDArray[np.intp]:
    return np.flatnonzero(np.append(True, values[1:] != values[:-1]))


@dataclass(frozen=True)
class Patch:
    """The ids in a box, stored as runs. Dask holds many patches at once, and most ids are -1."""

    box: Box
    ids: Ids
    lengths: NDArray[np.int32]

    @classmethod
    def of(cls, box: Box, ids: Ids, starts: NDArray[np.intp]) -> "Patch":
        """From runs that begin at `starts`, in reading order. Those of one id are joined."""
        firsts = run_starts(ids)
        return cls(box, ids[firsts], np.diff(starts[firsts], append=box.size).astype(np.int32))

    def expand(self, values: NDArray[Any], part: Box) -> NDArray[Any]:
        """An array that covers `part` of the box, from a value for each run."""
        return values.repeat(self.lengths).reshape(self.box.shape)[part.within(self.box)]


@dataclass(frozen=True)
class Fringe:
    """`patches` cover a tile's halo, with the ids of the superpixels that it kept and -1 elsewhere.

    Large superpixels are more likely to touch the core, so a tile tends to keep too few for their
    area. The tiles under its halo make up the difference, which is `owed` for each pixel of it.
    """

    patches: list[Patch]
    owed: float

    def __sizeof__(self) -> int:
        return sum(patch.ids.nbytes + patch.lengths.nbytes for patch in self.patches)

    def ids_in(self, box: Box) -> Iterator[tuple[tuple[slice, ...], Ids]]:
        """Yield places in an array that covers `box`, and the ids there."""
        for patch in self.patches:
            if shared := patch.box & box:
                yield shared.within(box), patch.expand(patch.ids, shared)

    def clear(self, free: NDArray[np.bool_], box: Box) -> None:
        """Clear the pixels that have an id, in a mask that covers `box`."""
        for patch in self.patches:
            if shared := patch.box & box:
                free[shared.within(box)] &= patch.expand(patch.ids < 0, shared)

    def owed_by(self, core: Box) -> float:
        return self.owed * sum(part.size for patch in self.patches if (part := patch.box & core))
