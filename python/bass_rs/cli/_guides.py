"""The files that steer the superpixels: a mask, an edge map, and a map of objects."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs._tiled.parts import Parts, converted, first_band
from bass_rs.cli._loading import load
from bass_rs.cli._parts import boxes
from bass_rs.cli._picture import Limit, Picture, Reading
from bass_rs.cli._placing import laid_over
from bass_rs.cli._search import Search


@dataclass(frozen=True)
class Guides:
    """Each is one file, or one folder of slices, for all the inputs."""

    limit: Limit
    mask: Path | None = None
    edges: Path | None = None
    within: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.mask, self.edges, self.within) if path is not None]

    def read(self, picture: Picture, *, lazy: bool = False) -> dict[str, Any]:
        """The keyword arguments for a picture."""
        found = {}
        for name, convert in [("mask", _values), ("edges", _edges), ("within", _zones)]:
            if (path := getattr(self, name)) is not None:
                # In a map of objects, each colour of a palette is a label.
                reading = Reading(self.limit, None, picture.is_volume, lazy, name != "within")
                try:
                    found[name] = convert(_read(path, picture, reading))
                except (OSError, ValueError, SyntaxError, EOFError) as error:
                    raise ValueError(f"--{name} {path}: {error}") from error
        return found


def _read(path: Path, picture: Picture, reading: Reading) -> Any:
    """Of a larger map, only the part that covers the picture is read."""
    search = Search(reading)
    search.add([path])
    for _, problem in search.problems:
        raise problem
    if len(search.inputs) > 1:
        raise ValueError("is a folder of several images, and not one volume")
    guide = search.inputs[0].resolve(replace(reading, lazy=True))
    return load(replace(guide, pixels=laid_over(guide, picture)), reading).pixels


def _edges(pixels: Any) -> Any:
    """An image file holds a map from 0 to 1 as black to white, unless it holds only 0 and 1."""
    if pixels.shape[-1] != 1:
        raise ValueError(f"must have one band, and has {pixels.shape[-1]}")
    pieces = (pixels[box] for box in boxes(pixels)) if isinstance(pixels, Parts) else [pixels]
    shaded = pixels.dtype.kind == "u" and pixels.dtype.itemsize <= 2
    if shaded and any(piece.max() > 1 for piece in pieces):
        return converted(pixels, partial(_share_of, np.iinfo(pixels.dtype).max), pixels.ndim - 1)
    return _values(pixels)


def _zones(pixels: Any) -> Any:
    """Many programs store a label map as floats."""
    values = _values(pixels)
    return converted(values, _whole_numbers, values.ndim) if values.dtype.kind == "f" else values


def _values(pixels: Any) -> Any:
    """One number a pixel. In a colour image, as a palette gives it, each colour has its own."""
    bands = pixels.shape[-1]
    if bands != 1 and (bands != 3 or pixels.dtype != np.uint8):
        raise ValueError(f"must have one band or be 8-bit RGB, and has {bands} bands")
    return converted(pixels, first_band if bands == 1 else _colour_numbers, pixels.ndim - 1)


def _share_of(white: int, pixels: NDArray[Any]) -> NDArray[Any]:
    shares: NDArray[Any] = pixels[..., 0] / np.float32(white)
    return shares


def _colour_numbers(pixels: NDArray[Any]) -> NDArray[Any]:
    red, green, blue = (pixels[..., band].astype(np.int32) for band in range(3))
    return red * 2**16 + green * 2**8 + blue


def _whole_numbers(values: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(invalid="ignore"):
        numbers = values.astype(np.int32)
    if (numbers != values).any():
        raise ValueError("within must be an array of integers, and holds other numbers")
    return numbers
