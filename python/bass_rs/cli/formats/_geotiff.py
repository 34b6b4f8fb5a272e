"""Labels as a tiled GeoTIFF. GDAL encodes the place, and tifffile streams the tiles."""

import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import rasterio
import tifffile
from numpy.typing import NDArray

from bass_rs.cli._grid import Grid
from bass_rs.cli._outputs import SOFTWARE
from bass_rs.cli._picture import Report
from bass_rs.cli.formats import _ome_xml, _tiff_stack
from bass_rs.geo._place import Place

warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)

_SIDE = 512
_GEO_KEYS = 34735
_FIRST_PRIVATE_TAG = 32768


def write_geotiff(
    path: Path,
    labels: Any,
    place: Place,
    nodata: int,
    grid: Grid,
    report: Report = lambda share: None,
) -> None:
    """`labels` is read a tile at a time. With a position on a stage, it is an OME-TIFF too."""
    height, width = labels.shape

    def tiles() -> Iterator[NDArray[Any]]:
        for top in range(0, height, _SIDE):
            report(top / height)
            for left in range(0, width, _SIDE):
                yield labels[top : top + _SIDE, left : left + _SIDE]

    tags, resolution = _tags(place, nodata), _tiff_stack.resolution(grid)
    on_a_stage = bool(_ome_xml.positions(grid, 1))
    tifffile.imwrite(
        path,
        tiles(),
        shape=labels.shape,
        dtype=labels.dtype,
        bigtiff=height * width * labels.dtype.itemsize > 2**31,
        tile=(_SIDE, _SIDE),
        compression="zlib",
        compressionargs={"level": 3},
        # Only the description precedes the list of tiles, so `is_result` always finds it.
        description=_ome_xml.description(labels.shape, grid, labels.dtype)
        if on_a_stage
        else SOFTWARE,
        metadata=None,
        ome=False,
        extratags=tags,
        resolution=resolution,
        resolutionunit="CENTIMETER" if resolution else None,
        maxworkers=1,
    )
    if place.crs and all(code != _GEO_KEYS for code, *_ in tags):
        # GeoTIFF cannot express every CRS. This is where GDAL keeps the others.
        sidecar = f"<PAMDataset><SRS>{escape(place.crs)}</SRS></PAMDataset>\n"
        Path(f"{path}.aux.xml").write_text(sidecar, encoding="utf-8")


def _tags(place: Place, nodata: int) -> list[Any]:
    """Have GDAL write a map of one pixel, and take its tags."""
    where = {"crs": place.crs, "rpcs": place.rpcs}
    if place.has_transform:
        where["transform"] = rasterio.Affine(*place.transform)
    elif place.gcps:
        where |= {"gcps": place.gcps, "crs": place.crs or rasterio.CRS()}
    with rasterio.Env(GDAL_PAM_ENABLED=False), rasterio.MemoryFile() as memory:
        memory.open("GTiff", 1, 1, 1, dtype=np.int32, nodata=nodata, **where).close()
        content = io.BytesIO(memory.read())
    with tifffile.TiffFile(content) as tiff:
        return [tag.astuple() for tag in tiff.pages.first.tags if tag.code >= _FIRST_PRIVATE_TAG]
