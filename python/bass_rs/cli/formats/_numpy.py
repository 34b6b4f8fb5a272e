"""NumPy's .npy files, which say nothing about their axes."""

from pathlib import Path
from typing import Any

import numpy as np

from bass_rs._tiled.mapped import Mapped
from bass_rs.cli import _axes
from bass_rs.cli._parts import load, slabs
from bass_rs.cli._picture import Picture, Reading, Report


def is_volume(path: Path, reading: Reading) -> bool:
    return _axes.of_array(_open(path).shape, (), reading).is_volume


def read(path: Path, reading: Reading) -> Picture:
    array = _open(path)
    axes = _axes.of_array(array.shape, (), reading)
    source = Mapped.behind(array) if reading.lazy else None
    return Picture(load(axes.parts(source or array), reading))


def write(path: Path, labels: Any, transposed: bool, report: Report) -> None:
    shape = labels.shape[::-1] if transposed else labels.shape
    with path.open("wb") as file:
        header = {"descr": "<i4", "fortran_order": transposed, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for slab in slabs(labels, report):
            file.write(slab.data)


def _open(path: Path) -> Any:
    try:
        return np.load(path, mmap_mode="r")
    except ValueError as error:
        raise ValueError(f"is truncated, damaged or not an array of numbers ({error})") from error
