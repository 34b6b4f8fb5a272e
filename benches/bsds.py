"""Reads a copy of BSDS500 for the benchmarks."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.io import loadmat


class Photograph(NamedTuple):
    image: np.ndarray
    truths: list[np.ndarray]


def parser(description: str) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    result.add_argument("bsds500", type=Path, help="the folder with images/ and groundTruth/")
    result.add_argument("--split", default="val")
    result.add_argument("--every", type=int, default=2, help="take every so many photographs")
    return result


def photographs(arguments: argparse.Namespace) -> list[Photograph]:
    folder = arguments.bsds500 / "images" / arguments.split
    paths = sorted(folder.glob("*.jpg"))[:: arguments.every]
    if not paths:
        raise SystemExit(f"no photographs in {folder}")
    found = []
    for path in paths:
        truth = arguments.bsds500 / "groundTruth" / arguments.split / f"{path.stem}.mat"
        truths = [cell["Segmentation"][0, 0] for cell in loadmat(truth)["groundTruth"][0]]
        found.append(Photograph(np.array(Image.open(path).convert("RGB")), truths))
    return found


def mosaic(photos: list[Photograph], side: int) -> np.ndarray:
    """A large image with real detail: `side` by `side` landscape photographs."""
    wide = np.array([photo.image for photo in photos if photo.image.shape[:2] == (321, 481)])
    tiles = wide[np.arange(side * side).reshape(side, side) % len(wide)]
    return tiles.swapaxes(1, 2).reshape(side * 321, side * 481, 3)
