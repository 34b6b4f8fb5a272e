"""Outlines wait on disk, a file for each tile, until they are written in the labels' order."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Spool:
    folder: Path

    def put(self, tile: int, geometries: NDArray[Any]) -> NDArray[np.int64]:
        """Return a ticket for each: a row of its tile, its offset and its size."""
        import shapely

        encoded = shapely.to_wkb(geometries)
        (self.folder / str(tile)).write_bytes(b"".join(encoded))
        sizes = np.fromiter(map(len, encoded), np.int64)
        return np.column_stack([np.full_like(sizes, tile), sizes.cumsum() - sizes, sizes])

    def get(self, tickets: NDArray[np.int64]) -> NDArray[Any]:
        import shapely

        encoded = np.empty(len(tickets), object)
        for tile in np.unique(tickets[:, 0]).tolist():
            with (self.folder / str(tile)).open("rb") as file:
                for row in np.flatnonzero(tickets[:, 0] == tile).tolist():
                    file.seek(tickets[row, 1])
                    encoded[row] = file.read(tickets[row, 2])
        return np.asarray(shapely.from_wkb(encoded))
