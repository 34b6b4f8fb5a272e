"""Results on disk, whole or not at all."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

SOFTWARE = "bass-rs"

_RESULT_NAME = re.compile(r".*\.(labels\.(npy|tif|png|zarr)|(boundaries|mean)\.png)", re.DOTALL)


class Format(str, Enum):
    npy = "npy"
    tif = "tif"
    png = "png"
    csv = "csv"


@contextmanager
def staged(output: Path) -> Iterator[Path]:
    """Yield a hidden folder whose entries move to `output` only if the block ends well."""
    stage = Path(tempfile.mkdtemp(prefix=".bass-rs-", suffix=".partial", dir=output))
    try:
        yield stage
        entries = sorted(stage.iterdir())
        for entry in entries:
            target = output / entry.name
            if target.is_dir() and not (entry.is_dir() and is_result(target)):
                raise ValueError(f"cannot replace the folder {target}")
            if entry.is_file():
                with entry.open("r+b") as file:
                    os.fsync(file.fileno())
        for entry in entries:
            target = output / entry.name
            if target.is_dir():
                target.rename(stage / "replaced")
            entry.replace(target)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def is_result(path: Path) -> bool:
    """Whether this command wrote the file, and not a user who happened to choose such a name."""
    if not _RESULT_NAME.fullmatch(path.name):
        return False
    headers = [path / "zarr.json", path / ".zattrs"] if path.is_dir() else [path]
    mark = b"'<i4'" if path.suffix == ".npy" else SOFTWARE.encode()
    return any(mark in _head(header) for header in headers)


def _head(path: Path) -> bytes:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        return file.read(2048)


def write_labels(path: Path, labels: NDArray[np.int32], form: Format) -> None:
    match form:
        case Format.npy:
            np.save(path, labels)
        case Format.tif:
            # The description is the one tag that precedes the list of strips, however long.
            tifffile.imwrite(path, labels, compression="zlib", description=SOFTWARE, metadata=None)
        case Format.csv:
            np.savetxt(path, labels, fmt="%d", delimiter=",")
        case Format.png:
            least, most = labels.min(), labels.max()
            if least < 0 or most > 65535:
                remedy = "--start-label 1, which makes left-out pixels 0, or " if least < 0 else ""
                raise ValueError(
                    f"PNG holds labels from 0 to 65535, and these run from {least} to {most}; "
                    f"use {remedy}--format npy or tif"
                )
            write_png(path, labels.astype(np.uint16))


def write_png(path: Path, pixels: NDArray[Any]) -> None:
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", SOFTWARE)
    Image.fromarray(pixels).save(path, pnginfo=notes, compress_level=1)
