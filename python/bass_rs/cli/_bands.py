"""Several files as the bands of one picture, on the grid of the finest."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs._tiled.parts import Parts
from bass_rs.cli._parts import gathered
from bass_rs.cli._picture import Picture
from bass_rs.cli._placing import Frame, laid_over
from bass_rs.geo._table import Band

_SEPARATORS = "_-. "


def joined(files: Sequence[tuple[str, Picture]], titles: Sequence[str]) -> Picture:
    """`files` are named pictures. `titles` name the bands that have no name of their own."""
    called, finest = min(files, key=lambda file: _pixel_size(file[1]))
    layers = []
    for name, picture in files:
        try:
            layers.append(laid_over(picture, finest, called))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    shape = (*finest.shape, sum(layer.shape[-1] for layer in layers))
    dtype = np.result_type(*(layer.dtype for layer in layers))
    blocks = tuple(map(max, zip(*(layer.blocks for layer in layers), strict=True)))
    return replace(
        finest,
        pixels=Parts(shape, dtype, blocks, partial(_box, layers, dtype)),
        bands=_named([picture for _, picture in files], titles),
    )


def shared_stem(stems: Sequence[str]) -> str:
    """The words with which all the stems begin."""
    return "".join(_shared([_words(stem) for stem in stems])).strip(_SEPARATORS)


def differences(stems: Sequence[str]) -> list[str]:
    """Each stem without the words with which all begin or end, as in B02 and B03."""
    words = [_words(stem) for stem in stems]
    start, end = len(_shared(words)), len(_shared([each[::-1] for each in words]))
    return ["".join(each[start : len(each) - end]).strip(_SEPARATORS) for each in words]


def _words(stem: str) -> list[str]:
    return re.split(f"([{re.escape(_SEPARATORS)}])", stem)


def _shared(words: list[list[str]]) -> list[str]:
    alike = takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))
    return [column[0] for column in alike]


def _pixel_size(picture: Picture) -> float:
    frame = Frame.of(picture, "millimeter")
    return float(f"{frame.pixel_size:.4g}") if frame else math.inf


def _named(pictures: Sequence[Picture], titles: Sequence[str]) -> list[Band]:
    pairs: list[tuple[Band, str]] = []
    for picture, title in zip(pictures, titles, strict=True):
        count = picture.pixels.shape[-1]
        bands = picture.bands if len(picture.bands) == count else [Band()] * count
        numbered = (f"{title}_{number}" for number in range(1, count + 1))
        pairs += zip(bands, numbered if count > 1 and title else [title] * count, strict=True)
    own = [band.name for band, _ in pairs]
    return [
        band if band.name and own.count(band.name) == 1 else replace(band, name=title)
        for band, title in pairs
    ]


def _box(layers: Sequence[Parts], dtype: np.dtype[Any], *box: slice) -> NDArray[Any]:
    ends = np.cumsum([layer.shape[-1] for layer in layers]).tolist()
    pieces = (
        ((..., slice(end - layer.shape[-1], end)), layer[box])
        for layer, end in zip(layers, ends, strict=True)
    )
    return gathered(box, ends[-1], dtype, pieces)
