"""Laying one picture over another by their coordinates: on a map, in a scanner or on a stage."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs._tiled.parts import Parts
from bass_rs.cli._grid import Kind
from bass_rs.cli._parts import as_parts, taken
from bass_rs.cli._picture import Picture, describe_size
from bass_rs.geo._place import Place

Floats = NDArray[np.float64]

# In pixels. Within this, rounding to the nearest pixel hides any difference.
_SLACK = 0.5


class Space(Enum):
    map = auto()
    scanner = auto()
    stage = auto()
    control_points = auto()


@dataclass(frozen=True)
class Frame:
    """The centre of the pixel at `index` lies at ``steps @ index + start``."""

    space: Space
    shape: tuple[int, ...]
    steps: Floats
    start: Floats
    place: Place

    @classmethod
    def of(cls, picture: Picture, unit: str | None) -> "Frame | None":
        """None for a picture without a place of its own. One without a unit is taken in `unit`."""
        grid, place, shape = picture.grid, picture.known_place(), picture.shape
        factor = grid.factor_to(unit) or 1
        if grid.scan:
            affine = grid.scan.affine[:3] * factor
            return cls(Space.scanner, shape, affine[:, len(shape) - 1 :: -1], affine[:, 3], place)
        if place.has_transform:
            a, b, _, d, e, _ = place.transform
            start = np.array(place.to_map(0.5, 0.5))
            return cls(Space.map, shape, np.array([[b, a], [e, d]]), start, place)
        if place.gcps or place.rpcs:
            return cls(Space.control_points, shape, np.eye(2), np.zeros(2), place)
        if not (grid.is_complete and any(grid.origin)):
            return None
        steps = (np.eye(len(shape)) if grid.turn is None else grid.turn) * np.array(grid.lengths)
        return cls(Space.stage, shape, steps * factor, np.array(grid.origin) * factor, place)

    @property
    def pixel_size(self) -> float:
        return float(np.linalg.norm(self.steps, axis=0).prod())

    def corners(self) -> Floats:
        """The centres of the outermost pixels, one a row."""
        indices = np.array([*product(*((0, length - 1) for length in self.shape))])
        return np.asarray(indices @ self.steps.T + self.start)

    def coincides(self, other: "Frame") -> bool:
        if self.shape != other.shape or not self.shares_coordinates(other):
            return False
        return self.is_near(self.corners(), other.corners())

    def shares_coordinates(self, other: "Frame") -> bool:
        """Two spellings of a CRS give the same numbers for the same ground."""
        if self.space is not other.space or len(self.shape) != len(other.shape):
            return False
        if self.space is Space.control_points:
            return bool(_controls(self.place) == _controls(other.place))
        own, theirs = self.place.crs, other.place.crs
        if not own or not theirs or own == theirs:
            return True

        import rasterio.warp

        try:
            moved = rasterio.warp.transform(own, theirs, *self.corners().T)
        except Exception:  # GDAL's errors have no public class.
            return bool(rasterio.CRS.from_wkt(own) == rasterio.CRS.from_wkt(theirs))
        return self.is_near(self.corners(), np.transpose(moved))

    def is_near(self, points: Floats, others: Floats) -> bool:
        shortest = np.linalg.norm(self.steps, axis=0).min()
        return bool(np.linalg.norm(points - others, axis=1).max() <= _SLACK * shortest)


def laid_over(picture: Picture, target: Picture, called: str = "the image") -> Parts:
    """Return the nearest pixels of `picture` on the grid of `target`, which messages call so."""
    if Kind.nibabel in (picture.grid.kind, target.grid.kind) and not (
        picture.grid.scan and target.grid.scan
    ):
        raise ValueError(
            f"it and {called} must both be NIfTI or neither, since libraries disagree on the "
            "order of a NIfTI file's axes (any other format of scans will do as well)"
        )
    parts = as_parts(picture.pixels)
    own, wanted = (Frame.of(each, target.grid.unit) for each in (picture, target))
    sizes = [describe_size(each.shape) for each in (picture, target)]
    mismatch = f"has {sizes[0]} pixels, and {called} {sizes[1]}"
    if not (own and wanted):
        if picture.shape != target.shape:
            raise ValueError(mismatch)
        return parts
    if own.coincides(wanted):
        return parts
    try:
        return taken(parts, *_nearest(own, wanted))
    except ValueError as cause:
        difference = "another affine" if own.space is Space.scanner else "another place"
        found = f"has {difference} than {called}" if sizes[0] == sizes[1] else mismatch
        advice = f"warp or resample it to the grid of {called}"
        raise ValueError(f"{found}: it {cause}; {advice}") from None


def _nearest(own: Frame, wanted: Frame) -> tuple[list[int], list[NDArray[np.intp]]]:
    """For each axis of `wanted`, the axis of `own` that runs along it, and the indices on that."""
    if not own.shares_coordinates(wanted):
        raise ValueError("is in other coordinates")
    inverse = np.linalg.pinv(own.steps)
    matrix, start = inverse @ wanted.steps, inverse @ (wanted.start - own.start)
    order = np.abs(matrix).argmax(axis=0).tolist()
    steps = matrix[order, range(len(order))]
    aligned = replace(
        wanted, steps=own.steps[:, order] * steps, start=own.steps @ start + own.start
    )
    if len(set(order)) < len(order) or not own.is_near(aligned.corners(), wanted.corners()):
        raise ValueError("is rotated, sheared or in another plane")
    if np.abs(steps).max() > 1.01:
        raise ValueError("has smaller pixels")
    indices = []
    for axis, step, length in zip(order, steps, wanted.shape, strict=True):
        along = np.floor((start[axis] + step * np.arange(length) + 0.5).round(6)).astype(np.intp)
        if along.min() < 0 or along.max() >= own.shape[axis]:
            raise ValueError("does not cover it")
        indices.append(along)
    return order, indices


def _controls(place: Place) -> Any:
    """Enough of the control points or the sensor model to tell one scene from another."""
    model = place.rpcs
    points = [(at.row, at.col, at.x, at.y) for at in place.gcps or ()]
    offsets = model and (model.line_off, model.samp_off, model.lat_off, model.long_off)
    return np.round(points or offsets, 7).tolist()
