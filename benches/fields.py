"""The error of `segment` on images and volumes of other fields, over that of the best tuned peer.

    python benches/fields.py FOLDER...

Each FOLDER is scored by itself, and holds a folder for each set. Each `.npz` there has `image`,
`truth` (-1 where unlabelled), `n_segments` and `spacing`, and `peers.csv` has the columns `peer`
and `error`.
"""

import argparse
import csv
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import bass_rs

# It is told that borders are dark, so it is a peer only of a call with `edges`.
INFORMED_PEER = "dark_watershed"


class Field(NamedTuple):
    cases: list[dict[str, Any]]
    peer: str
    peer_error: float

    def error(self, **options: Any) -> float:
        """The mean share of labelled pixels that lie outside their superpixel's majority class."""
        errors = []
        for case in self.cases:
            image, truth = case["image"], case["truth"]
            axis = -1 if image.ndim > truth.ndim else None
            spacing = case["spacing"] if truth.ndim == 3 else None
            count = int(case["n_segments"])
            labels = bass_rs.segment(image, count, channel_axis=axis, spacing=spacing, **options)
            table = np.zeros((labels.max() + 1, truth.max() + 1))
            np.add.at(table, (labels[truth >= 0], truth[truth >= 0]), 1)
            errors.append(1 - table.max(axis=1).sum() / table.sum())
        return float(np.mean(errors))


def read_fields(folder: Path, axes: int = 2) -> dict[str, Field]:
    """The sets with so many spatial axes."""
    fields = {}
    for table in sorted(folder.glob("*/peers.csv")):
        cases = [dict(np.load(path)) for path in sorted(table.parent.glob("*.npz"))]
        rows = csv.DictReader(table.read_text().splitlines())
        error, peer = min(
            (float(r["error"]), r["peer"]) for r in rows if r["peer"] != INFORMED_PEER
        )
        if cases[0]["truth"].ndim == axes:
            fields[table.parent.name] = Field(cases, peer, error)
    return fields


def report(folder: Path) -> None:
    for axes, kind in (2, "images"), (3, "volumes"):
        ratios = []
        for name, field in read_fields(folder, axes).items():
            error = field.error()
            ratios.append(error / field.peer_error)
            print(f"{name:16} {error:.4f} {field.peer:13} {field.peer_error:.4f} {ratios[-1]:.2f}")
        if ratios:
            print(f"geometric mean of the {kind} of {folder}: {np.exp(np.log(ratios).mean()):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    for folder in parser.parse_args().folders:
        report(folder)


if __name__ == "__main__":
    main()
