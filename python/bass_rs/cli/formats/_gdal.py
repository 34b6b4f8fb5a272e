"""What GDAL makes of a map, or of one page of a TIFF: its values, colours, masks and place."""

import math
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.windows import Window

from bass_rs._inputs import declared
from bass_rs._tiled.parts import Parts
from bass_rs.cli._picture import Alpha, Picture, Reading
from bass_rs.cli.formats._signatures import Type, identify
from bass_rs.geo._place import Place
from bass_rs.geo._table import Band

warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
warnings.filterwarnings("ignore", category=rasterio.errors.NodataShadowWarning)

_OPTIONS = {
    # GDAL then tries only the names that `_check_sidecars` knows, and lists no folder.
    "GDAL_DISABLE_READDIR_ON_OPEN": True,
    "GDAL_CACHEMAX": 2**26,
}
_AUX_SIGNATURE = b"EHFA_HEADER_TAG"
_DRIVERS = {
    Type.tiff: "GTiff",
    Type.jpeg: "JPEG",
    Type.png: "PNG",
    Type.jpeg2000: "JP2OpenJPEG",
    Type.envi: "ENVI",
    Type.erdas: "HFA",
}
_STAND_IN_NAME = re.compile(r"(Band |Layer_)\d+")


def describe(path: Path, reading: Reading, blocks: tuple[int, int] | None = None) -> Picture:
    """`blocks` is the height and width of the least that can be decoded, if not as GDAL says."""
    kind = identify(path) or Type.tiff
    with _open(path, kind) as file:
        _check_sidecars(path, file)
        if kind is Type.envi:
            _check_length(path, file)
            blocks = 1, 1
        elif kind is Type.erdas:
            _check_data_files(file)
        if file.dtypes[0].startswith("complex"):
            raise ValueError("holds complex numbers; store their amplitude instead")
        tones, place = _Tones.of(file, reading.stored), Place.of(file)
        pixel = tones.apply(np.zeros((1, 1, file.count), file.dtypes[0]))
        window = partial(_window, path, kind, tones)
        shape, blocks = (*file.shape, pixel.shape[2]), blocks or file.block_shapes[0]
        bands = _bands(file, kind) if shape[2] == file.count else []
        alpha = None
        if ColorInterp.alpha in file.colorinterp[1:]:
            band = file.colorinterp.index(ColorInterp.alpha) + shape[2] - file.count
            alpha = Alpha.of(band, pixel.dtype, tones.bits) if place == Place() else Alpha(band)
    return Picture(Parts(shape, pixel.dtype, blocks, window), bands, lambda: place, alpha=alpha)


def locate(path: Path, kind: Type = Type.tiff) -> Place:
    """From the file's tags, or from a world file or an .aux.xml beside it."""
    with _open(path, kind) as file:
        return Place.of(file)


def _bands(file: Any, kind: Type) -> list[Band]:
    is_made_up = _STAND_IN_NAME.fullmatch if kind is not Type.tiff else lambda name: False
    names = [None if is_made_up(name or "") else name for name in file.descriptions]
    return list(map(Band, names, file.scales, file.offsets))


@contextmanager
def _open(path: Path, kind: Type = Type.tiff) -> Iterator[Any]:
    _check_aux(path)
    name, opener = str(path), None
    if any("\ud800" <= letter <= "\udfff" for letter in name):  # rasterio takes only UTF-8.
        name, opener = os.fsencode(path).decode("latin-1"), _open_by_bytes
    # Direct reading takes only a window's columns from uncompressed strips. An opener cannot do it.
    options = rasterio.Env(**_OPTIONS, GTIFF_DIRECT_IO=opener is None)
    try:
        with options, rasterio.open(name, driver=_DRIVERS[kind], opener=opener) as file:
            yield file
    except rasterio.errors.RasterioError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        if "missing codec" in str(cause):
            raise ValueError(f"has an unsupported compression ({cause})") from None
        raise ValueError(f"is damaged, or of a kind that GDAL cannot read ({cause})") from None


def _open_by_bytes(name: str, mode: str = "rb") -> IO[Any]:
    return Path(os.fsdecode(name.encode("latin-1"))).open(mode)


def _check_sidecars(path: Path, file: Any) -> None:
    """GDAL opens masks and overviews in any format, even one that names other files or URLs."""
    if "OVERVIEW_FILE" in map(str.upper, file.tags(ns="OVERVIEWS")):
        raise ValueError("names another file for its overviews, which is not followed")
    for ending in (".msk", ".MSK", ".ovr", ".OVR"):
        if os.path.exists(sidecar := Path(f"{path}{ending}")):  # noqa: PTH110  For long names.
            try:
                with _open(sidecar) as other:
                    _check_sidecars(sidecar, other)
            except ValueError as error:
                raise ValueError(f"has a sidecar, {sidecar.name}, that {error}") from None


