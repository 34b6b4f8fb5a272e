"""Outlines wait on disk, a file for each tile, until they are written in the labels' order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs.cli._picture import Report

Tickets = NDArray[np.int64]
"""A row for each outline: its tile, its offset, its size, and whether it has several pieces."""

_BATCH_ROWS, _BATCH_BYTES = 2**14, 2**24


@dataclass(frozen=True)
class Spool:
    folder: Path

    def put(self, tile: int, geometries: NDArray[Any]) -> Tickets:
        import shapely

        encoded = shapely.to_wkb(geometries)
        (self.folder / str(tile)).write_bytes(b"".join(encoded))
        sizes = np.fromiter(map(len, encoded), np.int64)
        several = shapely.get_num_geometries(geometries) > 1
        return np.column_stack([np.full_like(sizes, tile), sizes.cumsum() - sizes, sizes, several])

    def get(self, tickets: Tickets) -> NDArray[Any]:
        import shapely

        encoded = np.empty(len(tickets), object)
        for tile in np.unique(tickets[:, 0]).tolist():
            with (self.folder / str(tile)).open("rb") as file:
                for row in np.flatnonzero(tickets[:, 0] == tile).tolist():
                    file.seek(tickets[row, 1])
                    encoded[row] = file.read(tickets[row, 2])
        return np.asarray(shapely.from_wkb(encoded))

    def unite(self, regions: Sequence[list[list[int]]], report: Report) -> Tickets:
        """Return one ticket for each region, given those of its parts in the tiles."""
        import shapely

        tickets = np.array([parts[0] for parts in regions], np.int64).reshape(-1, 4)
        spanning = np.flatnonzero([len(parts) > 1 for parts in regions])
        sizes = np.array([sum(part[2] for part in parts) for parts in regions], np.int64)[spanning]
        for batch in batches(sizes, report):
            rows = spanning[batch]
            unions = [shapely.union_all(self.get(np.array(regions[row]))) for row in rows]
            tickets[rows] = self.put(-1 - batch.start, np.array(unions, object))
        return tickets


def batches(sizes: NDArray[np.int64], report: Report) -> Iterator[slice]:
    """Cut a list of outlines of these sizes into at least one batch."""
    ends, start = np.cumsum(sizes), 0
    while start < max(len(sizes), 1):
        done = ends[start - 1] if start else 0
        report(done / ends[-1] if start else 0)
        stop = min(start + _BATCH_ROWS, int(np.searchsorted(ends, done + _BATCH_BYTES)) + 1)
        yield slice(start, stop)
        start = stop


def geometry_type(tickets: Tickets) -> str:
    """GDAL's name for what all these outlines are."""
    kinds = {("Polygon", "MultiPolygon")[several] for several in np.unique(tickets[:, 3])}
    return kinds.pop() if len(kinds) == 1 else "Unknown"
