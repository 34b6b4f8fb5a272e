"""How well the cuts of `hierarchy` match whole objects.

    python benches/objects.py BSDS500 --fields FIELDS MORE_FIELDS

An object is a segment of a photograph, or a connected piece of a class in the folders that
fields.py takes. The covering is each object's best intersection over union with a region, weighted
by its area, at the one count or scale that suits a whole set best. The peer is scikit-image's
`felzenszwalb` at its best scale, as stored in each set's `objects.csv`.
"""

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from bsds import parser, photographs
from fields import read_fields
from scipy import sparse, special
from skimage import measure

import bass_rs

COUNTS = (2, 3, 4, 6, 8, 12, 16, 25, 40, 60, 100, 150, 250)
SCALES = special.expit(np.arange(-3, 4.1, 0.5))


class Scene(NamedTuple):
    image: np.ndarray
    objects: list[np.ndarray]  # One map for each person who labelled it, with -1 where unlabelled.
    n_segments: int = 500
    spacing: tuple[float, ...] | None = None

    @property
    def layout(self) -> dict[str, Any]:
        has_bands = self.image.ndim > self.objects[0].ndim
        return {"channel_axis": -1 if has_bands else None, "spacing": self.spacing}


def pieces(classes: np.ndarray) -> np.ndarray:
    return measure.label(classes + 1, connectivity=1) - 1


def read_scenes(arguments: argparse.Namespace) -> dict[Path, list[Scene]]:
    """The sets, by their folders."""
    sets = {arguments.bsds500: [Scene(*photo) for photo in photographs(arguments)]}
    for folder in arguments.fields:
        for name, field in (read_fields(folder, 2) | read_fields(folder, 3)).items():
            sets[folder / name] = [
                Scene(c["image"], [pieces(c["truth"])], int(c["n_segments"]), tuple(c["spacing"]))
                for c in field.cases
            ]
    return sets


def overlaps(labels: np.ndarray, objects: np.ndarray) -> sparse.csr_array:
    """How many pixels each region shares with each object."""
    known = objects >= 0
    places = labels[known], objects[known]
    shape = labels.max() + 1, int(objects.max()) + 1
    return sparse.csr_array((np.ones(known.sum(), np.float32), places), shape)


def covering(shared: sparse.csr_array) -> float:
    regions, objects, table = shared.sum(1), shared.sum(0), shared.tocoo()
    best = np.zeros(len(objects))
    unions = regions[table.row] + objects[table.col] - table.data
    np.maximum.at(best, table.col, table.data / unions)
    return float(best @ objects / objects.sum())


def cuts(tree: bass_rs.Hierarchy, method: str) -> Iterator[np.ndarray]:
    yield tree.select()
    yield from (tree.cut(min(count, tree.n_leaves)) for count in COUNTS)
    if method == "outlines":
        yield from (tree.cut(scale=scale) for scale in SCALES)


def coverings(scene: Scene, method: str) -> list[float]:
    """The covering of `select`, and then of each cut."""
    leaves = bass_rs.segment(scene.image, scene.n_segments, **scene.layout)
    tree = bass_rs.hierarchy(scene.image, leaves, method=method, **scene.layout)
    by_leaf = [overlaps(leaves, objects) for objects in scene.objects]
    firsts, each = np.unique(leaves, return_index=True)[1], np.arange(tree.n_leaves)
    found = []
    for labels in cuts(tree, method):
        members = sparse.csr_array((np.ones(tree.n_leaves), (labels.ravel()[firsts], each)))
        found.append(np.mean([covering(members @ table) for table in by_leaf]))
    return found


def peer(folder: Path) -> float:
    rows = csv.DictReader((folder / "objects.csv").read_text().splitlines())
    return next((float(row["score"]) for row in rows if row["task"] == "covering"), np.nan)


def options(description: str) -> argparse.ArgumentParser:
    result = parser(description)
    result.add_argument("--fields", type=Path, nargs="+", required=True)
    return result


def main() -> None:
    print(f"{'':16} outlines pagerank, the same by select(), the peer")
    rows = {2: [], 3: []}
    for folder, scenes in read_scenes(options(__doc__).parse_args()).items():
        both = [np.mean([coverings(s, m) for s in scenes], 0) for m in ("outlines", "pagerank")]
        row = [*(each[1:].max() for each in both), *(each[0] for each in both), peer(folder)]
        rows[scenes[0].objects[0].ndim].append(row)
        print(f"{folder.name:16}", *(f"{value:.3f}" for value in row), flush=True)
    for axes, name in (2, "images"), (3, "volumes"):
        print(f"{name:16}", *(f"{value:.3f}" for value in np.mean(rows[axes], 0)))


if __name__ == "__main__":
    main()
