"""NumPy's .npy files, which say nothing about their axes."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bass_rs.cli._outputs import Format
from bass_rs.cli._parts import slabs
from bass_rs.cli._picture import Picture, Reading, Report
from bass_rs.cli.formats import _axes


def describe(path: Path, reading: Reading) -> Picture:
    array = _open(path)
    axes = _axes.of_array(array.shape, (), reading)
    return Picture(replace(axes.parts(array), read=partial(_box, path, axes)), form=Format.npy)


def write(path: Path, labels: Any, transposed: bool, report: Report) -> None:
    shape = labels.shape[::-1] if transposed else labels.shape
    with path.open("wb") as file:
        header = {"descr": "<i4", "fortran_order": transposed, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for slab in slabs(labels, report):
            file.write(slab.data)


def _box(path: Path, axes: _axes.Axes, *box: slice) -> NDArray[Any]:
    """A view would keep the file open, which is worth it only for the whole array."""
    array = _open(path)
    part = axes.cut(array, *box)
    return part if part.size == array.size else part.copy()


def _open(path: Path) -> Any:
    try:
        return np.load(path, mmap_mode="r")
    except ValueError as error:
        raise ValueError(f"is truncated, damaged or not an array of numbers ({error})") from error
