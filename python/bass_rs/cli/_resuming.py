"""For --skip-existing: whether the results on disk are an input's, and equal to new ones."""

import filecmp
from contextlib import suppress
from pathlib import Path

import numpy as np

from bass_rs.cli import _polygons
from bass_rs.cli._grid import Kind
from bass_rs.cli._inputs import Input
from bass_rs.cli._outputs import POLYGONS, Format
from bass_rs.cli._parts import as_parts, boxes
from bass_rs.cli._picture import Picture, Reading
from bass_rs.cli._placing import Frame, Space

_RASTERS = (Format.tif, Format.zarr, Format.nii)


def require_own(labels: Path, form: Format, source: Input, reading: Reading) -> None:
    """Refuse the labels of another image. What cannot be read is taken on trust."""
    picture = source.peek(reading) if labels.exists() else None
    if picture and (difference := _difference(labels, form, picture)):
        raise ValueError(
            f"{labels} belongs to another image, with another {difference}; choose another folder"
        )


def same(new: Path, old: Path) -> bool:
    """A GeoPackage holds the time of writing, and other programs may have added to labels."""
    if not old.exists():
        return False
    if new.is_file() and old.is_file() and filecmp.cmp(new, old, shallow=False):
        return True
    if new.name.endswith(Format.gpkg.ending):
        return _polygons.have_the_same_rows(new, old)
    return new.name.endswith(tuple(form.ending for form in _RASTERS)) and _same_labels(new, old)


def _difference(path: Path, form: Format, picture: Picture) -> str | None:
    if form in POLYGONS:
        note = _polygons.read_note(path, form)
        return None if note in (None, _polygons.note(picture)) else "shape or place"
    if form is Format.csv:
        return None if _shape_of_csv(path) == picture.shape else "shape"
    if (labels := _peek(path, picture.is_volume)) is None:
        return None
    transposed = form is Format.npy and picture.grid.kind is Kind.nibabel
    if labels.shape != (picture.shape[::-1] if transposed else picture.shape):
        return "shape"
    theirs, own = (Frame.of(each, picture.grid.unit) for each in (labels, picture))
    # Some formats keep no place, and NIfTI has one even where the image has none.
    if theirs is None or (theirs.space is Space.scanner and not picture.grid.scan):
        return None
    if own is None:  # It may have a position but no depth, which --spacing then gave.
        return None if any(picture.grid.origin) else "place"
    return None if own.coincides(theirs) else "place"


def _peek(labels: Path, volume: bool) -> Picture | None:
    """The labels of a volume are no image with bands, and the reverse is no error."""
    readings = Reading(volume=volume), Reading(volume=not volume)
    return next(filter(None, map(Input(labels).peek, readings)), None)


def _shape_of_csv(path: Path) -> tuple[int, int]:
    with path.open("rb") as file:
        columns = file.readline().count(b",") + 1
        return 1 + sum(1 for _ in file), columns


def _same_labels(new: Path, old: Path) -> bool:
    with suppress(ValueError, OSError):
        reading = Reading(volume=True, lazy=True)
        ours, theirs = (as_parts(Input(path).resolve(reading).pixels) for path in (new, old))
        pairs = ((ours[box], theirs[box]) for box in boxes(ours))
        return ours.shape == theirs.shape and all(np.array_equal(*pair) for pair in pairs)
    return False
