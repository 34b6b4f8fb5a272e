"""Segment a multi-band GeoTIFF with nodata, and write one polygon a superpixel as a GeoPackage.

    pip install ".[geo]" scikit-image
    python examples/geotiff_to_polygons.py [SCENE.tif]

Without a file it makes a small six-band scene.
"""

import sys
from pathlib import Path

import numpy as np
import rasterio
import rioxarray
from rasterio import transform

import bass_rs


def make_scene(path: Path) -> Path:
    """Write a stand-in with a slanted edge and a cloud, both as nodata."""
    from skimage import data

    rgb = data.immunohistochemistry()[:256, :256]
    bands = 500 + np.tensordot(np.random.default_rng(0).uniform(0, 9, (6, 3)), rgb, (1, 2))
    rows, columns = np.indices(rgb.shape[:2])
    bands[:, (columns < rows / 4) | (np.hypot(rows - 90, columns - 160) < 25)] = -9999
    place = {"crs": "EPSG:32633", "transform": transform.from_origin(500_000, 5_000_000, 10, 10)}
    with rasterio.open(
        path, "w", "GTiff", 256, 256, 6, dtype="int16", nodata=-9999, **place
    ) as out:
        out.write(bands.astype(np.int16))
    return path


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else make_scene(Path("scene.tif"))
    with rioxarray.open_rasterio(path) as scene:
        labels = bass_rs.segment(scene, 300)  # Its nodata is left out.
        regions = bass_rs.geo.polygons(labels, like=scene, image=scene)
    regions.to_file(target := f"{path.stem}.superpixels.gpkg")
    print(f"wrote {len(regions)} polygons to {target}")
