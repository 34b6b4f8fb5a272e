"""Where an image lies."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)


@dataclass(frozen=True)
class Place:
    """An image's georeferencing. By default, x is the column and y the row.

    `crs` is WKT. `transform` is (a, b, c, d, e, f), with x = a * column + b * row + c, and y
    likewise. A scene that is not rectified has rasterio's `gcps` or `rpcs` instead. `corner` is the
    row and column at which a tile of the image starts.
    """

    crs: str | None = None
    transform: tuple[float, ...] = _IDENTITY
    gcps: Any = None
    rpcs: Any = None
    corner: tuple[int, int] = (0, 0)

    @classmethod
    def of(cls, dataset: Any) -> "Place":
        """`dataset` is an open file of rasterio's."""
        gcps, their_crs = dataset.gcps
        crs = dataset.crs or their_crs
        wkt = crs.to_wkt(version="WKT2_2019") if crs else None
        return cls(wkt, tuple(dataset.transform)[:6], gcps or None, dataset.rpcs)

    @property
    def has_transform(self) -> bool:
        return self.transform != _IDENTITY

    @property
    def pixel_area(self) -> float:
        a, b, _, d, e, _ = self.transform
        return abs(a * e - b * d)

    def to_map(self, rows: NDArray[Any], columns: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """Return x and y. A point gets exactly the same values in every tile that holds it."""
        a, b, c, d, e, f = self.transform
        rows, columns = rows + self.corner[0], columns + self.corner[1]
        return a * columns + b * rows + c, d * columns + e * rows + f

    def require_transform(self) -> None:
        if (self.gcps or self.rpcs) and not self.has_transform:
            raise ValueError(
                "the scene is placed only by control points or a sensor model, and polygons "
                "need a grid; rectify it first, as gdalwarp does"
            )
