"""The formats and names of the results."""

from enum import Enum

SOFTWARE = "bass-rs"
BOUNDARIES, MEAN, TABLE = ".boundaries.png", ".mean.png", ".regions.csv"


class Format(str, Enum):
    npy = "npy"
    tif = "tif"
    zarr = "zarr"
    nii = "nii"
    png = "png"
    csv = "csv"
    gpkg = "gpkg"
    geojson = "geojson"

    @property
    def ending(self) -> str:
        return ".labels.nii.gz" if self is Format.nii else f".labels.{self.value}"


POLYGONS = (Format.gpkg, Format.geojson)
FOR_VOLUMES = (Format.npy, Format.tif, Format.zarr, Format.nii)
