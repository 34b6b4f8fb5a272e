"""Segment a multi-band GeoTIFF with nodata, and write one polygon a superpixel as GeoJSON.

    pip install rasterio scikit-image
    python examples/geotiff_to_polygons.py [SCENE.tif]

Without a file it makes a small six-band scene.
"""

import json
import sys
from pathlib import Path

import numpy as np
import rasterio
from rasterio import features, transform, warp

import bass_rs


def to_polygons(path: Path, n_segments: int = 300) -> dict[str, object]:
    with rasterio.open(path) as source:
        bands = source.read(masked=True)  # (bands, height, width), with nodata masked
        to_map, crs = source.transform, source.crs

    labels = bass_rs.segment(bands, n_segments, channel_axis=0)
    means = bass_rs.region_graph(labels, bands, channel_axis=0).means
    assert means is not None

    # Each superpixel is one 4-connected piece, so it is traced as exactly one polygon.
    polygons = [
        {
            "type": "Feature",
            "geometry": warp.transform_geom(crs, "EPSG:4326", outline),
            "properties": {"id": int(label), "means": means[int(label)].tolist()},
        }
        for outline, label in features.shapes(labels, mask=labels >= 0, transform=to_map)
    ]
    return {"type": "FeatureCollection", "features": polygons}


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
    scene = Path(sys.argv[1]) if sys.argv[1:] else make_scene(Path("scene.tif"))
    target = Path(f"{scene.stem}.superpixels.geojson")
    target.write_text(json.dumps(to_polygons(scene)))
    print(f"wrote {target}")
