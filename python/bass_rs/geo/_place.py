"""Where an image lies."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The names of axes.
LONGITUDES, LATITUDES = {"lon", "longitude"}, {"lat", "latitude"}
EASTWARD, NORTHWARD = {"x", "easting", *LONGITUDES}, {"y", "northing", *LATITUDES}

_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
_ELLIPSOID = re.compile(r'ELLIPSOID\["(?:[^"]|"")*",([^,]+),([^,]+),LENGTHUNIT\["[^"]*",([^,\]]+)')


@dataclass(frozen=True)
class Globe:
    """The body on which coordinates are longitudes and latitudes. By default, WGS 84 in degrees."""

    radius: float = 6_378_137.0
    flattening: float = 1 / 298.257223563
    radians: float = math.pi / 180

    @classmethod
    def of(cls, crs: Any) -> "Globe | None":
        """`crs` is rasterio's. None if its coordinates are lengths."""
        if not (crs and crs.is_geographic and (found := _ELLIPSOID.search(as_wkt(crs) or ""))):
            return None
        radius, inverse, metres = map(float, found.groups())
        return cls(radius * metres, inverse and 1 / inverse, crs.units_factor[1])

    def metres(self, latitude: Any) -> tuple[Any, Any]:
        """The length of one unit of longitude and of latitude."""
        angle, squared = latitude * self.radians, self.flattening * (2 - self.flattening)
        curvature = 1 - squared * np.sin(angle) ** 2
        across = self.radius * self.radians / np.sqrt(curvature)
        return across * np.abs(np.cos(angle)), across * (1 - squared) / curvature


def as_wkt(crs: Any) -> str | None:
    return str(crs.to_wkt(version="WKT2_2019")) if crs else None


@dataclass(frozen=True)
class Place:
    """An image's georeferencing. By default, x is the column and y the row.

    `crs` is WKT. `transform` is (a, b, c, d, e, f), with x = a * column + b * row + c, and y
    likewise. A scene that is not rectified has rasterio's `gcps` or `rpcs` instead. With a `globe`,
    x and y are angles.
    """

    crs: str | None = None
    transform: tuple[float, ...] = _IDENTITY
    gcps: Any = None
    rpcs: Any = None
    globe: Globe | None = None

    @classmethod
    def of(cls, dataset: Any) -> "Place":
        """`dataset` is an open file of rasterio's."""
        gcps, their_crs = dataset.gcps
        crs = dataset.crs or their_crs
        return cls.at(crs, tuple(dataset.transform)[:6], gcps or None, dataset.rpcs)

    @classmethod
    def at(
        cls, crs: Any, transform: tuple[float, ...] = _IDENTITY, gcps: Any = None, rpcs: Any = None
    ) -> "Place":
        """`crs` is rasterio's, or None."""
        globe = Globe.of(crs) if transform != _IDENTITY else None
        return cls(as_wkt(crs), transform, gcps, rpcs, globe=globe)

    @property
    def has_transform(self) -> bool:
        return self.transform != _IDENTITY

    @property
    def pixel_area(self) -> float:
        a, b, _, d, e, _ = self.transform
        return abs(a * e - b * d)

    def sides(self, shape: tuple[int, ...]) -> tuple[float, float]:
        """The height and width on the ground of the pixel in the middle of an image."""
        a, b, _, d, e, _ = self.transform
        _, y = self.to_map(shape[0] / 2, shape[1] / 2)
        east, north = self.globe.metres(y) if self.globe else (1, 1)
        return math.hypot(b * east, e * north), math.hypot(a * east, d * north)

    def to_map(self, rows: Any, columns: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return x and y."""
        a, b, c, d, e, f = self.transform
        return a * columns + b * rows + c, d * columns + e * rows + f

    def require_transform(self) -> None:
        if (self.gcps or self.rpcs) and not self.has_transform:
            raise ValueError(
                "the scene is placed only by control points or a sensor model, and polygons "
                "need a grid; rectify it first, as gdalwarp does"
            )
