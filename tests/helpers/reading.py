"""Writing files, and reading them as the command does."""

import numpy as np
import pytest
import rasterio

from bass_rs.cli._inputs import Input
from bass_rs.cli._picture import Reading

either_way = pytest.mark.parametrize("lazy", [False, True])


def read(path, reading):
    return Input(path).read(reading)


def load(path, lazy=False, **options):
    """Return the values, and where every band has data unless that is everywhere."""
    pixels = read(path, Reading(lazy=lazy, **options)).pixels
    pixels = pixels.compute() if hasattr(pixels, "compute") else pixels[()]
    return np.asarray(pixels), ~pixels.mask.any(-1) if np.ma.is_masked(pixels) else None


def difference(a, b):
    return np.abs(a.astype(float) - b).mean()


def write_geotiff(path, pixels, **options):
    height, width, count = pixels.shape
    size = {"height": height, "width": width, "count": count, "dtype": pixels.dtype}
    file = rasterio.open(path, "w", driver="GTiff", **size, **options)
    file.write(np.moveaxis(pixels, 2, 0))
    return file
