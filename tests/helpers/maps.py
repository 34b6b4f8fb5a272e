"""A scene with a place, and the checks that any polygons must pass."""

import numpy as np
import rasterio
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import features

from tests.helpers.reading import write_geotiff

CRS = "EPSG:32633"
TRANSFORM = rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)


def write_scene(path, rgb, names=("red", "green", "blue", "nir", "swir"), **place):
    """Return its five bands, last, masked at a slanted edge and a cloud."""
    rows, columns = np.indices(rgb.shape[:2])
    gap = (columns < rows / 4) | (np.hypot(rows - 30, columns - 70) < 9)
    bands = np.dstack([rgb, rgb[::-1, :, :2]]).astype("i2") * 9
    bands[gap] = -9999
    place = place or {"crs": CRS, "transform": TRANSFORM}
    with write_geotiff(path, bands, nodata=-9999, **place) as file:
        file.descriptions = names
    return np.ma.masked_equal(bands, -9999)


def assert_outlines(frame, labels, transform, nodata=-1):
    """GEOS judges the shapes, and GDAL's rasteriser what they cover."""
    ids, counts = np.unique(labels[labels != nodata], return_counts=True)
    assert_array_equal(frame["label"], ids)
    assert_array_equal(frame["pixels"], counts)
    assert frame.is_valid.all()
    assert shapely.coverage_is_valid(frame.geometry.values)
    assert_allclose(frame["area"], counts * abs(transform.determinant))
    assert_allclose(shapely.area(frame.geometry.values), frame["area"], rtol=1e-5)
    centres = shapely.get_coordinates(shapely.centroid(frame.geometry.values))
    assert_allclose(frame[["x", "y"]], centres, rtol=1e-9, atol=1e-6)
    if len(frame):
        shapes = zip(frame.geometry, frame["label"], strict=True)
        drawn = features.rasterize(shapes, labels.shape, nodata, transform=transform, dtype="int32")
        assert_array_equal(drawn, labels)


def assert_statistics(frame, labels, bands, names):
    for _, row in frame.iloc[:: max(len(frame) // 40, 1)].iterrows():
        values = bands[labels == row["label"]]
        assert_allclose([row[f"mean_{name}"] for name in names], values.mean(0))
        assert_allclose([row[f"std_{name}"] for name in names], values.std(0), atol=1e-9)
