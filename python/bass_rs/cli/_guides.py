"""The files that steer the superpixels: an edge map, and a map of objects."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bass_rs.cli._picture import Limit, Picture
from bass_rs.cli._read import read


@dataclass(frozen=True)
class Guides:
    """Each is one file for all the inputs."""

    edges: Path | None
    within: Path | None
    limit: Limit

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.edges, self.within) if path is not None]

    def read(self, picture: Picture, *, lazy: bool = False) -> dict[str, Any]:
        """The keyword arguments for a picture."""
        found = {}
        for name, path, convert in [("edges", self.edges, _edges), ("within", self.within, _zones)]:
            if path is not None:
                try:
                    pixels = read(path, self.limit, None, lazy).pixels
                    _require_size(pixels, picture)
                    found[name] = convert(pixels)
                except (OSError, ValueError, SyntaxError, EOFError) as error:
                    raise ValueError(f"--{name} {path}: {error}") from error
        return found


def _require_size(pixels: Any, picture: Picture) -> None:
    if pixels.shape[:2] != picture.pixels.shape[:2]:
        sizes = ["{1:,} x {0:,}".format(*each.shape) for each in (pixels, picture.pixels)]
        raise ValueError(f"has {sizes[0]} pixels, and the image {sizes[1]}")


def _edges(pixels: Any) -> Any:
    """An image file holds a map from 0 to 1 as black to white, unless it holds only 0 and 1."""
    if pixels.shape[2] != 1:
        raise ValueError(f"must have one band, and has {pixels.shape[2]}")
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize <= 2 and pixels.max() > 1:
        return pixels[..., 0] / np.float32(np.iinfo(pixels.dtype).max)
    return pixels[..., 0]


def _zones(pixels: Any) -> Any:
    """In a colour image, as a palette gives it, each colour is a label."""
    if pixels.shape[2] == 1:
        return pixels[..., 0]
    if pixels.shape[2] != 3 or pixels.dtype != np.uint8:
        raise ValueError(f"must have one band or be 8-bit RGB, and has {pixels.shape[2]} bands")
    red, green, blue = (pixels[..., band].astype(np.int32) for band in range(3))
    return red * 2**16 + green * 2**8 + blue
