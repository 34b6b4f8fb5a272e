"""How well `propagate` finds a full mask from a few strokes.

    python benches/strokes.py BSDS500 --fields FIELDS MORE_FIELDS

The score is the mean intersection over union of the classes, with three ways of drawing. Classes
under 0.2% of the pixels get no stroke, and are not scored. The peer is the better of a watershed
and a forest of pixel features, from the crosses, as stored in each set's `objects.csv`.
"""

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from bsds import photographs
from fields import read_fields
from objects import options, pieces
from scipy import ndimage

import bass_rs

LEAST_SHARE = 0.002


class Scene(NamedTuple):
    image: np.ndarray
    truth: np.ndarray  # The classes from 1, with 0 where unlabelled.
    spacing: tuple[float, ...] | None = None

    @property
    def layout(self) -> dict[str, Any]:
        has_bands = self.image.ndim > self.truth.ndim
        return {"channel_axis": -1 if has_bands else None, "spacing": self.spacing}


def field_scenes(folder: Path) -> dict[Path, list[Scene]]:
    return {
        folder / name: [Scene(c["image"], c["truth"] + 1, tuple(c["spacing"])) for c in field.cases]
        for name, field in (read_fields(folder, 2) | read_fields(folder, 3)).items()
    }


def read_scenes(arguments: argparse.Namespace) -> dict[Path, list[Scene]]:
    """The sets, by their folders. A photograph's classes are the first person's segments."""
    sets = {arguments.bsds500: [Scene(it.image, it.truths[0]) for it in photographs(arguments)]}
    for folder in arguments.fields:
        sets |= field_scenes(folder)
    return sets


class Objects:
    """The connected pieces of each class."""

    def __init__(self, truth: np.ndarray) -> None:
        self._truth, self._map = truth, pieces(truth.astype(np.int32) - 1) + 1
        self._boxes, self.areas = ndimage.find_objects(self._map), np.bincount(self._map.ravel())

    def by_class(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each class that is large enough, and its objects, the largest first."""
        for kind in np.unique(self._truth[self._truth > 0]):
            own = np.unique(self._map[self._truth == kind])
            if self.areas[own].sum() >= LEAST_SHARE * self._truth.size:
                yield kind, own[np.argsort(-self.areas[own], stable=True)]

    def inside(self, index: int) -> tuple[tuple[slice, ...], np.ndarray, tuple[int, ...]]:
        """An object's box, the part of it that is well clear of its outline, and its middle."""
        box = self._boxes[index - 1]
        depths = ndimage.distance_transform_edt(np.pad(self._map[box] == index, 1))
        depths = depths[(slice(1, -1),) * depths.ndim]
        middle = np.unravel_index(depths.argmax(), depths.shape)
        return box, depths >= 0.4 * min(depths.max(), 12), middle


def crosses(truth: np.ndarray) -> np.ndarray:
    """A line along each axis through the middle of the three largest objects of each class."""
    marks, objects = np.zeros(truth.shape, np.int32), Objects(truth)
    for kind, own in objects.by_class():
        for box, clear, middle in map(objects.inside, own[:3]):
            offsets = np.indices(clear.shape, sparse=True)
            axes_off = sum(at != centre for at, centre in zip(offsets, middle, strict=True))
            marks[box][clear & (axes_off <= 1)] = kind
    return marks


def scribbles(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A few straight strokes or dabs at random places, which lie in one slice of a volume."""
    marks, objects = np.zeros(truth.shape, np.int32), Objects(truth)
    most, reach = rng.choice([2, 4, 8]), rng.choice([0.02, 0.1, 0.3, 0.3]) * max(truth.shape)
    for kind, own in objects.by_class():
        odds = objects.areas[own] ** 0.8
        chosen = rng.choice(own, rng.integers(1, most + 1), p=odds / odds.sum())
        for index, strokes in zip(*np.unique(chosen, return_counts=True), strict=True):
            box, clear, _ = objects.inside(index)
            for middle in rng.choice(np.argwhere(clear), strokes):
                way = rng.normal(size=truth.ndim)
                way[np.argmin(truth.shape)] *= truth.ndim == 2
                way *= reach * rng.uniform(0.4, 1) / np.linalg.norm(way)
                line = (
                    np.linspace(middle - way, middle + way, 4 * int(reach) + 3).round().astype(int)
                )
                line = line[((line >= 0) & (line < clear.shape)).all(axis=1)]
                marks[box][tuple(line[clear[tuple(line.T)]].T)] = kind
    return marks


def corrected(scene: Scene, marks: np.ndarray, dabs: int) -> np.ndarray:
    """With so many more dabs, each in the middle of the largest mistake that is left."""
    marks, has_strokes = marks.copy(), np.isin(scene.truth, marks[marks > 0])
    for _ in range(dabs):
        is_wrong = bass_rs.propagate(scene.image, marks, **scene.layout) != scene.truth
        mistakes = Objects(scene.truth * (is_wrong & has_strokes))
        if len(mistakes.areas) > 1:
            box, clear, middle = mistakes.inside(mistakes.areas[1:].argmax() + 1)
            offsets = zip(np.indices(clear.shape, sparse=True), middle, strict=True)
            dab = clear & (sum((at - centre) ** 2 for at, centre in offsets) <= 25)
            marks[box][dab] = scene.truth[box][dab]
    return marks


def score(scene: Scene, marks: np.ndarray) -> float:
    known = scene.truth > 0
    found = bass_rs.propagate(scene.image, marks, **scene.layout)[known]
    pairs = ((found == kind, scene.truth[known] == kind) for kind in np.unique(marks[marks > 0]))
    return float(np.mean([(ours & true).sum() / (ours | true).sum() for ours, true in pairs]))


def peer(folder: Path) -> float:
    rows = csv.DictReader((folder / "objects.csv").read_text().splitlines())
    return max(float(row["score"]) for row in rows if row["task"] == "strokes")


def main() -> None:
    print(f"{'':16} crosses, their peer, scribbles, the same with ten corrections")
    rows, rng = {2: [], 3: []}, np.random.default_rng(1)
    for folder, scenes in read_scenes(options(__doc__).parse_args()).items():
        drawn = [(s, scribbles(s.truth, rng)) for s in scenes * -(-4 // len(scenes))]
        drawn = [(score(s, marks), score(s, corrected(s, marks, 10))) for s, marks in drawn]
        row = [
            np.mean([score(s, crosses(s.truth)) for s in scenes]),
            peer(folder),
            *np.mean(drawn, 0),
        ]
        rows[scenes[0].truth.ndim].append(row)
        print(f"{folder.name:16}", *(f"{value:.3f}" for value in row), flush=True)
    for axes, name in (2, "images"), (3, "volumes"):
        print(f"{name:16}", *(f"{value:.3f}" for value in np.mean(rows[axes], 0)))


if __name__ == "__main__":
    main()