def _check_length(path: Path, file: Any) -> None:
    """GDAL would make up zeros for the missing end of an ENVI file."""
    about = file.tags(ns="ENVI")
    size = math.prod(file.shape) * file.count * np.dtype(file.dtypes[0]).itemsize
    is_packed = about.get("file_compression", "0") != "0"
    if not is_packed and path.stat().st_size < int(about.get("header_offset", 0)) + size:
        raise ValueError("is truncated")


def _check_data_files(file: Any) -> None:
    """An Erdas file names the files that hold its pixels and its overviews."""
    own, *others = map(Path, file.files)
    for other in others:
        if other.parent != own.parent:
            raise ValueError(f"names a file outside its folder, {other}, which is not followed")


def _check_aux(path: Path) -> None:
    """GDAL would open an Erdas .aux as a VRT too. A real one has a zero byte, so it is no XML."""
    for ending in (".aux", ".AUX"):
        for sidecar in filter(os.path.isfile, (path.with_suffix(ending), Path(f"{path}{ending}"))):
            with sidecar.open("rb") as file:
                head = file.read(len(_AUX_SIGNATURE) + 1)
            if head[:-1].upper() == _AUX_SIGNATURE and head[-1]:
                raise ValueError(f"has a sidecar, {sidecar.name}, that is damaged")


@dataclass(frozen=True)
class _Tones:
    """From stored numbers to the values that a viewer shows."""

    palette: NDArray[np.uint8] | None = None
    bits: int | None = None
    inverted: bool = False

    @classmethod
    def of(cls, file: Any, stored: bool) -> "_Tones":
        """In ImageJ, a palette or an inversion only says how to show the values."""
        imagej = file.tags().get("TIFFTAG_IMAGEDESCRIPTION", "").startswith("ImageJ=")
        inverted = file.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE") == "YES"
        # For an inverted image GDAL makes up a palette, of only 8 bits.
        if file.colorinterp[0] != ColorInterp.palette or inverted or stored or imagej:
            bits = file.tags(1, ns="IMAGE_STRUCTURE").get("NBITS")
            return cls(None, int(bits) if bits else None, inverted and not imagej)
        colours = np.array([*file.colormap(1).values()], np.uint8)[:, :3]
        return cls(colours[:, :1] if (colours == colours[:, :1]).all() else colours)

    def apply(self, values: NDArray[Any]) -> NDArray[Any]:
        if self.palette is not None:
            colours = self.palette.take(values[..., 0], axis=0, mode="clip")
            return np.dstack([colours, values[..., 1:]]) if values.shape[2] > 1 else colours
        if self.bits and self.bits < 8:  # Otherwise the picture would look black.
            values = np.linspace(0, 255, 2**self.bits).round().astype(np.uint8)[values]
        if self.inverted:
            grey = values[..., 0]
            values[..., 0] = -grey if values.dtype.kind == "f" else ~grey
        return values


def _window(path: Path, kind: Type, tones: _Tones, rows: slice, columns: slice) -> NDArray[Any]:
    window = Window.from_slices(rows, columns)
    with _open(path, kind) as file:
        if kind is Type.tiff and file.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION") == "DEFLATE":
            from bass_rs.cli.formats._pages import check_deflate

            check_deflate(path, rows, columns)
        values = np.empty((window.height, window.width, file.count), file.dtypes[0])
        file.read(window=window, out=np.moveaxis(values, 2, 0))
        gaps = _gaps(file, window, values)
    pixels = tones.apply(values)
    if gaps is None:
        return pixels
    if pixels.shape != gaps.shape:
        gaps = np.broadcast_to(gaps[..., :1], pixels.shape)
    return np.ma.masked_array(pixels, gaps)


def _gaps(file: Any, window: Window, values: NDArray[Any]) -> NDArray[np.bool_] | None:
    flags = set(file.mask_flag_enums[0])
    if flags & {MaskFlags.all_valid, MaskFlags.alpha}:
        return None
    gaps = np.moveaxis(file.read_masks(window=window), 0, 2) == 0
    if file.nodata is not None and MaskFlags.nodata not in flags:  # GDAL reports only the mask.
        gaps |= declared.equals(values, file.nodata)
    return np.asarray(gaps)
