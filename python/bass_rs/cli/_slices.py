"""Several files as the slices of one volume."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs._tiled.parts import Parts
from bass_rs.cli._grid import Grid, Kind, Scan
from bass_rs.cli._parts import gathered
from bass_rs.cli._picture import Picture, describe_size
from bass_rs.geo._place import Place

# As a share of the step. Positions are rounded, but a missing slice moves one by a third or more.
_UNEVENNESS = 0.25


def joined(files: Sequence[tuple[str, Picture]]) -> Picture:
    """`files` are named pictures, in their order unless they are scans that say where they lie."""
    called, first = files[0]
    for name, picture in files:
        if picture.pixels.shape != first.pixels.shape or picture.is_volume:
            sizes = [_describe(each) for each in (picture, first)]
            raise ValueError(
                f"is not one volume, since {name} has {sizes[0]}, and {called} {sizes[1]}"
            )
        if _scales(picture) != _scales(first):
            raise ValueError(f"is not one volume, since {name} has another scale than {called}")
    pictures = [picture for _, picture in files]
    scans = [picture.grid.scan for picture in pictures if picture.grid.scan]
    if len(scans) == len(pictures) and len({tuple(scan.affine[:3, 3]) for scan in scans}) > 1:
        order, scan = _by_position(scans)
        pictures = [pictures[index] for index in order]
        grid = Grid.of_scan(scan, (2, 1, 0), first.grid.unit, first.grid.kind or Kind.itk)
    else:
        _require_one_sequence([name for name, _ in files])
        unit = first.grid.unit
        grid = Grid.of((None, *first.grid.lengths), [unit] * 3) if unit else Grid()
    planes = [picture.pixels for picture in pictures]
    dtype = np.result_type(*{plane.dtype for plane in planes})
    shape, blocks = (len(planes), *first.pixels.shape), (1, *first.pixels.blocks)
    return replace(
        first,
        pixels=Parts(shape, dtype, blocks, partial(_box, planes, dtype)),
        locate=Place,
        grid=grid,
        seekable=all(picture.seekable for picture in pictures),
    )


def _describe(picture: Picture) -> str:
    return f"{describe_size(picture.shape)} pixels in {picture.pixels.shape[-1]} band(s)"


def _scales(picture: Picture) -> set[tuple[float, float]]:
    return {(band.scale, band.offset) for band in picture.bands} - {(1, 0)}


def _require_one_sequence(names: Sequence[str]) -> None:
    """Refuse names such as z1_red, z1_blue, z2_red and z2_blue, or a stray picture."""
    endings = {suffix for name in names if (suffix := Path(name).suffix.lower())[1:].isalpha()}
    words = [re.findall(r"[0-9]+(?:\.[0-9]+)?|[^\W\d_]+", name) for name in names]
    counts = [count for column in zip(*words, strict=False) if (count := len(set(column))) > 1]
    if len(endings) > 1:
        cause = f"it has files of several kinds ({', '.join(sorted(endings))})"
    elif len(counts) > 1 and math.prod(counts) == len(names):
        cause = f"its names, as {names[0]} and {names[-1]}, count channels or times as well"
    else:
        return
    raise ValueError(
        f"is not one volume, since {cause}; put the slices of each volume or channel into a "
        "folder of their own (--stack joins channels)"
    )


def _by_position(scans: Sequence[Scan]) -> tuple[list[int], Scan]:
    """The step is that between the slices' corners, so a tilted gantry gives a sheared volume."""
    affines = np.array([scan.affine[:3] for scan in scans])
    planes = affines[:, :, :2]
    if np.abs(planes - planes[0]).max() > 1e-3 * np.abs(planes[0]).max():
        raise ValueError("is not one volume, since its slices differ in direction or pixel size")
    heights = affines[:, :, 3] @ np.cross(*planes[0].T)
    if len(np.unique(heights)) < len(heights):
        raise ValueError(
            "has several slices at one position, as a series of times or echoes does; "
            "put the slices of each volume into a folder of their own"
        )
    order = heights.argsort()
    corners = affines[order, :, 3]
    step = (corners[-1] - corners[0]) / (len(corners) - 1)
    errors = corners - corners[0] - np.outer(np.arange(len(corners)), step)
    if np.linalg.norm(errors, axis=1).max() > _UNEVENNESS * np.linalg.norm(step):
        gaps = np.linalg.norm(np.diff(corners, axis=0), axis=1)
        raise ValueError(
            f"has slices that lie from {gaps.min():.4g} to {gaps.max():.4g} apart; "
            "add any that are missing, or resample it to even steps"
        )
    affine = np.eye(4)
    affine[:3] = np.column_stack([planes[0], step, corners[0]])
    return order.tolist(), Scan(affine, 3)


def _box(planes: Sequence[Parts], dtype: np.dtype[Any], *box: slice) -> NDArray[Any]:
    pieces = enumerate(plane[box[1:]] for plane in planes[box[0]])
    return gathered(box, planes[0].shape[-1], dtype, pieces)
